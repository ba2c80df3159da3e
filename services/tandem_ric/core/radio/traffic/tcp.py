"""One downlink TCP connection per UE: CUBIC (RFC 9438) as Linux has it, as a fluid.

The sender is clocked by acknowledgements. With a window W, a path of round-trip time R and a link
that serves it at the rate r, r·R is on the path and the rest of W waits in the UE's queue. So each
tick has two steps: `demand` says what the window could move, and once the scheduler has granted a
rate, `advance` says what entered the queue. Amounts include headers, unless they are a payload.
"""

import numpy as np

from tandem_ric.core.arrays import Floats, Record, Records, kernel
from tandem_ric.core.radio.link import PACKET_KBIT
from tandem_ric.core.radio.queues import AIR_DELAY_S

# A packet of 1,500 bytes has 52 of IPv4 and TCP headers, with timestamps.
PAYLOAD_SHARE = 1448 / 1500
# The uplink rate over the downlink's: 52 bytes acknowledge every second packet (RFC 5681, 4.2).
ACK_SHARE = 52 / 3000
# The round trip from the gNB to the server. Chosen, to make 40 ms with the air in both directions.
CORE_RTT_S = 0.032
# RFC 9438's β, its C in packets/s³, and its α in packets per round trip.
_BETA, _C = 0.7, 0.4
_RENO_ALPHA = 3 * (1 - _BETA) / (1 + _BETA)
# Linux's defaults: the initial and the least window, the largest send buffer, the least
# retransmission timeout, and the least growth in a round trip before the first loss.
_INITIAL_KBIT, _LEAST_KBIT, _MOST_KBIT = 10 * PACKET_KBIT, 2 * PACKET_KBIT, 8 * 4194.304
_RTO_S = 0.2
_GROWTH_BEFORE_LOSS = 0.05
# HyStart ends slow start once a queue builds, from a window of 16 packets. The sender sees that
# late, by when the window is this many times the path's. Fitted to Linux, at 3 to 60 Mbit/s.
_HYSTART_KBIT, _HYSTART_OVERSHOOT = 16 * PACKET_KBIT, 3.0
# Numerical tolerance.
_ROUNDING_KBIT = 1e-6

CONNECTION = np.dtype(
    [
        ("window_kbit", float),  # cwnd; 0 before the first transfer
        ("threshold_kbit", float),  # ssthresh
        ("max_kbit", float),  # W_max, or 0 before the first loss
        ("origin_kbit", float),  # where the cubic function is flat
        ("time_s", float),  # since it was flat: t − K
        ("reno_kbit", float),  # W_est
        ("uplink_s", float),  # the acknowledgements' last delay in excess of the air's
        ("wait_s", float),  # until the response to a request begins
        ("left_kbit", float),  # of the transfer, whether it is queued or not yet sent
        ("ready_kbit", float),  # what is queued, or the server could hand over in this tick
        ("demand_kbit", float),  # the part of that which the window could move
        ("served_kbit", float),  # in the last tick
    ]
)


@kernel
def _rtt_s(tcp: Record) -> float:
    """Return the round-trip time with an empty downlink queue."""
    return float(CORE_RTT_S + 2 * AIR_DELAY_S + tcp.uplink_s)


@kernel
def _start_epoch(tcp: Record) -> None:
    """Begin congestion avoidance from the present window: RFC 9438, 4.2."""
    tcp.threshold_kbit = tcp.reno_kbit = tcp.window_kbit
    tcp.origin_kbit = max(tcp.max_kbit, tcp.window_kbit)
    tcp.time_s = -np.cbrt((tcp.origin_kbit - tcp.window_kbit) / (_C * PACKET_KBIT))


@kernel
def _on_loss(tcp: Record) -> None:
    """Multiplicative decrease, with fast convergence: RFC 9438, 4.6 and 4.7."""
    is_shrinking = tcp.window_kbit < tcp.max_kbit
    tcp.max_kbit = tcp.window_kbit * ((1 + _BETA) / 2 if is_shrinking else 1)
    tcp.window_kbit = max(_BETA * tcp.window_kbit, _LEAST_KBIT)
    _start_epoch(tcp)


@kernel
def _grow(tcp: Record, acked_kbit: float, path_kbit: float, tick_s: float) -> None:
    """Open the window. `path_kbit` is r·R if the link was the limit, and else infinite."""
    window = tcp.window_kbit
    if window < tcp.threshold_kbit:
        end_kbit = min(tcp.threshold_kbit, max(_HYSTART_OVERSHOOT * path_kbit, _HYSTART_KBIT))
        tcp.window_kbit = max(min(window + acked_kbit, end_kbit), window)
        if tcp.window_kbit >= end_kbit:
            _start_epoch(tcp)
        return
    tcp.time_s += tick_s
    tcp.reno_kbit += _RENO_ALPHA * PACKET_KBIT * acked_kbit / window
    target = max(tcp.origin_kbit + _C * PACKET_KBIT * tcp.time_s**3, tcp.reno_kbit)
    least = _GROWTH_BEFORE_LOSS * acked_kbit if tcp.max_kbit == 0 else 0.0
    tcp.window_kbit = min(window + min(max(target - window, least), acked_kbit / 2), _MOST_KBIT)


