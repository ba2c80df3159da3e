"""Python runs this at start-up in each process that has this folder on its PYTHONPATH."""

import socket


def local_name(port):
    """Return the abstract Unix address that stands for this SCTP port."""
    return f"\0tandem-sctp-{port}"


class LocalSctpSocket(socket.socket):
    """A Unix socket that keeps message boundaries, as SCTP does, and binds as it would."""

    def __init__(self, *_):
        super().__init__(socket.AF_UNIX, socket.SOCK_SEQPACKET)

    def setsockopt(self, *_):
        pass

    def bind(self, address):
        super().bind(local_name(address[1]))


def _new(cls, family=-1, type=-1, proto=-1, *_, **__):
    is_sctp = proto == socket.IPPROTO_SCTP
    return socket.SocketType.__new__(LocalSctpSocket if is_sctp else cls)


if __name__ == "sitecustomize":
    socket.socket.__new__ = staticmethod(_new)
