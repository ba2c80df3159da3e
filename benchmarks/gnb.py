"""Measures Tandem on a real OCUDU DU, whose program `TANDEM_TEST_OCUDU` names.

Rates are the DU's own, read by a second client of its WebSocket. `guarantee` needs test UEs with
backlogged data bearers, in slices 1-000001 and 2-000002 by turns, which stock OCUDU's lack.
"""

import argparse
import asyncio
import json
import signal
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import uvloop

import rig  # noqa: F401 (it puts the tests' helpers on the path)
from support.du_model import SIGNALLING, A
from support.gnbs import NODE_ID, on_slice
from support.ocudu import PROGRAM, Du
from support.policies import allocation, path, put, status, tail_sla
from support.rics import LocalRic
from support.services import Service, Site, command, eventually, free_ports
from tandem_ric.core.control.warm_up import warm_up, warm_up_ratios
from tandem_ric.core.signals.registry import LEARNERS
from tandem_ric.core.slicing.guard import guarded_duac
from tandem_ric.core.slicing.model import Model
from tandem_ric.interfaces.a1.types import ALLOCATION, TAIL_SLA
from tandem_ric.interfaces.ocudu.messages import Report
from tandem_ric.interfaces.ocudu.settings import GnbSettings
from tandem_ric.models import shipped_model
from tandem_ric.xapp.southbound.attach import attach, first_to_end
from tandem_ric.xapp.southbound.ocudu import e2
from tandem_ric.xapp.southbound.ocudu.driver import OcuduDriver
from tandem_ric.xapp.southbound.ocudu.link import GnbLink
from tandem_ric.xapp.southbound.ocudu.websocket import dial_gnb
from tandem_ric.xapp.state import ratio_commands
from tandem_ric.xapp.state.ue_slices import UeSlices

CAP = on_slice(allocation(maxPrbRatio=25), SIGNALLING)
CELL_MBPS, CAPPED_MBPS = 45.4, 11.9
SETTLE_S = 1


def settled_mbps(du):
    time.sleep(SETTLE_S)
    return du.dl_mbps(30)


def cap(site, protocol, _):
    """The downlink before a 25% cap, under it, after its deletion, and after `tandem up` exits."""
    port = free_ports(4)
    with Du(site.folder, protocol) as du:
        up = site.own(Service("up", port + 1, folder=site.folder, **site.settings))
        up.arguments = command("up", *du.flags, "--port", port)
        eventually(partial(up.start().wait().json, f"/v1/nodes/{NODE_ID}"))
        found = {"before_mbps": settled_mbps(du)}
        put(up, ALLOCATION, CAP)
        found |= {"capped_mbps": settled_mbps(du), "status": status(up, ALLOCATION)}
        up.http.delete(path(ALLOCATION))
        found["deleted_mbps"] = settled_mbps(du)
        put(up, ALLOCATION, CAP)
        found["capped_again_mbps"] = settled_mbps(du)
        up.process.send_signal(signal.SIGINT)
        up.process.wait()
        return found | {"after_exit_mbps": settled_mbps(du)}


def guarantee(site, protocol, count):
    """Two backlogged slices, of which one is guaranteed 70% of the cell, over windows of 1 s."""

    def by_window(count):
        reports = du.watch(lambda seen: len(seen) == 10 * count)
        by_ue = np.array([[report[rnti] for rnti in sorted(report)] for report in reports])
        return by_ue.reshape(count, 10, -1, 2).sum(axis=2).mean(axis=1).T

    du = Du(site.folder, protocol, f1ap_level="debug", all_level="error")
    xapp = site.xapp(*du.flags).start().wait()
    with du:
        eventually(lambda: (xapp.json(f"/v1/nodes/{NODE_ID}") or {}).get("ues") == [[2, 2, 0, 0]])
        with_no_policy = by_window(10)
        put(xapp, TAIL_SLA, on_slice(tail_sla(minRateKbps=700 * CELL_MBPS), A))
        time.sleep(SETTLE_S)
        own, other = by_window(count)
        explained = xapp.json(path(TAIL_SLA).replace("/A1-P/v2", "/v1"))
    return {
        "no_policy_mbps": with_no_policy.mean(axis=1).tolist(),
        "mbps": [own.mean(), other.mean()],
        "met_by_the_dus_reports": (own >= 0.7 * CELL_MBPS).mean(),
        "attained": explained["fulfilment"]["attained"],
        "status": explained["enforceStatus"],
    }


