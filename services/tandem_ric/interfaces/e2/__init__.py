"""E2AP's setup, subscription, indication and control procedures, over one gRPC stream.

This is not ASN.1 over SCTP. The messages are defined in proto/tandem_ric/interfaces/e2/e2.proto,
from which `e2_pb2` is generated. `setup` and `codec` convert them to and from the core's types,
`channel` has the gRPC settings, and `node` is the node's side. The RIC's side is
`xapp.southbound.grpc_e2`; a driver for another protocol goes beside that, and not here.

A new measurement or control needs a field in `core.messages`, in e2.proto and in `codec`, and an
entry in docs/e2.md. Existing field numbers never change.
"""
