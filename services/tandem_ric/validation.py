"""Field types that several input formats share, and one-line messages for invalid input."""

import difflib
from collections.abc import Callable, Collection
from typing import Annotated

from pydantic import Field, ValidationError

from tandem_ric.errors import InputError

# Design limits on rates, buffers and delays, and on scores: far beyond any real value, yet small
# enough that their sums and powers stay finite.
MAX_VALUE, MAX_SCORE = 1e12, 1e15
Amount = Annotated[float, Field(ge=0, le=MAX_VALUE)]
# E2 carries UE ids in 64 bits, with a sign.
MAX_UE_ID = 2**63 - 1
# Design limit: the reports of this many video players fit in one request's body.
MAX_PLAYERS = 10_000

# 3GPP TS 23.003: a PLMN's mobile country and network codes, the slice/service type, and 24 bits in
# hexadecimal for a slice differentiator or a tracking area code.
Mcc = Annotated[str, Field(pattern=r"^[0-9]{3}$")]
Mnc = Annotated[str, Field(pattern=r"^[0-9]{2,3}$")]
Sst = Annotated[int, Field(ge=0, le=255)]
Hex6 = Annotated[str, Field(pattern=r"^[0-9A-Fa-f]{6}$")]
# 3GPP TS 23.003: the lengths of the NR and E-UTRAN cell identities (NCI and ECI).
CELL_ID_BITS = {"nr": 36, "lte": 28}

# An SLA's terms, in scenario files and A1 policies alike. Design limits: a threshold of at least
# 1 bit/s or 1 µs, a window of at most an hour, and more priorities than a cell has SLAs.
Threshold = Annotated[float, Field(ge=0.001, le=MAX_VALUE)]
Probability = Annotated[float, Field(gt=0, le=1)]
WindowMs = Annotated[float, Field(gt=0, le=3_600_000)]
Priority = Annotated[int, Field(ge=1, le=1000)]
# Chosen: 19 in 20 windows, each as long as a round of the default scenario.
DEFAULT_PROBABILITY, DEFAULT_WINDOW_MS = 0.95, 1000

# Chosen to keep a message readable.
MAX_ERRORS_SHOWN = 5


def suggestion(word: str, known: Collection[str]) -> str:
    """Return '; did you mean …?' if a known word is close, else nothing."""
    close = difflib.get_close_matches(word, known, n=1)
    return f"; did you mean {close[0]!r}?" if close else ""


def check_choice(what: str, word: str, known: Collection[str]) -> None:
    """Raise `InputError`, with the choices, unless `word` is among `known`."""
    if word not in known:
        choices = f"(there are {', '.join(known)}){suggestion(word, known)}"
        raise InputError(f"unknown {what} {word!r} {choices}")


def describe(error: ValidationError, hint: Callable[[str], str] = lambda key: "") -> str:
    """Return pydantic's errors as one line. `hint` gives what to add about an unknown key."""
    errors = error.errors()
    # A mistyped key also leaves the right one missing; the typo is the cause.
    typos = [detail for detail in errors if detail["type"] == "extra_forbidden"]
    lines = []
    for detail in (typos or errors)[:MAX_ERRORS_SHOWN]:
        path = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in detail["loc"])
        cause = detail["msg"].removeprefix("Value error, ")
        if typos:
            cause = "unknown key" + hint(str(detail["loc"][-1]))
        lines.append(f"{path.removeprefix('.')}: {cause}" if path else cause)
    return "; ".join(lines)