def restarts(site, protocol, count):
    """Seconds from both being up until the DU reports the capped rate, after each kind of restart.

    The xApp is stopped and killed by turns. A kill leaves the cap behind, so a policy with another
    cap is put as soon as it is up.
    """

    def seconds_until(mbps):
        began_s = time.monotonic()
        du.watch(lambda seen: abs(sum(seen[-1].values()) / mbps - 1) < 0.05)
        return time.monotonic() - began_s

    du, after_du, after_xapp = Du(site.folder, protocol), [], []
    xapp = site.xapp(*du.flags).start().wait()
    put(xapp, ALLOCATION, CAP)
    for _ in range(count):
        with du:  # which fails if the DU has died by the end
            after_du.append(seconds_until(CAPPED_MBPS))
    with du:
        for number in range(count):
            if is_killed := number % 2:
                put(xapp, ALLOCATION, on_slice(allocation(maxPrbRatio=50), SIGNALLING))
                seconds_until(2 * CAPPED_MBPS)
            xapp.kill() if is_killed else xapp.terminate()
            xapp.start().wait()
            if is_killed:
                put(xapp, ALLOCATION, CAP)
            after_xapp.append(seconds_until(CAPPED_MBPS))
    return {"slowest_after_du_s": max(after_du), "slowest_after_xapp_s": max(after_xapp)}


async def _decoding_s(gnb, count):
    """Return the times from a report's arrival until it is decoded, with nothing else done."""
    times_s, done = [], asyncio.Event()

    async def serve(connection):
        await connection.subscribe()
        while len(times_s) < count:
            if isinstance(report := await connection.receive(), Report) and report.ues:
                times_s.append(time.perf_counter() - report.arrived_at_s)
        done.set()

    if gnb.protocol == "ws":
        await first_to_end(dial_gnb(gnb.url, gnb.config, serve, lambda: True), done.wait())
        return times_s
    with e2.listen_sctp(gnb.host, gnb.port) as listener:
        await first_to_end(e2.accept_gnb(listener, gnb.config, serve), done.wait())
    return times_s


async def _deciding_s(gnb, count):
    """Return the times from a report's arrival until its command is sent, where it had one."""
    ric, times_s, done = LocalRic(slicer="duac"), [], asyncio.Event()
    ric.swap_model(Model.from_bytes(shipped_model()))
    ric.put(TAIL_SLA, on_slice(tail_sla(minRateKbps=30_000, windowMs=100), SIGNALLING))
    ric.put(ALLOCATION, on_slice(allocation(minPrbRatio=10), A))
    ratio_commands._REPEAT_S = 0  # so that a report has a command even if no ratio changes

    async def answer(link, tick, control):
        was_waiting = link._commands.is_waiting
        decision_s = await GnbLink.answer(link, tick, control)
        if link._commands.is_waiting and not was_waiting:
            times_s.append(decision_s)
        if len(times_s) == count:
            done.set()
        return decision_s

    async def timed(link):
        link.answer = partial(answer, link)
        return await attach(ric, link)

    await first_to_end(OcuduDriver(gnb, UeSlices(gnb.config), bool).serve(timed), done.wait())
    return times_s


def speed(site, protocol, count):
    """Milliseconds from a report to its control, at a 10 ms period under DUAC."""
    warm_up(guarded_duac(Model.from_bytes(shipped_model())), LEARNERS["off"])
    warm_up_ratios()
    with Du(site.folder, protocol, period_ms=10) as du:
        gnb = GnbSettings.read(du.url, [du.config], False, None, None)
        decoding_s, deciding_s = (uvloop.run(f(gnb, count)) for f in (_decoding_s, _deciding_s))
    return {
        "decoding_median_ms": 1000 * statistics.median(decoding_s),
        "median_ms": 1000 * statistics.median(deciding_s),
        "p99_ms": 1000 * np.quantile(deciding_s, 0.99),
    }


COUNTS = {cap: None, guarantee: 120, restarts: 20, speed: 1000}


def main():
    measures = {measure.__name__: measure for measure in COUNTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("protocol", choices=["ws", "sctp"])
    parser.add_argument("--count", type=int, help="of windows, restarts or reports")
    options = parser.parse_args()
    if not PROGRAM:
        parser.error("set TANDEM_TEST_OCUDU to OCUDU's odu")
    measure = measures[options.measure]
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder)) as site:
        print(json.dumps(measure(site, options.protocol, options.count or COUNTS[measure])))


if __name__ == "__main__":
    main()
