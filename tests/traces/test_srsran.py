"""The metrics files of srsUE and srsENB."""

import pytest

UE = "time;cc;rsrp;dl_brate;ul_brate\n"
ENB = "time;nof_ue;dl_brate;ul_brate\n"


@pytest.mark.parametrize(
    ("header", "times", "step_ms"),
    [
        (UE, (250, 500, 750), 250),
        ("time;pl;rsrp;dl_brate;ul_brate\n", (0, 1, 2), 1000),
        ("time;pl;rsrp;dl_brate;ul_brate\n", (1000, 2000, 3000), 1000),
        ("time;nof_ue;pl;dl_brate;ul_brate\n", (0, 1, 2), 1000),
        ("time;nof_ue;pl;dl_brate;ul_brate\n", (1710000000000, 1710000000250, 1710000000500), 250),
    ],
    ids=["srsUE", "old srsUE", "srsUE without cc", "srsENB", "SCOPE's srsENB"],
)
def test_each_version_has_its_time_unit(load, header, times, step_ms):
    trace_set = load(header + "".join(f"{t};0;0;8000.0;500.0\n" for t in times) + "#eof\n")

    (trace,) = trace_set.traces
    assert (trace.step_ms, trace.kbps.tolist()) == (step_ms, [[8] * 3, [0.5] * 3])
    assert trace_set.logged.cut_off_lines == 0


@pytest.mark.parametrize("end", ["#eof\n", "#eof;;;;\n", ""])
def test_appended_runs_follow_one_another(load, end):
    run = "1000;0;0;{0};0\n1000;1;0;{0};0\n2000;0;0;{0};0\n" + end

    (trace,) = load(UE + run.format(1000) + run.format(5000)).traces

    assert trace.kbps[0].tolist() == [2, 1, 10, 5]


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0), (0, 2, 1, 3), (0, 1, 1, 2, 3)])
def test_order_and_repeats_of_rows_do_not_change_the_sums(load, order):
    rows = ["1000;0;0;1000;0", "1000;1;0;2000;0", "2000;0;0;4000;0", "2000;1;0;8000;0"]

    (trace,) = load(UE + "".join(f"{rows[index]}\n" for index in order)).traces

    assert trace.kbps[0].tolist() == [3, 12]


def test_rate_over_no_subframes_is_missing(load):
    logged = load(UE + "1000;0;0;inf;-nan\n1000;1;0;inf;-nan\n2000;0;0;4000;0\n").logged

    assert (logged.missing_dl, logged.missing_ul, logged.mean_dl_kbps) == (1, 1, 4)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("ue.csv", UE + "1000;0;0;1000;0\n"),
        ("csv/7.csv", "Timestamp,tx_brate downlink [Mbps]\n0,1\n"),
    ],
)
def test_cell_total_is_read_only_without_the_ues_logs(load, name, text):
    alone = load({"enb.csv": ENB + "0;2;3000;0\n1;2;3000;0\n"})
    beside = load({name: text})

    assert "The total rate of a cell's UEs stands for one UE in 1 trace." in alone.assumptions
    assert (beside.files, [file.name for file in beside.skipped]) == (1, ["enb.csv"])


def test_a_table_of_ones_own_with_some_of_srsues_headers_is_a_plain_one(load):
    rows = (f"{time},-80,{1e6 * ue},9,{ue}" for time in range(100) for ue in (1, 2))
    text = "\n".join(("time,rsrp,dl_brate,cqi,ue", *rows))

    traces = load(text, dl_bps="dl_brate").traces

    assert [(t.duration_s, t.kbps[0, 0], t.cqi[0]) for t in traces] == [
        (100, 1000, 9),
        (100, 2000, 9),
    ]
