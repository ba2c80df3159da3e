"""Which policies get 409."""

import itertools
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.cells import node_info
from support.nodes import RemoteCells, connected
from support.policies import allocation, delete_all, path, put, sla_target, status, tail_sla
from tandem_ric.interfaces.a1.types import ALLOCATION, SLA_TARGET, SLA_TARGET_V4, TAIL_SLA
from tandem_ric.interfaces.sdl import Namespace, open_sdl
from tandem_ric.xapp.state.policy import Policy, PolicyRecord, policy_key
from tandem_ric.xapp.state.policy_index import ConflictError, PolicyIndex


def v1(**terms):
    return SLA_TARGET, sla_target(**terms)


def v4(**terms):
    return SLA_TARGET_V4, sla_target(**terms)


def in_each(kbps, *cells):
    return TAIL_SLA, tail_sla(cells=cells, minRateKbps=kbps)


def summed(kbps, *cells, **terms):
    return v1(cells=cells, guaDlThptPerSlice=kbps, **terms)


def limit(kbps, *cells, **terms):
    return v1(cells=cells, maxDlThptPerSlice=kbps, **terms)


def codes_in_every_order(xapp, policies):
    found = set()
    for order in itertools.permutations(policies):
        puts = (xapp.http.put(path(t, str(n)), json=body) for n, (t, body) in enumerate(order))
        found.add(tuple(response.status_code for response in puts))
        delete_all(xapp)
    return found


@pytest.mark.parametrize(
    ("policies", "last"),
    [
        ([v1(sst=2, maxNumberOfUes=10)] * 2, 409),
        ([v1(sst=2, guaDlThptPerSlice=0)] * 2, 409),
        ([v1(guaUlThptPerSlice=0), v1(guaUlThptPerSlice=5, cells=[1])], 409),
        ([summed(0), in_each(5, 1)], 409),
        ([v1(maxNumberOfPduSessions=1, cells=[1, 2]), v4(maxNumberOfPduSessions=2)], 409),
        ([v1(maxNumberOfUes=1, areas=[1]), v1(maxNumberOfUes=1, cells=[1])], 409),
        ([v1(maxNumberOfUes=1, areas=[1]), v1(maxNumberOfUes=1, areas=[2])], 201),
        ([v1(maxNumberOfUes=1, cells=[1]), v1(maxNumberOfUes=1, cells=[2])], 201),
        ([v1(maxNumberOfUes=1), v1(maxNumberOfUes=1, sst=2), v1(maxNumberOfPduSessions=1)], 201),
        ([summed(1000), v4(guaDlThptPerSlice=1000)], 409),
        ([summed(1000), v4(maxDlThptPerSlice=999)], 409),
        ([v4(dlSlicePriority=1), v4(dlSlicePriority=2)], 409),
        ([v4(dlSlicePriority=1), v4(ulSlicePriority=1), summed(1000)], 201),
        ([in_each(9000, 1), limit(1000)], 409),
        ([summed(9000, 1), limit(1000)], 409),
        ([in_each(5000, 1, 2, 3), limit(12_000, 1, 2, 3)], 409),
        ([in_each(5000), limit(12_000, 1, 2, 3)], 409),
        ([in_each(5000, 1, 2, 3), limit(15_000, 1, 2, 3)], 201),
        ([in_each(5000, 1, 2, 3), limit(10_000, 2, 3, 4)], 201),
        ([in_each(5000, 1, 2, 3), limit(9999, 2, 3, 4)], 409),
        ([in_each(5000, 1), summed(8000, 2, 3), limit(12_000, 1, 2, 3)], 409),
        ([summed(0.1, 1), summed(0.2, 2), limit(0.3)], 201),
        ([summed(9000, 1, 2), limit(1000, 1)], 201),
        ([summed(9000), limit(1000, 1)], 201),
        ([summed(9000, 1, 2), limit(4000, 1), limit(4000, 2, 3)], 409),
        ([summed(9000, areas=[1]), limit(1000, areas=[1, 2])], 409),
        ([summed(9000, areas=[1, 2]), limit(1000, areas=[1])], 201),
        ([summed(9000, 1), limit(1000, sst=2), v1(maxUlThptPerSlice=1, maxDlThptPerUe=1)], 201),
    ],
)
def test_the_last_policy_gets_the_same_answer_in_every_order(xapp, policies, last):
    assert codes_in_every_order(xapp, policies) == {(*[201] * (len(policies) - 1), last)}


@pytest.mark.parametrize(
    ("policies", "last"),
    [
        ([in_each(5000), limit(12_000)], 409),
        ([in_each(5000), limit(15_000)], 201),
        ([in_each(5000), limit(12_000, areas=[1])], 409),
        ([summed(9000, 1, 2), limit(1000, areas=[1])], 409),
        ([summed(9000, 1, 2), limit(1000, areas=[2])], 201),
        ([summed(9000), limit(1000, 1, 2, 3)], 409),
        ([summed(9000), limit(9000, 1, 2, 3)], 201),
        ([summed(9000), limit(1000, 1, 2)], 201),
        ([summed(9000), limit(1000, areas=[1])], 409),
        ([summed(9000, areas=[1]), limit(1000, 1, 2, 3, 4)], 409),
        ([summed(9000, areas=[1, 2]), limit(1000, areas=[1])], 409),
        ([summed(9000, areas=[2]), limit(1000, 1, 2, 3)], 201),
        ([summed(9000), limit(4000, 1), limit(4000, 2, 3)], 409),
        ([summed(9000, areas=[1]), limit(4000, 1), limit(5000, 2, 3)], 201),
    ],
)
def test_connected_cells_count_where_a_scope_lists_none(xapp, policies, last):
    with connected(xapp, RemoteCells(node_info(cells=(1, 2, 3)))) as cells:
        cells.run(1)

        assert codes_in_every_order(xapp, policies) == {(*[201] * (len(policies) - 1), last)}


