import re
from fractions import Fraction

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tandem_ric.errors import InputError
from tandem_ric.quantities import kbps, milliseconds, percent, share, whole_percent

UNITS = [
    (kbps, "bps", Fraction(1, 1000)),
    (kbps, "kbit/s", 1),
    (kbps, "Kbps", 1),
    (kbps, "Mbps", 10**3),
    (kbps, "mbps", 10**3),
    (kbps, "MBit/s", 10**3),
    (kbps, "Mbits/sec", 10**3),
    (kbps, "Gb/s", 10**6),
    (milliseconds, "\N{MICRO SIGN}s", Fraction(1, 1000)),
    (milliseconds, "\N{GREEK SMALL LETTER MU}s", Fraction(1, 1000)),
    (milliseconds, "ms", 1),
    (milliseconds, "s", 1000),
    (milliseconds, "min", 60_000),
]
units = st.sampled_from(UNITS)
spaces = st.sampled_from(["", " ", "\N{NO-BREAK SPACE}", "\N{NARROW NO-BREAK SPACE}"])
numbers = st.from_regex(r"[0-9]{1,6}(\.[0-9]{0,8}[1-9])?(e-?[0-9])?", fullmatch=True)


@given(numbers, spaces, units)
def test_a_quantity_is_read_exactly(number, space, unit):
    read, name, size = unit
    assume(not (read is kbps and size <= 1 and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", number)))

    assert read("x", f"{space}{number}{space}{name}{space}") == float(Fraction(number) * size)


@given(st.integers(1, 10**15 - 1))
def test_a_share_is_read_exactly_and_never_becomes_0_or_1(parts):
    digits = f"{parts:015}"
    value = share("x", f"{digits[:2]}.{digits[2:]}%")

    assert value == share("x", f"0.{digits}") == parts / 10**15
    assert 0 < value < 1


@given(st.integers(0, 999), st.sampled_from(",'’_ \u00a0\u202f\u066b"), st.integers(0, 999), units)
def test_digits_are_never_joined_across_a_separator(left, separator, right, unit):
    read, name, _ = unit

    with pytest.raises(InputError):
        read("x", f"{left}{separator}{right}{name}")


@given(st.text("0123456789.,e-+ %kMGbBps/im٣", max_size=8) | st.text(), numbers, units)
def test_any_text_is_refused_by_name_or_read_as_it_stands(noise, number, unit):
    read, name, size = unit
    try:
        outcome = read("--flag", f"{number}{noise}{name}")
    except InputError as error:
        outcome = str(error)

    if isinstance(outcome, str):
        assert outcome.startswith("--flag takes")
    elif re.search("[a-zA-Z]$", noise):  # it made another unit
        assert outcome >= 0
    else:
        assert outcome == float(Fraction(f"{number}{noise}".strip()) * size)


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (kbps, "", "is empty"),
        (kbps, "20", "has no unit"),
        (kbps, "20M", "unknown unit 'M'"),
        (kbps, "20 Mibit/s", "unknown unit"),
        (kbps, "20ms", "unknown unit"),
        (kbps, "2,5 Mbps", "has a comma"),
        (kbps, "1,000 kbps", "has a comma"),
        (kbps, "1.000 kbps", "decimals or thousands"),
        (kbps, "1.024 kbps", "decimals or thousands"),
        (kbps, "1.536kbps", "decimals or thousands"),
        (kbps, "12.288 Kbit/s", "decimals or thousands"),
        (kbps, "115.201 bps", "decimals or thousands"),
        (kbps, "1.000.000 bps", "separators"),
        (kbps, "1 000 kbps", "separators"),
        (kbps, "20 MB/s", "bytes"),
        (kbps, "20 MBPS", "bytes"),
        (kbps, "20 megabytes", "bytes"),
        (kbps, "−5 Mbps", "negative"),
        (kbps, "２０ Mbps", "other than 0 to 9"),
        (kbps, "10-20 Mbps", "not one number"),
        (kbps, "inf Mbps", "not one number"),
        (kbps, "1e999 Mbps", "not one number"),
        (kbps, f"0.{'0' * 400}1 Mbps", "longer than"),
        (milliseconds, "5m", "minutes or milliseconds"),
        (milliseconds, "5 \N{GREEK CAPITAL LETTER MU}s", "unknown unit"),
        (share, "1", "a fraction or a percentage"),
        (share, "99,9%", "has a comma"),
        (share, "0%", "above 0%"),
        (share, "100.001%", "at most 100%"),
        (share, "99.999999999999999999%", "significant digits"),
        (whole_percent, "10.0000000001%", "whole percentage"),
    ],
)
def test_a_refusal_names_the_field_and_the_cause(read, text, cause):
    with pytest.raises(InputError, match=f"^--flag.*{cause}"):
        read("--flag", text)


@pytest.mark.parametrize(
    ("attained", "target", "text"),
    [
        (0.97, 0.95, "97.0%"),
        (0.9499, 0.95, "94.99%"),
        (0.99999, 0.9, "99.999%"),
        (1e-4, 1, "0.01%"),
    ],
)
def test_a_share_is_not_rounded_onto_its_target_or_the_ends(attained, target, text):
    assert percent(attained, target) == text


@pytest.mark.parametrize(
    ("text", "value"), [("1.024 Mbps", 1024), ("1.0240 kbps", 1.024), ("0.125 kbps", 0.125)]
)
def test_a_point_that_can_only_mark_decimals_is_read(text, value):
    assert kbps("--flag", text) == value
