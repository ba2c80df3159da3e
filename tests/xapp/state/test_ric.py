"""Statuses, replicas and signal lifetimes in memory, with a made-up clock."""

from support.cells import SteadyCells
from support.policies import signal, sla_target, tail_sla
from support.rics import LocalRic
from tandem_ric.interfaces.a1.signals import ControlSignal
from tandem_ric.interfaces.a1.types import SLA_TARGET, TAIL_SLA
from tandem_ric.xapp.state.signal_policies import SignalPolicy

GUARANTEE = tail_sla(minRateKbps=30_000)


def test_a_node_is_silent_three_seconds_after_its_last_report():
    ric, cells = LocalRic(), SteadyCells()
    ric.connect(cells.node)
    policy = ric.put(TAIL_SLA, GUARANTEE)
    ric.run(cells, 2)
    assert ric.heartbeat() == ["ENFORCED"]

    ric.now_s += 2.8  # and the last tick took 0.1
    assert ric.heartbeat() == []
    ric.now_s += 0.2
    assert ric.heartbeat() == ["OTHER_REASON"]
    assert "'test' is silent" in ric.enforcer.status(policy).explanation

    ric.run(cells, 1)
    assert ric.heartbeat() == ["ENFORCED"]


def test_only_the_first_replica_notifies_and_its_successor_starts_with_every_status():
    first, second, cells = LocalRic("a"), LocalRic("b"), SteadyCells()
    second.connect(cells.node)
    for ric in (first, second):
        ric.put(TAIL_SLA, GUARANTEE)
    second.run(cells, 2)

    assert (first.heartbeat(second), second.heartbeat(first)) == (["ENFORCED"], [])
    assert first.view.url_serving("test") == "http://b"
    assert second.heartbeat() == ["ENFORCED"]


def test_a_node_belongs_to_the_replica_that_it_dialled_last():
    first, second, node = LocalRic("a"), LocalRic("b"), SteadyCells().node
    older, newer = first.connect(node, dialled_at_us=1), second.connect(node, dialled_at_us=2)

    first.heartbeat(second)
    second.heartbeat(first)

    assert "a newer connection" in older.end_reason
    assert newer.end_reason is None


def post(ric, **terms):
    body = ControlSignal.model_validate(signal([[2, 1]], **terms))
    ric.signal_policies.put(policy := SignalPolicy("s", b"", body, destination="http://s/"))
    return policy


def test_a_signal_waits_a_minute_for_its_node():
    ric = LocalRic()
    post(ric, validRounds=5)

    for ric.now_s, keys in ((60, ["s"]), (60.1, [])):
        ric.heartbeat()
        assert list(ric.signal_policies.by_key) == keys


def test_a_signal_expires_by_the_nodes_rounds_and_not_by_the_clock():
    ric, cells = LocalRic(), SteadyCells()
    session = ric.connect(cells.node)
    policy = post(ric, validRounds=2)

    ric.now_s += 3600
    ric.run(cells, 19)
    assert session.signals.levels.tolist() == [[2, 1]]
    ric.run(cells, 1)
    assert session.signals.levels.tolist() == [[0, 0]]
    assert "not sent again in time" in ric.signal_policies.status(policy).explanation


def test_a_deleted_signal_policy_leaves_its_successor_no_back_off():
    ric = LocalRic()
    post(ric, validRounds=5)
    ric.notify_rounds("test")
    ric.outbox.on_result(*ric.outbox.plan(0, 16), "refused", 0)

    ric.signal_policies.delete("s")
    post(ric, validRounds=5)
    ric.notify_rounds("test")
    post(ric, validRounds=5)

    assert ric.heartbeat() == ["SCOPE_NOT_APPLICABLE"]


def test_deleting_a_policy_leaves_one_in_force_that_it_overlaps_only_through_a_third():
    ric, cells = LocalRic(), SteadyCells()
    session, down, up = ric.connect(cells.node), "maxDlThptPerSlice", "maxUlThptPerSlice"
    limits = {"a": {up: 500}, "b": {down: 1000, up: 2000}, "c": {down: 1000}}
    oldest, _, newest = (ric.put(SLA_TARGET, sla_target(**s), name) for name, s in limits.items())

    ric.policies_changed([(ric.index.replace(oldest.key, None), None)])

    assert list(session.controller.objectives.places) == list(newest.statements)
