"""rApp replicas' lease tables in memory, with a made-up clock and a dict for the SDL."""

import functools
import math

from hypothesis import given
from hypothesis import strategies as st

from support.cells import node_info
from support.learners import node_learner, signal_status
from tandem_ric.interfaces.sdl.roster import Presence, Replica
from tandem_ric.rapp.state.leases import LeaseTable
from tandem_ric.rapp.state.overrides import CellOverrides, Overrides

presence = functools.cache(lambda node: Presence.of(node, dialled_at_us=1))


class Cluster:
    def __init__(self, *nodes):
        self.nodes, self.now_s = nodes or [node_info()], 0.0
        self.values = {}  # each with the time at which it expires

    def read(self):
        return {key: value for key, (value, until_s) in self.values.items() if self.now_s < until_s}

    def plan(self, table, **options):
        listed = {node.node_id: presence(node) for node in self.nodes}
        table.on_roster({"xapp": Replica(a1_url=None, nodes=listed)})
        transaction = table.plan(self.read(), self.now_s, **options)
        for node_id in transaction.saving:
            table.add_state(transaction, node_id)
        return transaction

    def write(self, table, transaction, is_reply_lost=False):
        stored = self.read()
        written = all(stored.get(key) == value for key, value in transaction.expect.items())
        for key, value in transaction.changes.items() if written else ():
            lifetime_s = transaction.expiry_s.get(key, math.inf) if value else 0
            self.values[key] = value, self.now_s + lifetime_s
        for listed in table.on_written(transaction, written and not is_reply_lost):
            (learner := node_learner(listed.node)).restore(self.read(), Overrides())
            table.acquire(listed, learner, self.read(), self.now_s)
        return written

    def sync(self, table, after_s=0, **options):
        """Return the nodes that the replica has after one pass."""
        self.now_s += after_s
        self.write(table, self.plan(table, **options))
        return list(table.leased)

    def saved_rounds(self):
        (learner := node_learner()).restore(self.read(), Overrides())
        return learner.rounds[0]


def replicas(max_cells=100):
    return [LeaseTable(name, max_cells, {}) for name in "ab"]


def learn(table, *sequences):
    table.leased["test"].learner.learn(signal_status(*sequences))


def test_of_two_replicas_that_plan_at_once_one_wins():
    cluster, (a, b) = Cluster(), replicas()
    plans = cluster.plan(a), cluster.plan(b)

    assert [cluster.write(a, plans[0]), cluster.write(b, plans[1])] == [True, False]
    assert (list(a.leased), list(b.leased)) == (["test"], [])


def test_a_stalled_replica_loses_its_node_and_cannot_overwrite_its_successor():
    cluster, (a, b) = Cluster(), replicas()
    cluster.sync(a)
    learn(a, 1)
    cluster.sync(a)
    learn(a, 2)
    stalled = cluster.plan(a)

    assert [cluster.sync(b, 1.4), cluster.sync(b, 0.2)] == [[], ["test"]]
    learn(b, 1, 2, 3)
    cluster.sync(b, is_closing=True)

    assert not cluster.write(a, stalled)
    cluster.sync(a)
    assert a.leased["test"].learner.rounds == cluster.saved_rounds() == 3


def test_a_closing_replica_saves_and_frees_its_node_at_once():
    cluster, (a, b) = Cluster(), replicas()
    cluster.sync(a)
    learn(a, 1, 2)

    assert (cluster.sync(a, is_closing=True), cluster.sync(b)) == ([], ["test"])
    assert b.leased["test"].learner.rounds == [2]


def test_a_node_that_drops_out_is_kept_for_ten_seconds():
    cluster, (a, _) = Cluster(), replicas()
    cluster.sync(a)
    cluster.nodes = []

    assert [cluster.sync(a, 1) for _ in range(11)] == [["test"]] * 10 + [[]]


def test_a_node_that_returns_with_other_cells_gets_a_new_learner():
    cluster, (a, _) = Cluster(), replicas()
    cluster.sync(a)
    cluster.nodes = [node_info(cells=(1, 2))]

    assert [cluster.sync(a), cluster.sync(a)] == [[], ["test"]]
    assert a.leased["test"].learner.rounds.shape == (2,)


def test_nodes_beyond_max_cells_are_left_to_another_replica():
    cluster = Cluster(node_info("large", (1, 2, 3)), node_info("small", (4,)))

    assert [cluster.sync(table) for table in replicas(max_cells=2)] == [["large"], ["small"]]


def test_state_that_the_sdl_loses_is_written_back_before_another_replica_takes_the_node():
    cluster, (a, b) = Cluster(), replicas()
    cluster.sync(a)
    learn(a, 1, 2)
    cluster.sync(a)
    cluster.sync(b)

    cluster.values.clear()

    assert (cluster.sync(b), cluster.sync(a), cluster.saved_rounds()) == ([], ["test"], 2)


def test_overrides_that_another_replica_stores_are_followed():
    cluster, (a, _) = Cluster(), replicas()
    cluster.sync(a)
    pin = Overrides(cells={1: CellOverrides(mode="pinned", pinned=(3, 1))})
    cluster.values["orders/test"] = pin.to_bytes(), math.inf

    cluster.sync(a)

    assert a.leased["test"].learner.proposal().levels.tolist() == [[3, 1]]


STEPS = st.tuples(st.integers(0, 1), st.sampled_from([0, 0.2, 2]), st.booleans())


@given(st.lists(STEPS, max_size=30))
def test_under_stalls_and_lost_replies_saved_rounds_never_fall_and_none_counts_twice(steps):
    cluster, tables, planned, saved = Cluster(), replicas(), {}, 0
    reports = range(1, len(steps) + 2)
    for number, (replica, pause_s, is_reply_lost) in enumerate(steps):
        table = tables[replica]
        cluster.now_s += pause_s
        if table.leased:
            learn(table, *reports[:number])
        if transaction := planned.pop(replica, None):
            cluster.write(table, transaction, is_reply_lost)
        else:
            planned[replica] = cluster.plan(table)
        assert saved <= (saved := cluster.saved_rounds()) <= number

    survivor = tables[0]
    if transaction := planned.get(0):
        cluster.write(survivor, transaction)
    assert [cluster.sync(survivor, 2) for _ in range(2)][-1] == ["test"]
    learn(survivor, *reports)
    cluster.sync(survivor)
    assert cluster.saved_rounds() == len(reports)
