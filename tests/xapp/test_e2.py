import dataclasses
import subprocess
import sys

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from support.cells import SteadyCells, node_info
from support.nodes import RawStream, RemoteCells, connected
from support.policies import path, put, signal, status
from support.services import ROOT, eventually
from tandem_ric.core.messages import Cause, RefusalError, Scores
from tandem_ric.errors import InputError
from tandem_ric.interfaces.a1.types import CONTROL_SIGNAL
from tandem_ric.interfaces.applications import ApplicationClient
from tandem_ric.interfaces.e2 import codec
from tandem_ric.interfaces.e2 import e2_pb2 as pb
from tandem_ric.interfaces.e2.channel import SERVICE
from tandem_ric.interfaces.e2.setup import encode_setup


def packed(values, dtype=float):
    return np.array(values, dtype).tobytes()


@pytest.fixture
def stream(xapp):
    with RawStream(xapp.e2) as stream:
        yield stream


@pytest.mark.parametrize(
    ("field", "value", "cause", "words"),
    [
        ("version", 2, "ran-function-not-supported", "speaks version 2, and this xApp speaks 1"),
        ("node_id", "a b", "semantic-error", "node_id must be"),
        ("dialled_at_us", 0, "semantic-error", "dialled_at_us must be"),
        ("tick_ms", 5, "semantic-error", "tick_ms must be 10 to 1000"),
        ("signal_levels", 1, "semantic-error", "signal_levels must be 2 to 32"),
    ],
)
def test_a_bad_setup_gets_a_readable_refusal(stream, field, value, cause, words):
    setup = encode_setup(node_info(), 1)
    setattr(setup, field, value)

    stream.send(pb.NodeMessage(setup=setup))

    failure = next(stream.replies).failure
    assert (failure.cause, words in failure.detail) == (cause, True)
    with pytest.raises(grpc.RpcError) as error:
        next(stream.replies)
    assert error.value.code() is grpc.StatusCode.FAILED_PRECONDITION


@pytest.mark.parametrize(
    ("replaced", "cause", "words"),
    [
        ({"cqi": packed([9] * 3, int)}, "semantic-error", "cqi has 24 bytes"),
        ({"ue_count": packed([2, 1, 1], int)}, "semantic-error", "ue_count has 24 bytes"),
        ({"ue_count": packed([5, -1], int)}, "semantic-error", "ue_count must add up to the 4"),
        ({"tick": 2**60}, "ric-resource-limit", "limited to 200000 UEs"),
        ({"ue_id": packed([1, 2, 3, 3], int)}, "semantic-error", "names a UE twice"),
        ({"levels": packed([5, 0], int)}, "semantic-error", "levels must lie between 0 and 4"),
        ({"tick": 0}, "message-not-compatible-with-receiver-state", "tick 0 came after tick 0"),
    ],
)
def test_a_malformed_indication_gets_a_cause_and_the_next_is_served(
    xapp, stream, replaced, cause, words
):
    cells, before = SteadyCells(), xapp.metric("tandem_xapp_refusals_total", cause=cause)
    stream.set_up(cells.node).indicate(cells.step())
    next(stream.replies)

    stream.indicate(cells.step(), **replaced)
    failure = next(stream.replies).failure
    stream.indicate(cells.step())

    assert (failure.cause, words in failure.detail) == (cause, True)
    assert next(stream.replies).control.tick == 2
    assert xapp.metric("tandem_xapp_refusals_total", cause=cause) == before + 1


def test_bytes_that_are_no_message_get_a_cause(stream):
    stream.set_up(node_info()).send(b"\xff\xff\xff")

    assert next(stream.replies).failure.cause == "transfer-syntax-error"


@pytest.mark.parametrize("nonsense", [np.inf, -1.0, 1e300])
def test_one_ues_nonsense_does_not_cost_the_others_their_control(stream, nonsense):
    cells = SteadyCells()
    indication = cells.step()
    for column in (indication.served_kbps, indication.buffer_kbit, indication.demand.offered_kbps):
        column[:, 0] = nonsense

    stream.set_up(cells.node).indicate(indication)

    control = codec.decode_control(next(stream.replies).control, cells.node)
    np.testing.assert_allclose(control.ue_prbs[0], 25)  # that UE may be backlogged too
    assert "impossible values" in next(stream.replies).failure.detail


def test_old_indications_give_way_to_the_newest_and_are_counted(xapp, stream):
    cells, before = SteadyCells(), xapp.metric("tandem_xapp_indications_shed_total")
    flood = [cells.step() for _ in range(400)]

    stream.set_up(cells.node)
    for indication in flood:
        stream.indicate(indication)
    answered = [next(stream.replies).control.tick]
    while answered[-1] != 399:
        answered.append(next(stream.replies).control.tick)

    assert len(answered) < 400
    assert len([tick for tick in answered if tick % 10 == 9]) >= 400 // 51
    assert xapp.metric("tandem_xapp_indications_shed_total") - before == 400 - len(answered)


def test_every_control_gets_an_outcome(xapp):
    def outcomes(result):
        return xapp.metric("tandem_xapp_outcomes_total", procedure="control", result=result)

    def refuse(control):
        raise RefusalError(Cause.CONTROL_MESSAGE_INVALID, "no such slice here")

    applied, refused = outcomes("applied"), outcomes("control-message-invalid")
    with connected(xapp) as cells:
        cells.run(7)
        cells.model.apply = refuse
        cells.run(3)

    eventually(lambda: outcomes("control-message-invalid") == refused + 3)
    assert outcomes("applied") == applied + 7


def test_a_second_connection_with_the_same_id_replaces_the_first(xapp):
    with connected(xapp) as first:
        first.run(1)
        with connected(xapp) as second:
            second.run(1)

            with pytest.raises(InputError, match="a newer connection with node id 'test'"):
                first.link.wait(30)