def test_a_maximum_is_not_refused_for_an_excess_that_it_has_no_part_in(xapp):
    put(xapp, *summed(9000), "guarantee")
    put(xapp, *limit(1000, 1), "cap")
    with connected(xapp, RemoteCells(node_info(cells=(1,)))) as cells:
        cells.run(1)

        assert xapp.http.put(path(SLA_TARGET), json=limit(1000, 2)[1]).status_code == 201


def test_a_sum_follows_updates_and_deletions_and_the_refusal_names_its_parts(xapp):
    for name, policy in (("cap", limit(12, 1, 2)), ("a", summed(5, 1)), ("b", summed(5, 2))):
        put(xapp, *policy, name)
    put(xapp, *summed(7, 1), "a")

    refusal = xapp.http.put(path(SLA_TARGET, "b"), json=summed(6, 2)[1])

    assert refusal.status_code == 409
    for part in ("'a'", "'b'", "total 13 kbit/s", "maximum of 12 kbit/s in policy 'cap'"):
        assert part in refusal.json()["detail"]
    assert xapp.json(path(SLA_TARGET, "b")) == summed(5, 2)[1]
    xapp.http.delete(path(SLA_TARGET, "a"))
    put(xapp, *summed(12, 2), "b")


def record(body):
    return PolicyRecord(policy=body, updated_by="", updated_at="")


def test_stored_policies_that_conflict_are_served_and_may_be_sent_again(site):
    bodies = [body for _, body in (summed(9000, 1), limit(1000), *[v1(maxNumberOfUes=1)] * 2)]
    stored = {policy_key(SLA_TARGET, str(n)): record(b).to_bytes() for n, b in enumerate(bodies)}
    open_sdl(None, site.folder).write(Namespace.POLICIES, stored)

    xapp = site.xapp().start().wait()

    for name, body in enumerate(bodies):
        assert xapp.json(path(SLA_TARGET, name)) == body
        assert xapp.http.put(path(SLA_TARGET, name), json=body).status_code == 200
    assert status(xapp, SLA_TARGET, 2) == "STATEMENT_NOT_APPLICABLE"
    assert xapp.http.delete(path(SLA_TARGET, 2)).status_code == 204
    assert xapp.http.put(path(SLA_TARGET, 2), json=bodies[2]).status_code == 409


def read(name, type_id, body):
    return Policy.read(policy_key(type_id, str(name)), record(body), 0.95)


def accepts(index, policy):
    try:
        index.check(policy)
    except ConflictError:
        return False
    index.replace(policy.key, policy)
    return True


CELLS = st.lists(st.integers(1, 5), max_size=3, unique=True)
RATES = st.integers(1, 9)
POLICIES = st.one_of(
    st.builds(lambda make, k, c: make(k, *c), st.sampled_from([in_each, summed]), RATES, CELLS),
    st.builds(lambda k, c: limit(2 * k, *c), RATES, CELLS),
    st.builds(lambda make, k, a: make(k, areas=a), st.sampled_from([summed, limit]), RATES, CELLS),
    st.builds(lambda c: v4(cells=c, maxNumberOfUes=1), CELLS),
    st.builds(
        lambda sst, c, k: (ALLOCATION, allocation(sst, c, minPrbRatio=10 * k)), RATES, CELLS, RATES
    ),
)


@settings(max_examples=300)
@given(st.lists(POLICIES, min_size=4, max_size=10), st.randoms(use_true_random=True))
def test_conflicts_depend_on_neither_order_nor_history(bodies, rng):
    index = PolicyIndex()
    for body in bodies:
        policy = read(rng.randrange(6), *body)
        others = [p for p in index.policies.values() if p.key != policy.key]
        shuffled, fresh = rng.sample([*others, policy], len(others) + 1), PolicyIndex()

        assert accepts(index, policy) == all(accepts(fresh, p) for p in shuffled)

        if rng.random() < 0.1:
            index.replace(rng.choice([policy.key, *index.policies]), None)


@pytest.mark.parametrize("is_listed", [False, True])
def test_a_change_takes_as_many_steps_among_many_policies_as_among_few(is_listed):
    def steps(count):
        index, events = PolicyIndex(), []
        assert accepts(index, read("cap", *limit(1e9, *range(1, 201) if is_listed else ())))
        assert all(accepts(index, read(n, *in_each(1, n))) for n in range(2, count))
        changes = [read(1, *in_each(1, 1)), read("ue", *v1(maxDlThptPerUe=5))]
        changes += [] if is_listed else [read("cap", *limit(1e8))]
        sys.setprofile(lambda *event: events.append(None))
        accepted = [accepts(index, policy) for policy in changes]
        sys.setprofile(None)
        assert all(accepted)
        return len(events)

    assert steps(200) < 1.1 * steps(10)
