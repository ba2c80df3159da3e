"""The rates of OCUDU's DU in du.yml's cell, by a slot-by-slot model with no product code."""

import math
from dataclasses import dataclass

PRBS, PLMN = 52, "00101"
# Measured: 11.9 Mbit/s in 13 PRBs, and 45.4 in the whole cell, which also carries SSB and CSI-RS.
KBPS_PER_PRB, CELL_KBPS = 912.0, 45_400.0
SIGNALLING, A, B = (0, None), (1, 1), (2, 2)
_SLOTS = 60


@dataclass
class Ue:
    rnti: int
    f1ap_id: int
    slice: tuple
    offered_kbps: float = math.inf
    efficiency: float = 1.0  # its rate per PRB, over that at the top MCS
    most_prbs: float = math.inf  # what it can be scheduled on, as at the edge of coverage
    prbs: float = 0.0
    dl_kbps: float = 0.0
    ul_kbps: float = 0.0

    @property
    def has_bearer(self):
        return self.slice != SIGNALLING

    @property
    def is_backlogged(self):
        return self.dl_kbps < 0.99 * self.offered_kbps

    @property
    def need_prbs(self):
        return min(self.offered_kbps / (KBPS_PER_PRB * self.efficiency), self.most_prbs)


class DuModel:
    """Four test UEs: stock ones, or with `bearers` two in each of slices A and B.

    Attributes:
        ratios: The min and max of each configured slice.
        ignored: The slices whose commands are acknowledged, and change nothing.
        commands: Each one received, as (sst, sd, minimum, maximum).
    """

    def __init__(self, bearers=False, period_s=0.1):
        self.period_s, self.ignored, self.commands = period_s, set(), []
        self.error_indications = 0
        self.ratios = dict.fromkeys((A, B, SIGNALLING), (0, 100))
        slices = (A, B, A, B) if bearers else (SIGNALLING,) * 4
        self.all_ues = [Ue(0x44 + n, n, own) for n, own in enumerate(slices)]

    def set_ratios(self, plmn, sst, sd, minimum, maximum):
        self.commands.append((sst, sd, minimum, maximum))
        key = sst % 256, sd
        if plmn == PLMN and key in self.ratios.keys() - self.ignored and minimum <= maximum:
            self.ratios[key] = minimum, maximum

    def dl_mbps(self, only=None):
        return sum(ue.dl_kbps for ue in self.ues() if only in (None, ue.slice)) / 1000

    def ues(self):
        members = {key: [ue for ue in self.all_ues if ue.slice == key] for key in self.ratios}
        given = self._schedule({key: sum(u.need_prbs for u in ues) for key, ues in members.items()})
        scale = min(CELL_KBPS / KBPS_PER_PRB / max(sum(given.values()), 1), 1)
        for key, ues in members.items():
            left = given[key]
            for number, ue in enumerate(sorted(ues, key=lambda ue: ue.need_prbs)):
                prbs = min(left / (len(ues) - number), ue.need_prbs)
                left -= prbs
                ue.prbs = prbs if prbs == ue.need_prbs else prbs * scale
                ue.dl_kbps = ue.prbs * KBPS_PER_PRB * ue.efficiency
                ue.ul_kbps = 0.0 if ue.has_bearer else ue.dl_kbps
        return self.all_ues

    def _schedule(self, needs):
        """In each slot every min is served, and then the slice that has had least goes first."""
        totals = dict.fromkeys(needs, 0.0)
        for slot in range(1, _SLOTS + 1):
            in_slot = dict.fromkeys(needs, 0.0)
            for bound in (0, 1):
                for key in sorted(needs, key=totals.get):
                    room = PRBS * self.ratios[key][bound] // 100 - in_slot[key]
                    prbs = min(room, needs[key] * slot - totals[key], PRBS - sum(in_slot.values()))
                    in_slot[key] += prbs
                    totals[key] += prbs
        return {key: total / _SLOTS for key, total in totals.items()}
