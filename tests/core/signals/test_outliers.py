import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tandem_ric.core.signals.outliers import OutlierFilter, mean_scores


def mean_of(values):
    mean, count = mean_scores(np.zeros(len(values), dtype=np.int64), np.array(values, float), 1)
    return mean[0], count[0]


@given(st.lists(st.floats(1, 5), min_size=1, max_size=40))
def test_opinion_scores_get_their_plain_mean_even_beside_an_outlying_cell(values):
    cell = np.array([0] * len(values) + [1])

    mean, count = mean_scores(cell, np.array([*values, -1e30]), 3)

    assert mean[0] == pytest.approx(np.mean(values))
    assert count.tolist() == [len(values), 1, 0]
    assert np.isnan(mean[2])


@pytest.mark.parametrize("outlier", [1e30, -1e30, 1e308, np.inf, np.nan, 1000])
@pytest.mark.parametrize("scale", [1e-2, -1, 10])
def test_an_outlier_is_left_out_at_any_scale(outlier, scale):
    assert mean_of([2 * scale, outlier, 4 * scale, 3 * scale]) == pytest.approx((3 * scale, 3))


def screen(scores):
    outliers = OutlierFilter(1)
    return np.array([outliers.screen(np.array([score], float)) for score in scores])[..., 0].T


def test_the_filter_stops_one_absurd_round_but_follows_a_lasting_change():
    is_inlier, _ = screen([*np.linspace(3, 4, 40), 1e30, 3.5, *np.linspace(1e6, 2e6, 8)])

    assert is_inlier[:40].all()
    assert is_inlier[40:43].tolist() == [False, True, False]
    assert is_inlier[-1]


def test_the_filter_finds_that_its_first_score_was_an_outlier():
    assert screen([1e30, 3, 4, 3.5])[1].tolist() == [False, False, True, False]
