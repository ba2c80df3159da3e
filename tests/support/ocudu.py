"""A real OCUDU DU on loopback. `TANDEM_TEST_OCUDU` names its `odu` program."""

import asyncio
import json
import os
import socket
from contextlib import aclosing
from statistics import fmean

import aiohttp
import yaml

from support.services import Process, eventually, free_ports
from support.ws_stand_in import CAPTURES

PROGRAM = os.environ.get("TANDEM_TEST_OCUDU")
# Above 1, every slot is this many times longer, for a host that cannot hold real time.
TIME_SCALING = int(os.environ.get("TANDEM_TEST_TIME_SCALING", "1"))


def has_sctp():
    try:
        socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_SCTP).close()
    except OSError:
        return False
    return True


async def _reports(url):
    """Yield each report's downlink Mbit/s by UE."""
    async with aiohttp.ClientSession() as client, client.ws_connect(url) as connection:
        await connection.send_json({"cmd": "metrics_subscribe"})
        while True:
            for cell in json.loads(await connection.receive_str(timeout=30)).get("cells", ()):
                yield {ue["rnti"]: ue["dl_brate"] / 1e6 for ue in cell.get("ue_list", ())}


class Du(Process):
    """du.yml's DU on free ports, which runs while it is entered, and can be entered again.

    Attributes:
        flags: Those that connect Tandem to it.
    """

    def __init__(self, folder, protocol, period_ms=100, **log):
        self.port = free_ports(4)
        own = {
            "remote_control": {"port": self.port},
            "f1u": {"bind_port": self.port + 1, "peer_port": self.port + 2},
            "metrics": {"periodicity": {"du_report_period": period_ms}},
            "ru_dummy": {"time_scaling": TIME_SCALING},
            "log": {"filename": str(folder / "du.log"), **log},
        }
        settings = yaml.safe_load((CAPTURES / "du.yml").read_text())
        if protocol == "sctp":
            settings |= yaml.safe_load((CAPTURES / "e2.yml").read_text())
            own["e2"] = {"port": self.port + 3}
        self.config = folder / f"du-{self.port}.yml"
        merged = {name: section | own.get(name, {}) for name, section in settings.items()}
        self.config.write_text(yaml.safe_dump(merged))
        self.url = f"{protocol}://127.0.0.1:{self.port + 3 * (protocol == 'sctp')}"
        self.flags = "--gnb", self.url, "--gnb-config", self.config
        super().__init__([PROGRAM, "-c", self.config], folder / "du.out")

    def __enter__(self):
        def listens():
            assert self.process.poll() is None, self.log.read_text()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        self.start()
        eventually(listens)
        return self

    def __exit__(self, *_):
        is_alive = self.process.poll() is None
        self.kill()
        assert is_alive, f"the DU died: {self.log.read_text()}"

    def watch(self, is_enough):
        """Return the DU's own reports from now on, once `is_enough` is true of them."""

        async def collect():
            reports = []
            async with aclosing(_reports(f"ws://127.0.0.1:{self.port}")) as stream:
                while not (reports and is_enough(reports)):
                    reports.append(await anext(stream))
            return reports

        return asyncio.run(collect())

    def dl_mbps(self, num_reports=10):
        return fmean(sum(r.values()) for r in self.watch(lambda seen: len(seen) == num_reports))
