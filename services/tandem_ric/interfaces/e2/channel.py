"""gRPC names and settings that both ends of E2 must agree on."""

import grpc

from tandem_ric.interfaces.e2 import e2_pb2 as pb
from tandem_ric.interfaces.e2.codec import MAX_MESSAGE_BYTES
from tandem_ric.interfaces.security import Security

SERVICE = pb.DESCRIPTOR.services_by_name["E2"].full_name

# Keepalive pings detect a peer that froze or vanished without closing its socket. The times are
# chosen: detection takes about 6 s, and a pause of a few of the longest ticks is tolerated.
_BOTH_ENDS = (
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.keepalive_time_ms", 2000),
    ("grpc.keepalive_timeout_ms", 4000),
    ("grpc.http2.ping_timeout_ms", 4000),
    ("grpc.http2.max_pings_without_data", 0),
)
SERVER_OPTIONS = (
    *_BOTH_ENDS,
    # By default a server ends connections that ping more often than every five minutes.
    ("grpc.http2.min_ping_interval_without_data_ms", 1000),
    # By default a second server may bind the same port, and would get half of the nodes.
    ("grpc.so_reuseport", 0),
)
_CLIENT_OPTIONS = (
    *_BOTH_ENDS,
    ("grpc.enable_http_proxy", 0),
    # Shared subchannels would carry their back-off, up to two minutes, into each new attempt.
    ("grpc.use_local_subchannel_pool", 1),
)


def dial(address: str, security: Security) -> grpc.Channel:
    """Return a gRPC channel to `address`, over TLS if that is configured."""
    if not security.uses_tls:
        return grpc.insecure_channel(address, _CLIENT_OPTIONS)
    files = security.tls_ca, security.tls_key, security.tls_cert
    credentials = grpc.ssl_channel_credentials(*(f.read_bytes() if f else None for f in files))
    return grpc.secure_channel(address, credentials, _CLIENT_OPTIONS)


def server_credentials(security: Security) -> grpc.ServerCredentials | None:
    if not (security.tls_cert and security.tls_key):
        return None
    client_ca = security.client_ca.read_bytes() if security.client_ca else None
    identity = security.tls_key.read_bytes(), security.tls_cert.read_bytes()
    return grpc.ssl_server_credentials([identity], client_ca, require_client_auth=bool(client_ca))
