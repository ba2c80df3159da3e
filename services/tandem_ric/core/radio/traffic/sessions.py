"""The closed-loop application on each UE: what it asks of the network, and what it gets."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from tandem_ric.core.arrays import Floats, Ints, Records, kernel
from tandem_ric.core.radio import qoe
from tandem_ric.core.radio.ladder import TOP_KBPS
from tandem_ric.core.radio.queues import Delivery
from tandem_ric.core.radio.regrouping import Regrouping
from tandem_ric.core.radio.traffic.call import SENDER, on_feedback, send
from tandem_ric.core.radio.traffic.call import start as start_call
from tandem_ric.core.radio.traffic.download import DOWNLOAD, is_given_up, speed_share
from tandem_ric.core.radio.traffic.download import start as start_download
from tandem_ric.core.radio.traffic.video import PLAYER, bit_rate_kbps, play, request, score
from tandem_ric.core.radio.traffic.video import start as start_video

# Numerical tolerance.
_ROUNDING_KBIT = 1e-6


class Source(IntEnum):
    """What makes an application's traffic. All but `REPLAY` are closed-loop."""

    REPLAY = 0
    PLAYER = 1
    DOWNLOAD = 2
    CALL = 3


class Offer(NamedTuple):
    """What applications hand to the network in a tick.

    Attributes:
        kbps: Datagrams, which are sent whatever becomes of them, shape (2, U).
        transfer_kbit: The payload that each UE's TCP download still lacks, shape (U,).
        max_kbps: The rate at which its server paces it, perhaps infinite, shape (U,).
    """

    kbps: Floats
    transfer_kbit: Floats
    max_kbps: Floats


@dataclass(frozen=True, slots=True)
class Playback:
    """What video players have done, summed over them. Waiting for the first frame is a stall."""

    watched_s: float
    stalled_s: float
    played_kbit: float
    starting_s: float  # the part of `stalled_s` that was before a first frame


class _State(NamedTuple):
    """Each UE's records. A UE uses those of its own `Source`."""

    ticks_left: Ints  # of its session as logged, in the last tick
    transfer_kbit: Floats
    players: Records
    downloads: Records
    senders: Records  # (2, U)


@kernel
def _offer(
    source: Ints,
    ticks_left: Ints,
    wanted_kbps: Floats,
    pace: Floats,
    kbps: Floats,
    tick_s: float,
    earlier_ticks_left: Ints,
    transfer_kbit: Floats,
    players: Records,
    downloads: Records,
    senders: Records,
) -> Floats:
    """Write the closed-loop UEs' `kbps` and `transfer_kbit`, and return `Offer.max_kbps`."""
    max_kbps = np.full(len(source), np.inf)
    for ue, kind in enumerate(source):
        if kind == Source.REPLAY.value:
            continue
        left_s, is_new = ticks_left[ue] * tick_s, ticks_left[ue] >= max(earlier_ticks_left[ue], 1)
        earlier_ticks_left[ue], kbps[0, ue], kbps[1, ue] = ticks_left[ue], 0.0, 0.0
        if kind == Source.DOWNLOAD.value:
            if is_new:  # it takes the place of one that is unfinished
                transfer_kbit[ue] = start_download(downloads[ue], wanted_kbps[0, ue], left_s)
            elif is_given_up(downloads[ue]):
                transfer_kbit[ue] = 0.0
            if pace[0, ue] < 1:
                max_kbps[ue] = pace[0, ue] * downloads[ue].logged_kbps
        elif kind == Source.PLAYER.value:
            if is_new or left_s == 0:
                transfer_kbit[ue] = 0.0
                start_video(players[ue])
            if left_s > 0 and transfer_kbit[ue] == 0:
                transfer_kbit[ue] = request(players[ue], left_s, pace[0, ue] * TOP_KBPS)
        elif left_s > 0:
            for d in range(2):
                if is_new:
                    start_call(senders[d, ue])
                kbps[d, ue] = send(senders[d, ue], pace[d, ue])
    return max_kbps


