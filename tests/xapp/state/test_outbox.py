"""The outbox in memory, with a made-up clock."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tandem_ric.xapp.state.outbox import BACK_OFF_S, Outbox

A, B = "http://a/status", "http://b/status"


def outbox_for(destinations, **statuses):
    outbox = Outbox(destinations.get)
    for key, status in statuses.items():
        outbox.put(key, lambda status=status: status)
    return outbox


def in_flight(outbox, now_s=0, calls=2):
    return [(n.key, n.url, json.loads(n.body)) for n in outbox.plan(now_s, calls)]


def end_all(outbox, now_s=0, failure=None):
    for notification in list(outbox.plan(now_s, 2)):
        outbox.on_result(notification, failure, now_s)


def test_a_busy_server_holds_up_only_its_own_notifications():
    outbox = outbox_for({"p": A, "q": A + "?x", "r": A, "s": B}, p=1, q=2, r=3, s=4)

    assert [key for key, *_ in in_flight(outbox, 1e6)] == ["p", "q", "s"]
    end_all(outbox)
    assert in_flight(outbox) == [("r", A, 3)]


def test_only_the_newest_status_follows_the_one_in_flight():
    outbox = outbox_for({"p": A}, p=1)
    assert in_flight(outbox) == [("p", A, 1)]

    outbox.put("p", lambda: 2)
    outbox.put("p", lambda: 3)

    assert in_flight(outbox) == [("p", A, 1)]
    end_all(outbox)
    assert in_flight(outbox) == [("p", A, 3)]
    end_all(outbox)
    assert in_flight(outbox) == []


def test_a_failing_subscriber_gets_ten_tries_in_a_minute_and_a_warning(caplog):
    outbox, tries_s = outbox_for({"policy/T/p": A}, **{"policy/T/p": 1}), []
    for now_s in (step / 16 for step in range(16 * 120)):
        tries_s += [now_s] * len(in_flight(outbox, now_s))
        end_all(outbox, now_s, "a answered 500")

    assert len(tries_s) == 10
    assert tries_s[-1] == pytest.approx(60.8, abs=0.2)
    assert "gave up notifying the status of policy 'p' of type T: a answered 500" in caplog.text


def test_a_new_subscriber_does_not_wait_out_the_last_ones_pause():
    destinations = {"p": A}
    outbox = outbox_for(destinations, p=1)
    end_all(outbox, failure="refused")

    destinations["p"] = B
    outbox.redirect("p")

    assert in_flight(outbox, BACK_OFF_S[0] / 2) == [("p", B, 1)]


def test_a_deleted_policys_call_is_ended_and_its_result_ignored():
    outbox = outbox_for({"p": A}, p=1)
    (call,) = outbox.plan(0, 2)

    outbox.forget("p")
    outbox.on_result(call, "cancelled", 0)

    assert in_flight(outbox, 100) == []


KEYS = st.sampled_from("pqrs")
STEPS = st.tuples(st.sampled_from(["put", "move", "delete", "succeed", "fail"]), KEYS)


@given(st.lists(STEPS, max_size=40).filter(lambda steps: sum(s == "fail" for s, _ in steps) < 10))
def test_whatever_happens_each_policys_last_status_is_delivered_last(steps):
    destinations, newest, delivered = dict.fromkeys("pqrs", A), {}, {}
    outbox = Outbox(destinations.get)

    def end(notification, failure, now_s):
        if not failure:
            delivered[notification.key] = json.loads(notification.body)
        outbox.on_result(notification, failure, now_s)

    for now_s, (step, key) in enumerate(steps):
        calls = list(outbox.plan(now_s, 2))
        assert len({n.key for n in calls}) == len(calls)
        assert all(sum(n.url == url for n in calls) <= 2 for url in (A, B))
        if step == "put":
            newest[key] = now_s
            outbox.put(key, lambda status=now_s: status)
        elif step == "move":
            destinations[key] = B if destinations[key] == A else A
            outbox.redirect(key)
        elif step == "delete":
            newest.pop(key, None)
            outbox.forget(key)
        elif call := next((n for n in calls if n.key == key), None):
            end(call, "refused" if step == "fail" else None, now_s)
    while calls := list(outbox.plan(1000, 2)):
        end(calls[0], None, 1000)

    assert newest.items() <= delivered.items()
