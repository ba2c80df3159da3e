import polars as pl
import pytest

from tandem_ric.lab.compare.findings import Findings
from tandem_ric.lab.compare.tables import Tables


def findings(utilities, attained=()):
    """`utilities` is by controller and seed, and `attained` has (load, slice, share) for "a"."""
    runs = pl.DataFrame(
        {"controller": name, "swept_load": None, "mean_utility": score, "guard_share": 0.0}
        for name, scores in utilities.items()
        for score in scores
    )
    schema = {"swept_load": pl.Float64, "slice": pl.String, "attained": pl.Float64}
    slas = pl.DataFrame(attained, schema, orient="row").with_columns(
        controller=pl.lit("a"),
        direction=pl.lit("downlink"),
        metric=pl.lit("delay"),
        threshold=20.0,
        target=0.9,
    )
    return Findings(Tables(runs, slas, slas, pl.DataFrame(), pl.DataFrame()))


def test_a_steady_gain_shows_although_seeds_differ_far_more():
    # Gains are 0.1, 0.2 and 0.3, so the margin is t(0.975, 2) · 0.1 / √3 = 4.303 · 0.0577.
    found = findings({"a": [2.1, 3.2, 4.3], "b": [2.0, 3.0, 4.0]})

    assert found.summary() == {
        "Controller": ["a", "b"],
        "Mean score": ["3.200 ± 2.733", "3.000 ± 2.484"],
        "Gain over b": ["+0.200 ± 0.248", ""],
    }


def test_one_seed_has_no_interval():
    result = findings({"a": [3.0]}).results()[0].as_json()

    assert (result["mean_utility"], result["utility_margin"]) == (3.0, None)


@pytest.mark.parametrize(
    ("shares", "capacity"),
    [
        ((1.0, 0.9, 0.8), "0.7"),  # exactly on target is met
        ((1.0, 0.8, 1.0), "0.5"),  # luck at a higher load does not count
        ((0.8, 1.0, 1.0), "below 0.5"),
        ((1.0, 1.0, 1.0), "0.9 or more"),
    ],
)
def test_capacity_is_where_the_worst_sla_first_fails(shares, capacity):
    loads = (0.5, 0.7, 0.9)
    rows = [(load, "hard", share) for load, share in zip(loads, shares, strict=True)]

    found = findings({"a": [3.0]}, rows + [(load, "easy", 1.0) for load in loads])

    assert str(found.capacity("a")) == capacity


def test_an_sla_whose_window_never_ended_is_not_met():
    found = findings({"a": [3.0]}, [(None, "slow", None), (None, "quick", 0.95)])

    assert found.summary()["SLAs met"] == ["1 of 2"]
