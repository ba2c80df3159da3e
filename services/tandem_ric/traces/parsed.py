"""What a parser returns for one log."""

from collections import Counter
from dataclasses import dataclass

from tandem_ric.traces.assumptions import Assumption
from tandem_ric.traces.model import RowCounts, Trace


@dataclass(frozen=True)
class ParsedLog:
    """One log's format, its traces, and how often each assumption was made.

    A trace is named after its UE, if the log has several. A Mahimahi log may be two files.
    """

    format: str
    traces: list[tuple[Trace, RowCounts]]
    assumed: Counter[Assumption]
    num_files: int = 1
