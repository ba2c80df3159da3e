"""The kinds of assumption that reading a log can take, and the sentence that reports each."""

from collections import Counter
from enum import Enum

from tandem_ric.traces.grid import DEFAULT_CQI, MAX_HELD_STEPS


class Assumption(Enum):
    """What is counted, and a sentence with a place for the count. Reports keep this order."""

    PING_PAUSE = "row", "Pauses for pings were filled from the rates around them, in {}."
    UPLINK_FLOOR = (
        "row",
        "SCOPE logs any uplink rate above 0 and up to 100 kbit/s as 0.1 Mbit/s; "
        "that upper bound is used in {}.",
    )
    INFERRED_APPLICATION = "trace", "The application was inferred from the traffic for {}."
    LONG_GAP = "place", f"Gaps of over {MAX_HELD_STEPS} steps were removed in {{}}."
    NO_UPLINK = "trace", "No uplink rate is logged, so there is no uplink traffic in {}."
    MISSING_RATE = "row", "A missing rate is replayed as no traffic in {}."
    NO_CQI = "trace", f"No CQI is logged, so {DEFAULT_CQI} is assumed for {{}}."
    MISSING_CQI = "row", "A missing CQI is replaced by the last known one in {}."


def describe(counts: Counter[Assumption]) -> tuple[str, ...]:
    """Return one sentence for each kind that has a count."""
    sentences = []
    for kind in Assumption:
        if count := counts[kind]:
            noun, sentence = kind.value
            sentences.append(sentence.format(f"{count:,} {noun}{'s' if count > 1 else ''}"))
    return tuple(sentences)
