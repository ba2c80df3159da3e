"""5G Tracker's byte counters and zone names."""

import pytest

from tandem_ric.errors import InputError


def log(zones, received):
    rows = (
        f'2024-07-09 14:30:0{second}.250 {zone},{total},{125 * (second + 1)},7,"a,b""c",NONE\n'
        for second, (zone, total) in enumerate(zip(zones, received, strict=True))
    )
    return "timestamp,mobileRx,mobileTx,mobileRx_diff_Mbps,Raw,nrStatus\n" + "".join(rows)


@pytest.mark.parametrize("zone", ["EST", "CEST", "UTC", "GMT+05:30"])
def test_rates_come_from_the_counters(load, zone):
    # 1,000 bytes in a second are 8 kbit/s. The counter is reset before the fourth row.
    trace_set = load(log([zone] * 5, [9000, 10_000, 12_000, 500, 1500]))

    assert trace_set.traces[0].kbps.tolist() == [[0, 8, 16, 0, 8], [0, 1, 1, 1, 1]]
    assert trace_set.logged.missing_dl == 2


def test_mapped_rate_replaces_its_counter(load):
    (trace,) = load(log(["EST"] * 2, [1, 2]), dl_kbps="mobileRx_diff_Mbps").traces

    assert trace.kbps.tolist() == [[7, 7], [0, 1]]


@pytest.mark.parametrize(
    ("zones", "message"),
    [(["EST", "EDT"], "line 3: .* first time is in EST"), (["PM", "PM"], "line 2: .* not a time")],
)
def test_ambiguous_zones_are_refused(load, zones, message):
    with pytest.raises(InputError, match=message):
        load(log(zones, [1, 2]))
