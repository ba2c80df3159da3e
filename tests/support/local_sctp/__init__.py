"""Local sockets in place of SCTP, which the kernels of containers and CI often lack.

A process started with `ENVIRONMENT`, and its children, get one whenever they ask for SCTP.
"""

import os
from pathlib import Path

from support.local_sctp.sitecustomize import LocalSctpSocket, local_name

_paths = [str(Path(__file__).parent), os.environ.get("PYTHONPATH")]
ENVIRONMENT = {"PYTHONPATH": os.pathsep.join(filter(None, _paths))}


def listen(port):
    """Do in this process what `listen_sctp` does in one that has `ENVIRONMENT`."""
    listener = LocalSctpSocket()
    listener.bind(("127.0.0.1", port))
    listener.listen(64)
    return listener


def dial(port):
    peer = LocalSctpSocket()
    try:
        peer.connect(local_name(port))
    except OSError:
        peer.close()
        raise
    return peer
