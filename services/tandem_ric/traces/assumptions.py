"""The kinds of assumption that reading a log can take, and the sentence that reports each."""

from collections import Counter
from enum import Enum

from tandem_ric.traces.grid import DEFAULT_CQI, MAX_HELD_STEPS


class Assumption(Enum):
    """What is counted, and a sentence with a place for the count. Reports keep this order."""

    PING_PAUSE = "row", "Pauses for pings were filled from the rates around them, in {}."
    UPLINK_FLOOR = (
        "row",
        "SCOPE logs any uplink rate above 0 and up to 100 kbit/s as 100, which is kept in {}.",
    )
    ROUNDED_STAMPS = "trace", "Rows with rounded stamps were taken as 250 ms apart in {}."
    ROUNDED_ID = "file", "Rows with a rounded IMSI were taken as one UE's in {}."
    SPLIT_BY_RNTI = "file", "UEs with a rounded IMSI were told apart by their RNTI in {}."
    CARRIERS = "trace", "The rates of several carriers were added up in {}."
    REPORT_NUMBERS = "trace", "The time counts reports, which were taken as 1 s apart in {}."
    RESTART = "place", "The time starts again in {}, where one run was joined to the next."
    CELL_TOTAL = "trace", "The total rate of a cell's UEs stands for one UE in {}."
    BYTE_COUNTERS = "trace", "Rates were computed from byte counters for {}."
    CAPACITY = "trace", "A link's capacity stands for a UE that always has data in {}."
    LOOPED_DIRECTION = "trace", "The shorter direction repeats until the longer one ends in {}."

    FOLDER_APPLICATION = "trace", "The application was inferred from a folder's name for {}."
    SLICE_APPLICATION = "trace", "The application was inferred from the slice id for {}."
    TRAFFIC_APPLICATION = "trace", "The application was inferred from the traffic for {}."

    SECONDS = "trace", "Times with no unit were taken as seconds, though far apart, in {}."
    SINGLE_STAMP = "trace", "A single stamp was taken to last 1 s in {}."
    UNORDERED = "place", "The time goes back in {}, so the rows were sorted."
    SHARED_STEP = "row", "Rates at the same time step were averaged, which merged {}."
    SHORT_GAP = "step", "The previous row was repeated to fill {} without one."
    LONG_GAP = "place", f"Gaps of over {MAX_HELD_STEPS} steps were removed in {{}}."
    CUT_OFF_LINE = "file", "A cut-off last line was dropped from {}."

    NO_DOWNLINK = "trace", "No downlink rate is logged, so none is replayed for {}."
    NO_UPLINK = "trace", "No uplink rate is logged, so none is replayed for {}."
    MISSING_RATE = "row", "A missing rate is replayed as no traffic in {}."
    NO_CQI = "trace", f"No CQI is logged, so {DEFAULT_CQI} is assumed for {{}}."
    MISSING_CQI = "row", "A missing CQI was replaced by the last known one in {}."
    ROUNDED_CQI = "row", "A CQI of 0 or a fraction was rounded to one from 1 to 15 in {}."


def describe(counts: Counter[Assumption]) -> tuple[str, ...]:
    """Return one sentence for each kind that has a count."""
    sentences = []
    for kind in Assumption:
        if count := counts[kind]:
            noun, sentence = kind.value
            sentences.append(sentence.format(f"{count:,} {noun}{'s' if count > 1 else ''}"))
    return tuple(sentences)
