"""The A1 exchange in memory, with a made-up clock. A round lasts 1 s."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.learners import node_learner, signal_status
from tandem_ric.rapp.state.exchange import A1Call, A1Exchange

GET, PUT = A1Call.GET_STATUS, A1Call.PUT_SIGNAL


def started():
    """Return an exchange that has posted its first signal at time 0."""
    exchange = A1Exchange(node_learner(), a1_url=None)
    assert exchange.plan(0) is GET
    exchange.on_status(None, 0)
    assert exchange.plan(0) is PUT
    exchange.on_posted(0)
    return exchange


def test_each_notified_round_is_answered_by_one_post_and_no_poll():
    exchange = started()
    for number in range(1, 5):
        assert exchange.plan(number) is None
        exchange.on_notification(signal_status(number))
        assert exchange.plan(number) is PUT
        exchange.on_posted(number)

    assert exchange.learner.rounds == [4]


def test_a_lost_notification_starts_fast_polling_until_one_comes():
    exchange = started()
    assert (exchange.plan(1.24), exchange.due_s, exchange.plan(1.25)) == (None, 1.25, GET)

    exchange.on_status(signal_status(1), 1.25)
    assert exchange.plan(1.25) is PUT
    exchange.on_posted(1.25)
    assert exchange.due_s == pytest.approx(1.35)

    exchange.on_notification(signal_status(1))
    assert (exchange.plan(1.3), exchange.due_s) == (None, pytest.approx(2.55))


@pytest.mark.parametrize(("kept", "missed"), [((1, 2, 3), 0), ((2, 3), 1)])
def test_a_gap_is_polled_for_once_before_the_later_report_is_learned(kept, missed):
    exchange = started()
    exchange.on_notification(signal_status(3))

    assert (exchange.plan(1), exchange.learner.rounds) == (GET, [0])
    exchange.on_status(signal_status(*kept), 1)

    assert exchange.plan(1) is PUT
    assert (exchange.learner.rounds, exchange.learner.num_missed) == ([len(kept)], missed)


def test_a_failed_post_is_made_again_after_a_pause_and_a_poll():
    exchange = started()
    exchange.post_again()
    assert exchange.plan(0.5) is PUT

    exchange.on_failure(0.5)

    assert (exchange.plan(0.74), exchange.due_s, exchange.plan(0.75)) == (None, 0.75, GET)
    exchange.on_status(signal_status(), 0.75)
    assert exchange.plan(0.75) is PUT


def test_an_override_given_during_a_post_gets_another():
    exchange = started()
    exchange.post_again()
    assert exchange.plan(0) is PUT

    exchange.post_again()
    exchange.on_posted(0)

    assert exchange.plan(0) is PUT


@pytest.mark.parametrize(
    "status", [None, signal_status(enforceStatus="NOT_ENFORCED", enforceReason="OTHER_REASON")]
)
def test_a_signal_that_is_gone_or_has_expired_is_posted_again(status):
    exchange = started()
    assert exchange.plan(2) is GET

    exchange.on_status(status, 2)

    assert exchange.plan(2) is PUT


@given(st.lists(st.tuples(st.integers(0, 2), st.booleans()), max_size=25))
def test_whatever_is_lost_or_repeated_every_round_is_learned_once(rounds):
    exchange, done = started(), 0

    def run(from_s, to_s, fails):
        for now_s in (step / 10 for step in range(10 * from_s, 10 * to_s)):
            while call := exchange.plan(now_s):
                if fails:
                    exchange.on_failure(now_s)
                elif call is GET:
                    exchange.on_status(signal_status(*range(1, done + 1)), now_s)
                else:
                    exchange.on_posted(now_s)

    for done, (copies, fails) in enumerate(rounds, 1):
        for _ in range(copies):
            exchange.on_notification(signal_status(done))
        run(done, done + 1, fails)
    run(done + 1, done + 3, fails=False)

    assert (exchange.learner.rounds, exchange.learner.num_missed) == ([len(rounds)], 0)