@kernel
def _set_demand(tcp: Record, queue_kbit: float, max_kbps: float, tick_s: float) -> None:
    """Work out what a link of unlimited rate would serve in a tick."""
    if tcp.window_kbit == 0:
        tcp.window_kbit, tcp.threshold_kbit = _INITIAL_KBIT, _MOST_KBIT
    sending_s = max(tick_s - tcp.wait_s, 0.0)
    tcp.wait_s = max(tcp.wait_s - tick_s, 0.0)
    paced_kbit = max_kbps * sending_s if sending_s > 0 else 0.0
    tcp.ready_kbit = max(min(queue_kbit + paced_kbit, tcp.left_kbit), queue_kbit)
    # Slow start doubles the window in each round trip, until it reaches the threshold.
    trips, window = sending_s / _rtt_s(tcp), tcp.window_kbit
    doublings = min(trips, max(np.log2(tcp.threshold_kbit / window), 0.0))
    by_window = window * (2**doublings * (1 + trips - doublings) - 1)
    # Within one round trip, the queue goes at once and only the rest of the window is clocked.
    with_queue = queue_kbit + max(window - queue_kbit, 0.0) * min(trips, 1.0)
    tcp.demand_kbit = min(max(by_window, with_queue), tcp.ready_kbit)


@kernel
def demand(
    connections: Records,
    payload_kbit: Floats,
    max_kbps: Floats,
    queue_kbit: Floats,
    offered_kbps: Floats,
    tick_s: float,
) -> None:
    """Add to `offered_kbps` (2, U) what the connections would send if the link served it all.

    Args:
        payload_kbit: What each UE's transfer still lacks, shape (U,). If it grows, that is a new
            request, whose response begins a round trip later.
        max_kbps: The payload rate at which each server paces, shape (U,).
        queue_kbit: Shape (2, U).
    """
    for ue, tcp in enumerate(connections):
        left_kbit = payload_kbit[ue] / PAYLOAD_SHARE
        if left_kbit > tcp.left_kbit + _ROUNDING_KBIT:
            tcp.wait_s = _rtt_s(tcp)
        tcp.left_kbit, tcp.demand_kbit = left_kbit, 0.0
        if left_kbit > 0:
            _set_demand(tcp, queue_kbit[0, ue], max_kbps[ue] / PAYLOAD_SHARE, tick_s)
            offered_kbps[0, ue] += (tcp.demand_kbit - queue_kbit[0, ue]) / tick_s
        offered_kbps[1, ue] += ACK_SHARE * tcp.served_kbit / tick_s


@kernel
def advance(
    connections: Records,
    granted_kbps: Floats,
    queue_kbit: Floats,
    limit_kbit: float,
    offered_kbps: Floats,
    tick_s: float,
) -> Floats:
    """Replace the downlink of `offered_kbps` (2, U) by what the granted rates let connections send.

    Args:
        queue_kbit: At the start of the tick, shape (2, U). What exceeds `limit_kbit` is lost.

    Returns:
        The payload that each UE received, shape (U,).
    """
    received_kbit = np.zeros(len(connections))
    for ue, tcp in enumerate(connections):
        tcp.served_kbit = served = min(granted_kbps[0, ue] * tick_s, tcp.demand_kbit)
        if tcp.left_kbit == 0:
            if tcp.window_kbit > _INITIAL_KBIT:  # slow start after idle: RFC 2861
                tcp.threshold_kbit = max(tcp.threshold_kbit, 0.75 * tcp.window_kbit)
                tcp.window_kbit = max(tcp.window_kbit * 0.5 ** (tick_s / _RTO_S), _INITIAL_KBIT)
            continue
        received_kbit[ue] = PAYLOAD_SHARE * min(served, tcp.left_kbit)
        tcp.left_kbit = max(tcp.left_kbit - served, 0.0)
        path_kbit, unserved_kbit = served * _rtt_s(tcp) / tick_s, tcp.ready_kbit - served
        is_link_limited = served < tcp.demand_kbit - _ROUNDING_KBIT
        # Linux opens only a window that is in use.
        if tcp.window_kbit < 2 * (path_kbit + unserved_kbit):
            _grow(tcp, served, path_kbit if is_link_limited else np.inf, tick_s)
        queued_kbit = min(max(tcp.window_kbit - path_kbit, 0.0), unserved_kbit) * is_link_limited
        offered_kbps[0, ue] = max(served + queued_kbit - queue_kbit[0, ue], 0.0) / tick_s
        if queued_kbit > limit_kbit:
            _on_loss(tcp)
    return received_kbit


@kernel
def on_uplink(connections: Records, delay_ms: Floats) -> None:
    """Take the delays (2, U) of a tick, since the uplink's lengthens the round trip."""
    for ue, tcp in enumerate(connections):
        tcp.uplink_s = 0.0 if np.isnan(delay_ms[1, ue]) else delay_ms[1, ue] / 1000 - AIR_DELAY_S
