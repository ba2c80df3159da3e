"""The Prometheus text exposition format (0.0.4), for values held in arrays.

prometheus_client builds an object per sample, which for a thousand cells would stall the loop.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# Chosen: steps of about 2.5, from far below the shortest tick (10 ms) to the longest (1 s).
LATENCY_BUCKETS_S = (1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.05, 0.1, 0.25, 1)


def label_sets(**axes: Sequence[object]) -> list[str]:
    """Return the labels of every entry of an array with these axes, in row-major order."""
    escapes = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
    pairs = ([f'{name}="{str(v).translate(escapes)}"' for v in axis] for name, axis in axes.items())
    return ["{" + ",".join(labels) + "}" for labels in itertools.product(*pairs)]


class Family(NamedTuple):
    """A Prometheus metric family: a counter if its name ends in _total, and otherwise a gauge."""

    name: str
    help: str

    def expose(self, series: Iterable[tuple[Sequence[str], NDArray[Any]]]) -> Iterator[str]:
        """Yield the family's text for (labels, values) pairs. A NaN has no sample."""
        kind = "counter" if self.name.endswith("_total") else "gauge"
        lines = [f"# HELP {self.name} {self.help}\n# TYPE {self.name} {kind}\n"]
        for labels, values in series:
            flat = values.ravel()
            samples = zip(labels, flat.tolist(), strict=True)
            present = itertools.compress(samples, np.isfinite(flat).tolist())
            lines += [f"{self.name}{labels} {value:.10g}\n" for labels, value in present]
            if len(lines) > 500:  # chosen: small chunks let ticks run during a large scrape
                yield "".join(lines)
                lines = []
        yield "".join(lines)