def test_a_signal_expires_when_it_is_not_sent_again(xapp):
    with connected(xapp) as cells:
        put(xapp, CONTROL_SIGNAL, signal([[3, 1]], validRounds=2))
        assert cells.rounds(1) == [[[3, 1]]]
        assert status(xapp, CONTROL_SIGNAL) == "ENFORCED"

        cells.run(20)

        assert cells.last.levels.tolist() == [[0, 0]]
        assert status(xapp, CONTROL_SIGNAL) == "OTHER_REASON"


def test_a_late_score_counts_toward_the_signal_that_was_in_force(xapp):
    class ScoresLater(RemoteCells):
        def exchange(self, indication):
            late = (Scores(0, np.array([0]), np.array([2.5])),) if indication.tick == 14 else ()
            super().exchange(dataclasses.replace(indication, scores=late))

    with connected(xapp, ScoresLater()) as cells:
        for levels in ([[3, 1]], [[0, 2]]):
            put(xapp, CONTROL_SIGNAL, signal(levels, validRounds=1))
            cells.rounds(1)
        cells.run(1)
        rounds = xapp.json(path(CONTROL_SIGNAL) + "/status")["rounds"]

    assert [(r["round"], r["levels"], r["score"]) for r in rounds] == [
        (0, [[3, 1]], [None]),
        (0, [[3, 1]], [2.5]),
        (1, [[0, 2]], [None]),
    ]


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        (signal([[5, 0]], validRounds=1), "go up to 4"),
        (signal([[1, 0]], validRounds=1, region="A" * 2**17), "limited to 131072 bytes"),
        (signal([[1, 0]] * 2, validRounds=1), "2 pairs for 1 cells"),
        (signal([[1, 0]], validRounds=1, region="AAAA"), "region is not safetensors"),
    ],
)
def test_a_signal_that_does_not_fit_the_node_is_refused(xapp, policy, words):
    with connected(xapp) as cells:
        cells.run(1)

        response = xapp.http.put(path(CONTROL_SIGNAL), json=policy)

    assert (response.status_code, words in response.json()["detail"]) == (400, True)


def test_kpm_reports_have_units_and_tell_zero_from_no_value(xapp):
    def values(record):
        found = {m.name: m for m in record.measurements}
        wanted = (found[name] for name in ("DRB.UEThpDl", "DRB.RlcSduDelayDl"))
        return [(round(m.value) if m.HasField("value") else None, m.unit) for m in wanted]

    cells = RemoteCells(wanted_kbps=1000.0)
    with connected(xapp, cells), grpc.insecure_channel(xapp.e2) as channel:
        cells.run(1)
        call = channel.unary_stream(
            f"/{SERVICE}/Subscribe", pb.KpmSubscription.SerializeToString, pb.KpmReport.FromString
        )
        reports = call(pb.KpmSubscription(node_id="test", reporting_period_ms=500, per_ue=True))
        reports.initial_metadata()  # the subscription is in place
        cells.run(4)
        cells.wanted_kbps[:] = 0
        cells.run(5)
        busy, idle = next(reports), next(reports)

    assert [(r.sequence, r.tick) for r in (busy, idle)] == [(1, 4), (2, 9)]
    assert values(busy.records[0]) == [(2000, "kbit/s"), (43, "0.1 ms")]
    assert (busy.records[2].ue_id, values(busy.records[2])[0]) == (1, (1000, "kbit/s"))
    assert all(values(record) == [(0, "kbit/s"), (None, "0.1 ms")] for record in idle.records)


def test_series_of_a_departed_node_are_removed(xapp):
    with connected(xapp) as cells:
        cells.run(11)
        served = xapp.metric("tandem_slice_served_bytes_per_second", direction="downlink")
        assert served == pytest.approx(40e6 / 8)

    eventually(lambda: 'node="test"' not in xapp.http.get("/metrics").text)


def test_an_application_behind_a_real_gnb_reads_the_signal_and_reports(xapp):
    class RealGnb(RemoteCells):
        def exchange(self, indication):
            super().exchange(dataclasses.replace(indication, demand=None, scores=()))

    put(xapp, CONTROL_SIGNAL, signal([[2, 1]]))
    application = ApplicationClient(xapp.url, "test", ue_id=3)
    with connected(xapp, RealGnb(wanted_kbps=0.0)) as cells:
        cells.rounds(1)

        now = application.signal()
        application.submit_demand(wanted_kbps=(8000, 0), offered_kbps=(4000, 0))
        application.submit_score(now.round, 3.5)
        cells.run(11)

        assert (now.round, now.downlink, now.uplink, now.levels) == (0, 2, 1, 5)
        assert xapp.json("/v1/nodes/test")["load"] == [[pytest.approx(0.2), 0]]
        assert xapp.json("/v1/nodes/test/summary")["mean_utility"] == 3.5
        with pytest.raises(InputError, match="reports no UE 9"):
            ApplicationClient(xapp.url, "test", ue_id=9).signal()


def test_grpc_health(xapp):
    with grpc.insecure_channel(xapp.e2) as channel:
        reply = health_pb2_grpc.HealthStub(channel).Check(
            health_pb2.HealthCheckRequest(service=SERVICE)
        )

    assert reply.status == health_pb2.HealthCheckResponse.SERVING


def test_the_example_node_is_controlled(xapp):
    example = [sys.executable, ROOT / "examples" / "my_node.py", xapp.e2]

    output = subprocess.run(example, capture_output=True, text=True, check=True).stdout

    assert sum(map(float, output.partition("[")[2].strip("]\n").split())) == pytest.approx(50)
