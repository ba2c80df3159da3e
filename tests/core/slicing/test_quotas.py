import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tandem_ric.core.slicing.quotas import settle


def quotas(claims, rank, need, low=0, high=100, capacity=100):
    def shaped(values, dtype):
        return np.broadcast_to(np.array(values, dtype), (2, 1, len(claims))).copy()

    floats = (shaped(values, float) for values in (claims, rank, need))
    bounds = shaped(low, int), shaped(high, int)
    return settle(*floats, *bounds, np.full((2, 1), capacity))[0, 0].tolist()


def test_with_no_claims_prbs_follow_need():
    assert quotas([0, 0, 0], rank=0, need=[100, 300, 0]) == [25, 75, 0]


def test_claims_are_served_by_rank_and_rounded_up():
    assert quotas([70, 40.2, 10], rank=[2, 1, 3], need=500, low=1) == [58, 41, 1]


def test_what_is_left_goes_to_unmet_need():
    assert quotas([60, 0], rank=0, need=[60, 500]) == [60, 40]


@given(
    st.lists(
        st.tuples(
            st.floats(), st.floats(), st.floats(0, 1e9), st.integers(0, 9), st.integers(0, 99)
        ),
        min_size=1,
        max_size=8,
    ),
    st.integers(0, 200),
)
def test_whatever_a_slicer_says_quotas_fit_their_bounds_and_use_the_cell(slices, spare):
    claims, rank, need, low, room = map(np.array, zip(*slices, strict=True))
    capacity = low.sum() + spare

    got = np.array(quotas(claims, rank, need, low, low + room, capacity))

    assert ((low <= got) & (got <= low + room)).all()
    assert got.sum() == min(capacity, (low + room).sum())
