"""Parse and format quantities such as 20Mbps, 20 ms and 99%, for commands and the live page.

A quantity is a decimal number and its unit. Ambiguous text raises `InputError`, and nothing is
rounded. Each parser takes the name of the flag or field, for its messages, and then the text.
"""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import NamedTuple, NoReturn

from tandem_ric.errors import InputError

# An IEEE 754 double keeps 15 significant decimal digits.
_MAX_DIGITS = 15
# Design limit: with an exponent of two digits, such a number neither overflows nor becomes 0.
_MAX_CHARACTERS = 64

_QUANTITY = re.compile(r"((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?)\s*(\D*)")
# Pattern -> why text that matches it is refused.
_MALFORMED_NUMBERS = {
    r"\d\s*,|,\s*\d": "has a comma, which could mark decimals or thousands; "
    "use a point for decimals and nothing for thousands",
    r"\d[\s_'’]+\d|\d\.\d+\.\d": "has separators among its digits; leave them out",
    r"^[-−–]": "is negative",
    r"(?![0-9])\d": "has digits other than 0 to 9",
}
# The point separates thousands in many countries, and decimals seldom end in 0.
_POINT_FOR_THOUSANDS = {
    r"^[1-9][0-9]{0,2}\.[0-9]{2}0(?![0-9])": "has a point that could mark decimals or thousands; "
    "leave out either the point or the zeros at the end"
}


class _Dimension(NamedTuple):
    """How one kind of quantity is written.

    Attributes:
        units: By lower-case unit, its size in the base unit: kbit/s, ms, a fraction or percent.
        ambiguities: By pattern, why text that matches it is refused.
    """

    example: str
    units: Mapping[str, Decimal]
    ambiguities: Mapping[str, str]


_RATE = _Dimension(
    "20Mbps",
    {
        f"{prefix}{unit}": Decimal(1000) ** power
        for power, prefix in enumerate(("", "k", "m", "g", "t"), start=-1)
        for unit in ("bps", "b/s", "bit", "bit/s", "bits/s", "bit/sec", "bits/sec")
    },
    {
        r"B(?![iI][tT])|(?i:byte)": "could mean bytes; rates are in bits",
        **_POINT_FOR_THOUSANDS,
        # In these small units, 1.024 is far more often 1024 than a fraction.
        r"^[1-9][0-9]{0,2}\.[0-9]{3}\s*(?i:k?b)": "has a point that could mark decimals or "
        "thousands; leave it out for thousands, or add a 0 at the end for decimals",
    },
)
_TIME = _Dimension(
    "20ms",
    {
        unit: Decimal(size)
        for size, units in (
            ("0.001", ("us", "\N{MICRO SIGN}s", "\N{GREEK SMALL LETTER MU}s")),
            ("1", ("ms", "msec")),
            ("1000", ("s", "sec")),
            ("60000", ("min",)),
        )
        for unit in units
    },
    {r"[0-9.]\s*[mM]$": "could mean minutes or milliseconds", **_POINT_FOR_THOUSANDS},
)
_SHARE = _Dimension("99%", {"%": Decimal("0.01"), "": Decimal(1)}, {})
_PERCENT = _Dimension("20%", {"%": Decimal(1)}, {})


def _parse(field: str, text: str, dimension: _Dimension) -> Decimal:
    def refuse(cause: str) -> NoReturn:
        expected = f"{field} takes a number and its unit, such as {dimension.example}"
        raise InputError(f"{expected}, not {text[:_MAX_CHARACTERS]!r}: it {cause}")

    text = text.strip()
    if len(text) > _MAX_CHARACTERS:
        refuse(f"is longer than {_MAX_CHARACTERS} characters")
    for pattern, cause in {**_MALFORMED_NUMBERS, **dimension.ambiguities}.items():
        if re.search(pattern, text):
            refuse(cause)
    if not (match := _QUANTITY.fullmatch(text)):
        refuse("is not one number followed by a unit" if text else "is empty")
    number, written = match.groups()
    # A capital mu looks like the M of mega, and must not become micro.
    unit = written.lower() if written.isascii() else written
    if unit not in dimension.units:
        refuse(f"has the unknown unit {written!r}" if unit else "has no unit")
    if len("".join(map(str, Decimal(number).as_tuple().digits)).rstrip("0")) > _MAX_DIGITS:
        refuse(f"has more than {_MAX_DIGITS} significant digits")
    return Decimal(number) * dimension.units[unit]


def with_default_unit(field: str, text: str, unit: str) -> str:
    """Append `unit`, which a form field's label shows, if `text` is a bare number."""
    if not ((match := _QUANTITY.fullmatch(text.strip())) and not match[2]):
        return text
    if unit == "%" and Decimal(match[1]) <= 1:
        raise InputError(f"{field}: {text!r} could be a fraction or a percentage; add its % sign")
    return f"{match[1]} {unit}"


def kbps(field: str, text: str) -> float:
    """Parse a bit rate, in kbit/s. Prefixes are decimal: 1 Mbps is 1,000 kbit/s."""
    return float(_parse(field, text, _RATE))


def milliseconds(field: str, text: str) -> float:
    """Parse a duration, in ms."""
    return float(_parse(field, text, _TIME))


def share(field: str, text: str) -> float:
    """Parse 99% or 0.99 as 0.99. The result is above 0 and at most 1."""
    value = _parse(field, text, _SHARE)
    if value >= 1 and "%" not in text:
        raise InputError(
            f"{field}: {text!r} could be a fraction or a percentage; "
            "write a percentage with its sign, such as 99%"
        )
    if not 0 < value <= 1:
        raise InputError(f"{field} must be above 0% and at most 100%, not {text!r}")
    return float(value)


def percent_decimals(share: float, *limits: float) -> int:
    """Return how many decimals, at least 1, to show `share` with as a percentage.

    Rounding to that many moves it neither onto nor across 0, 1 or any of `limits`.
    """
    for decimals in range(1, _MAX_DIGITS):
        shown = round(share, decimals + 2)
        if all((shown > b, shown < b) == (share > b, share < b) for b in (0, 1, *limits)):
            break
    return decimals


def percent(share: float, *limits: float) -> str:
    """Format a fraction as a percentage, with `percent_decimals` decimals."""
    return f"{share:.{percent_decimals(share, *limits)}%}"


def whole_percent(field: str, text: str) -> int:
    """Parse a whole percentage from 0% to 100%: 20% is 20."""
    value = _parse(field, text, _PERCENT)
    if value != int(value) or value > 100:
        raise InputError(f"{field} must be a whole percentage up to 100%, not {text!r}")
    return int(value)
