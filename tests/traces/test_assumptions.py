"""What a trace set says was assumed."""

from tandem_ric.traces import synthetic_traces

HEADER = "time,dl_kbps,ul_kbps,cqi\n"


def test_complete_regular_log_needs_no_assumption(load):
    assert load(HEADER + "0,1,1,9\n1,2,1,9\n").assumptions == ()


def test_each_kind_is_said_once_with_its_count_over_all_files(load):
    irregular = HEADER + "0,1,1,9\n2,2,1,-\n1,-,1,0\n2,4,1,9\n3,5,1,9\n5,6,1,9\n3605,7,1,9\n36"

    assert load({"a.csv": irregular, "b.csv": irregular}).assumptions == (
        "The time goes back in 2 places, so the rows were sorted.",
        "Rates at the same time step were averaged, which merged 2 rows.",
        "The previous row was repeated to fill 2 steps without one.",
        "Gaps of over 10 steps were removed in 2 places.",
        "A cut-off last line was dropped from 2 files.",
        "A missing rate is replayed as no traffic in 2 rows.",
        "A missing CQI was replaced by the last known one in 2 rows.",
        "A CQI of 0 or a fraction was rounded to one from 1 to 15 in 2 rows.",
    )


def test_absent_columns_and_a_doubtful_unit_are_said(load):
    assert load({"Netflix/a.csv": "time,dl_kbps\n0,1\n250,1\n"}).assumptions == (
        "The application was inferred from a folder's name for 1 trace.",
        "Times with no unit were taken as seconds, though far apart, in 1 trace.",
        "No uplink rate is logged, so none is replayed for 1 trace.",
        "No CQI is logged, so 11 is assumed for 1 trace.",
    )


def test_generated_traces_say_so():
    (sentence,) = synthetic_traces(0).assumptions

    assert "generated from a fit to the Raca set" in sentence
