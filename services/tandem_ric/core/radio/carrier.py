"""NR carriers in FR1: from bandwidth, numerology, duplexing and layers to PRBs and their rates."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from tandem_ric.core.arrays import Floats
from tandem_ric.core.radio.link import OVERHEAD, RESOURCE_ELEMENTS_PER_MS

CqiTable = Literal["64qam", "256qam"]

# N_RB by subcarrier spacing in kHz and channel bandwidth in MHz: 3GPP TS 38.101-1, Table 5.3.2-1.
_NUM_PRBS = {
    15: {3: 15, 5: 25, 10: 52, 15: 79, 20: 106, 25: 133, 30: 160, 35: 188, 40: 216, 45: 242,
         50: 270},
    30: {5: 11, 10: 24, 15: 38, 20: 51, 25: 65, 30: 78, 35: 92, 40: 106, 45: 119, 50: 133,
         60: 162, 70: 189, 80: 217, 90: 245, 100: 273},
    60: {10: 11, 15: 18, 20: 24, 25: 31, 30: 38, 35: 44, 40: 51, 45: 58, 50: 65,
         60: 79, 70: 93, 80: 107, 90: 121, 100: 135},
}  # fmt: skip
# CQI 1 to 15, as code rates × 1024 under each modulation order: TS 38.214, Tables 5.2.2.1-2 and -3.
_CODE_RATES: dict[CqiTable, dict[int, tuple[int, ...]]] = {
    "64qam": {
        2: (78, 120, 193, 308, 449, 602), 4: (378, 490, 616), 6: (466, 567, 666, 772, 873, 948),
    },
    "256qam": {
        2: (78, 193, 449), 4: (378, 490, 616), 6: (466, 567, 666, 772, 873),
        8: (711, 797, 885, 948),
    },
}  # fmt: skip
# TS 38.211: a slot's symbols with the normal cyclic prefix (4.3.2), and the most layers for one UE
# (7.3.1.3 and 6.3.1.3).
_SYMBOLS = 14
_MAX_LAYERS = {"dl_layers": 8, "ul_layers": 4}
# A TDD pattern is one or two parts, each of downlink slots, a special one and uplink slots. Each
# lasts one of these periods (TS 38.331, TDD-UL-DL-Pattern), and their sum divides 20 ms (TS 38.213,
# 11.1).
_TDD_PART = re.compile("D*S?U*")
_TDD_PERIODS_MS = (0.5, 0.625, 1, 1.25, 2, 2.5, 3, 4, 5, 10)
_TDD_FRAME_MS = 20
DEFAULT_SPECIAL_SLOT = (10, 2, 2)


@dataclass(frozen=True, kw_only=True)
class Carrier:
    """One NR carrier. Making an impossible one raises `ValueError`, with the allowed values.

    Attributes:
        tdd_pattern: A letter for each slot: D (downlink), S (special) or U (uplink). With None the
            carrier is FDD, and each direction has the whole bandwidth.
        special_slot: The downlink, guard and uplink symbols of an S slot.
    """

    bandwidth_mhz: int
    scs_khz: int
    tdd_pattern: str | None = None
    special_slot: tuple[int, ...] = DEFAULT_SPECIAL_SLOT
    dl_layers: int = 1
    ul_layers: int = 1
    cqi_table: CqiTable = "64qam"

    def __post_init__(self) -> None:
        if self.scs_khz not in _NUM_PRBS:
            raise ValueError(f"scs_khz must be one of {', '.join(map(str, _NUM_PRBS))}")
        if self.bandwidth_mhz not in (bandwidths := _NUM_PRBS[self.scs_khz]):
            allowed = ", ".join(map(str, bandwidths))
            raise ValueError(f"at scs_khz = {self.scs_khz}, bandwidth_mhz must be one of {allowed}")
        for name, most in _MAX_LAYERS.items():
            if not 1 <= getattr(self, name) <= most:
                raise ValueError(f"{name} must be 1 to {most}")
        symbols = self.special_slot
        if len(symbols) != 3 or min(symbols) < 0 or symbols[1] < 1 or sum(symbols) != _SYMBOLS:
            raise ValueError(
                f"special_slot must be downlink, guard and uplink symbols that total {_SYMBOLS}, "
                f"with at least 1 as the guard, such as {list(DEFAULT_SPECIAL_SLOT)}"
            )
        if self.tdd_pattern is not None:
            self._check_pattern(self.tdd_pattern)

    def _check_pattern(self, pattern: str) -> None:
        period = pattern[: (2 * pattern).find(pattern, 1)]  # its shortest repeating part
        slots = _TDD_FRAME_MS * self._slots_per_ms
        lengths = [int(n) for ms in _TDD_PERIODS_MS if (n := ms * self._slots_per_ms) % 1 == 0]
        has_valid_parts = any(
            len(period) - cut in (0, *lengths)
            and all(map(_TDD_PART.fullmatch, (period[:cut], period[cut:])))
            for cut in lengths
        )
        if not has_valid_parts or slots % len(period):
            raise ValueError(
                "tdd_pattern must be one or two parts of D, then at most one S, then U, such as "
                f"DDDSU or DDDSUDDSUU. At scs_khz = {self.scs_khz} a part has one of "
                f"{', '.join(map(str, lengths))} slots, and their total divides {slots}. "
                "For FDD, leave it out"
            )
        if "DU" in 2 * period:
            raise ValueError("tdd_pattern needs an S between D and U, for the guard period")
        if not all(self.time_share):
            raise ValueError("tdd_pattern must have both downlink and uplink symbols")

    @property
    def _slots_per_ms(self) -> int:
        return self.scs_khz // 15

    @property
    def num_prbs(self) -> int:
        return _NUM_PRBS[self.scs_khz][self.bandwidth_mhz]

    @property
    def time_share(self) -> tuple[float, float]:
        """The share of symbols that the downlink has, and that the uplink has."""
        if not (pattern := self.tdd_pattern):
            return 1.0, 1.0
        downlink, _, uplink = (pattern.count("S") * n / _SYMBOLS for n in self.special_slot)
        slots = len(pattern)
        return (pattern.count("D") + downlink) / slots, (pattern.count("U") + uplink) / slots

    @cached_property
    def kbps_per_prb(self) -> Floats:
        """The rate of one continuously granted PRB, by direction and CQI, shape (2, 16).

        It is layers · Q_m · R · 12 · 14 · 2^μ · (1 − overhead) · `time_share`, after TS 38.306,
        4.1.2, with the CQI's modulation order Q_m and code rate R. CQI 0 is served as CQI 1.
        """
        by_order = _CODE_RATES[self.cqi_table].items()
        bits = [order * rate / 1024 for order, rates in by_order for rate in rates]
        layers = np.array((self.dl_layers, self.ul_layers))
        elements_per_ms = layers * RESOURCE_ELEMENTS_PER_MS * self._slots_per_ms * self.time_share
        return np.outer(elements_per_ms * (1 - np.array(OVERHEAD["nr"])), (bits[0], *bits))
