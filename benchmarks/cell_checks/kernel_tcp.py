"""One download by Linux's CUBIC through a bottleneck, in network namespaces of its own.

    server ── router ── client

The router's link to the client is a token bucket with a FIFO queue. Acknowledgements pass through
a TUN device, where this program holds them for the round-trip time, so netem is not needed.
"""

import fcntl
import json
import os
import queue
import socket
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from statistics import fmean
from typing import NamedTuple

# From linux/if_tun.h, and the offset of tcpi_rtt in linux/tcp.h's struct tcp_info.
_TUNSETIFF, _IFF_TUN, _IFF_NO_PI = 0x400454CA, 0x0001, 0x1000
_RTT_OFFSET = 68
# The queue counts Ethernet's header, which a radio bearer does not carry.
_FRAME_OVER_PACKET = 1514 / 1500
_SAMPLE_S = 0.05
_SERVER = "10.0.1.2", 5001


class Bottleneck(NamedTuple):
    """A link's rate at the IP layer, its queue, and the round-trip time when that is empty."""

    mbps: float
    buffer_kbytes: float
    rtt_ms: float


class Outcome(NamedTuple):
    """A download's mean payload rate, and its packets' mean wait in the queue."""

    goodput_mbps: float
    queueing_ms: float


def _run(*commands: str) -> None:
    for command in commands:
        subprocess.run(command.split(), check=True, close_fds=False)


@contextmanager
def _inside(namespace: int) -> Iterator[None]:
    router = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
    os.setns(namespace)
    yield
    os.setns(router)


def _host(name: str, subnet: str) -> socket.socket:
    """Make a namespace that is linked to the router, and return a TCP socket in it."""
    router = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
    os.set_inheritable(router, True)
    with _inside(router):
        os.unshare(os.CLONE_NEWNET)
        _run(
            f"ip link add eth0 type veth peer name {name} netns /proc/self/fd/{router}",
            "ip link set eth0 gso_max_segs 1 up",  # so that the queue sees single packets
            f"ip address add {subnet}.2/24 dev eth0",
            f"ip route add default via {subnet}.1",
        )
        end = socket.socket()
    _run(f"ip link set {name} up", f"ip address add {subnet}.1/24 dev {name}")
    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, b"cubic")
    return end


def _delay_acknowledgements(delay_s: float) -> None:
    tun = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(tun, _TUNSETIFF, struct.pack("16sH", b"delay", _IFF_TUN | _IFF_NO_PI))
    _run(
        "ip link set delay up",
        "ip rule add iif client table 1",
        "ip route add default dev delay table 1",
        "sysctl -q net.ipv4.ip_forward=1",
        "sysctl -q net.ipv4.conf.all.rp_filter=0 net.ipv4.conf.delay.rp_filter=0",
    )
    held: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

    def take() -> None:
        while packet := os.read(tun, 2048):
            held.put((time.monotonic() + delay_s, packet))

    def release() -> None:
        while True:
            due_s, packet = held.get()
            time.sleep(max(due_s - time.monotonic(), 0))
            os.write(tun, packet)

    for work in (take, release):
        threading.Thread(target=work, daemon=True).start()


def _download(link: Bottleneck, seconds: float, kbytes: float) -> Outcome:
    listener, client = _host("server", "10.0.1"), _host("client", "10.0.2")
    _delay_acknowledgements(link.rtt_ms / 1000)
    rate, limit = (
        round(_FRAME_OVER_PACKET * x) for x in (1e6 * link.mbps, 1e3 * link.buffer_kbytes)
    )
    _run(f"tc qdisc add dev client root tbf rate {rate}bit burst 6000 limit {limit}")
    listener.bind(_SERVER)
    listener.listen()
    client.connect(_SERVER)
    server, _ = listener.accept()

    def serve() -> None:
        server.recv(1)
        with suppress(OSError):
            while True:
                server.sendall(bytes(2**16))

    threading.Thread(target=serve, daemon=True).start()
    started_s, received, rtts_ms = time.monotonic(), 0, list[float]()
    client.send(b"?")
    while (elapsed_s := time.monotonic() - started_s) < seconds and received < 1000 * kbytes:
        received += len(client.recv(2**20))
        if elapsed_s > _SAMPLE_S * len(rtts_ms):
            info = server.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _RTT_OFFSET + 4)
            rtts_ms.append(struct.unpack_from("I", info, _RTT_OFFSET)[0] / 1000)
    return Outcome(8e-6 * received / elapsed_s, fmean(rtts_ms) - link.rtt_ms)


def download(link: Bottleneck, seconds: float, kbytes: float) -> Outcome:
    """Download for `seconds`, or until `kbytes` have come. It needs iproute2, and no privilege."""
    command = "unshare", "--user", "--map-root-user", "--net", sys.executable, __file__
    done = subprocess.run(
        [*command, json.dumps((link, seconds, kbytes))], stdout=subprocess.PIPE, check=True
    )
    return Outcome(*json.loads(done.stdout))


if __name__ == "__main__":
    given, seconds, kbytes = json.loads(sys.argv[1])
    print(json.dumps(_download(Bottleneck(*given), seconds, kbytes)))
