"""A stand-in for OCUDU's remote-control WebSocket, built from its captured messages."""

import asyncio
import json
import threading
from pathlib import Path

from aiohttp import WSMsgType, web

CAPTURES = Path(__file__).parents[1] / "fixtures" / "ocudu"
REPORT, RLC_REPORT, *_, DU_REPORT = (CAPTURES / "ws-metrics.jsonl").read_text().splitlines()
# The MCS whose rate is each share of the top one's, in the table for 256-QAM.
_MCS = {1.0: 27, 0.26: 7}
_RATIOS = {"min_prb_policy_ratio": 0, "max_prb_policy_ratio": 100}


def metrics_messages(*models):
    """Return one period's messages, for a cell for each model."""
    report, messages = json.loads(REPORT), []
    (captured,), report["cells"] = report["cells"], []
    template = captured["ue_list"][1]
    for pci, model in enumerate(models, 1):
        metrics = captured["cell_metrics"] | {"error_indication_count": model.error_indications}
        report["cells"].append(cell := {"cell_metrics": metrics | {"pci": pci}, "ue_list": []})
        for index, ue in enumerate(model.ues(), 100 * (pci - 1)):
            rates = {"dl_brate": 1000 * ue.dl_kbps, "ul_brate": 1000 * ue.ul_kbps}
            blocks = {"dl_nof_ok": 25 * bool(ue.dl_kbps), "ul_nof_ok": 25 * bool(ue.ul_kbps)}
            mcs = dict.fromkeys(("dl_mcs", "ul_mcs"), _MCS[ue.efficiency])
            queue = {"dl_bs": template["dl_bs"] if ue.is_backlogged else 700}
            names = {"ue": index, "rnti": ue.rnti, "pci": pci}
            cell["ue_list"].append(template | names | rates | blocks | mcs | queue)
            if ue.has_bearer:
                rlc = json.loads(RLC_REPORT)
                rlc["rlc_metrics"]["ue_id"] = index
                messages.append(json.dumps(rlc))
    return [*messages, json.dumps(report, indent=2), DU_REPORT]


def answer(model, text):
    """Carry out a request as the DU does, and return its reply."""
    try:
        request = json.loads(text)
        reply = {"cmd": request["cmd"]}
    except (ValueError, KeyError) as error:
        return {"error": str(error)}
    assert request["cmd"] != "quit", "that would stop the DU"
    if request["cmd"] == "metrics_subscribe":
        return reply
    policies = request.get("policies")
    if not isinstance(policies, dict) or policies["resourceType"] != "PRB":
        return reply | {"error": "no such command, or its policies are malformed"}
    ratios = [policies.get(key, default) for key, default in _RATIOS.items()]
    members = policies["rRMPolicyMemberList"]
    numbers = *ratios, *(member.get("sd", 0) for member in members)
    if not all(type(n) is int for n in numbers) or not all(0 <= n <= 100 for n in ratios):
        return reply | {"error": "a value is no integer, or out of range"}
    for member in members if policies.keys() & _RATIOS else ():
        model.set_ratios(member["plmn"], member["sst"], member.get("sd"), *ratios)
    return reply


class WsStandIn:
    """Serves `model` on a loopback port while it is entered, which it can be again.

    Attributes:
        requests: The text of each one.
        error: If it is set, ratio commands are refused with it.
    """

    def __init__(self, model, port):
        self._model, self._port, self._sockets = model, port, set()
        self.requests, self.error = [], None

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._call(self._start())
        return self

    def __exit__(self, *_):
        self._call(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def send(self, data):
        """Send every client any bytes as one message."""
        for socket in list(self._sockets):
            asyncio.run_coroutine_threadsafe(socket.send_bytes(data), self._loop).exception(30)

    def _call(self, job):
        return asyncio.run_coroutine_threadsafe(job, self._loop).result(30)

    async def _start(self):
        app = web.Application()
        app.router.add_get("/", self._serve)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port).start()

    async def _stop(self):
        await self._runner.cleanup()

    async def _serve(self, request):
        socket, reporting = web.WebSocketResponse(compress=False), None
        await socket.prepare(request)
        self._sockets.add(socket)
        try:
            async for message in socket:
                assert message.type is WSMsgType.TEXT
                self.requests.append(message.data)
                is_subscription = "metrics_subscribe" in message.data
                if self.error and not is_subscription:
                    await socket.send_json({"cmd": "rrm_policy_ratio_set", "error": self.error})
                    continue
                await socket.send_json(answer(self._model, message.data))
                if is_subscription:
                    reporting = asyncio.create_task(self._report(socket))
        finally:
            self._sockets.discard(socket)
            if reporting:
                reporting.cancel()
        return socket

    async def _report(self, socket):
        while not socket.closed:
            for message in metrics_messages(self._model):
                await socket.send_str(message)
            await asyncio.sleep(self._model.period_s)