@kernel
def _receive(
    source: Ints,
    received_kbit: Floats,
    served_kbit: Floats,
    dropped_kbit: Floats,
    delay_ms: Floats,
    playback: Floats,
    tick_s: float,
    ticks_left: Ints,
    transfer_kbit: Floats,
    players: Records,
    downloads: Records,
    senders: Records,
) -> None:
    for ue, kind in enumerate(source):
        has_arrived = 0 < transfer_kbit[ue] <= received_kbit[ue] + _ROUNDING_KBIT
        transfer_kbit[ue] = 0.0 if has_arrived else max(transfer_kbit[ue] - received_kbit[ue], 0.0)
        if kind == Source.DOWNLOAD.value:
            downloads[ue].elapsed_s += tick_s
            downloads[ue].received_kbit += received_kbit[ue]
        elif kind == Source.PLAYER.value and ticks_left[ue] > 0:
            stalled_s = play(players[ue], has_arrived, tick_s)
            playback[0] += tick_s
            playback[1] += stalled_s
            playback[2] += (tick_s - stalled_s) * bit_rate_kbps(players[ue])
            playback[3] += stalled_s * (players[ue].played_s == 0)
        elif kind == Source.CALL.value and ticks_left[ue] > 0:
            for d in range(2):
                at = d, ue
                on_feedback(senders[at], served_kbit[at], dropped_kbit[at], delay_ms[at], tick_s)


@kernel
def _scores_and_speeds(
    source: Ints, ticks_left: Ints, transfer_kbit: Floats, players: Records, downloads: Records
) -> Floats:
    """Return players' scores and downloads' speed shares, shape (2, U); NaN for other UEs."""
    values = np.full((2, len(source)), np.nan)
    for ue, kind in enumerate(source):
        if kind == Source.PLAYER.value and ticks_left[ue] > 0:
            values[0, ue] = score(players[ue])
        # One that ends early is scored for its logged time, or speed would lower the mean score.
        elif kind == Source.DOWNLOAD.value and (ticks_left[ue] > 0 or transfer_kbit[ue] > 0):
            values[1, ue] = speed_share(downloads[ue])
    return values


@kernel
def _bit_rates_kbps(source: Ints, ticks_left: Ints, players: Records) -> Floats:
    """Return the bit rate that each UE's player last asked for, or NaN if it has no session."""
    kbps = np.full(len(source), np.nan)
    for ue, kind in enumerate(source):
        if kind == Source.PLAYER.value and ticks_left[ue] > 0:
            kbps[ue] = players[ue].requested_kbps
    return kbps


class Sessions:
    """The sessions of U UEs, each of which has a `Source`.

    In each tick, call `offer`, carry it, and call `receive`.
    """

    def __init__(self, source: Ints, tick_s: float) -> None:
        self._source, self._tick_s = source, tick_s
        dtypes = int, float, PLAYER, DOWNLOAD
        per_ue = (np.zeros(len(source), dtype) for dtype in dtypes)
        self._state = _State._make((*per_ue, np.zeros((2, len(source)), SENDER)))
        self._playback = np.zeros(4)

    @property
    def playback(self) -> Playback:
        return Playback(*self._playback.tolist())

    def regroup(self, change: Regrouping, source: Ints) -> None:
        """Follow UEs through a change, after which they have `source`."""
        self._source, self._state = source, _State._make(map(change.carry, self._state))

    def offer(self, ticks_left: Ints, wanted_kbps: Floats, pace: Floats, kbps: Floats) -> Offer:
        """Return what the UEs send.

        Args:
            ticks_left: In each UE's session, with this tick; 0 if it has none. A session is new
                whenever this has not fallen. Shape (U,).
            wanted_kbps: Shape (2, U). A new download's size is its rate for the whole session.
            pace: The share of its full rate that the signal allows each UE, shape (2, U).
            kbps: Replayed rates, shape (2, U). Those of closed-loop UEs are overwritten.
        """
        inputs = self._source, ticks_left, wanted_kbps, pace, kbps, self._tick_s
        return Offer(kbps, self._state.transfer_kbit, _offer(*inputs, *self._state))

    def receive(self, received_kbit: Floats, delivery: Delivery) -> None:
        """Take the TCP payload that each UE received (U,), and what became of all traffic."""
        inputs = self._source, received_kbit, *delivery, self._playback, self._tick_s
        _receive(*inputs, *self._state)

    def bit_rates_kbps(self) -> Floats:
        """Return the bit rate that each player last asked for, shape (U,); NaN for other UEs."""
        return _bit_rates_kbps(self._source, self._state.ticks_left, self._state.players)

    def scores(self) -> Floats:
        """Return the present score of each player and download, shape (U,); NaN for other UEs."""
        video, speed = _scores_and_speeds(self._source, *self._state[:-1])
        scores: Floats = np.fmax(video, qoe.download_mos(speed))
        return scores
