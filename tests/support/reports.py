"""Reading what a running xApp says of its policies and nodes."""

from contextlib import contextmanager

import grpc

from tandem_ric.interfaces.a1.types import TAIL_SLA
from tandem_ric.interfaces.e2 import e2_pb2 as pb
from tandem_ric.interfaces.e2.channel import SERVICE


def explained(xapp, type_id=TAIL_SLA, policy_id="p"):
    return xapp.json(f"/v1/policytypes/{type_id}/policies/{policy_id}")


def fulfilment(xapp, type_id=TAIL_SLA, policy_id="p"):
    return explained(xapp, type_id, policy_id)["fulfilment"]


def sla_summary(xapp, slice_index=0, node_id="test"):
    (sla,) = xapp.json(f"/v1/nodes/{node_id}/summary")["slices"][slice_index]["slas"]
    return sla


@contextmanager
def subscribed(xapp, period_ms=0):
    """Yield a function that returns the next KPM report, as {slice or UE id: {name: value}}."""

    def next_report():
        return {
            record.ue_id if record.HasField("ue_id") else record.slice: {
                m.name: m.value if m.HasField("value") else None for m in record.measurements
            }
            for record in next(reports).records
        }

    with grpc.insecure_channel(xapp.e2) as channel:
        call = channel.unary_stream(
            f"/{SERVICE}/Subscribe", pb.KpmSubscription.SerializeToString, pb.KpmReport.FromString
        )
        request = pb.KpmSubscription(node_id="test", reporting_period_ms=period_ms, per_ue=True)
        reports = call(request, timeout=60)
        reports.initial_metadata()  # the subscription is in place
        yield next_report
