"""A real OCUDU DU on loopback. `TANDEM_TEST_OCUDU` names its `odu` program."""

import asyncio
import json
import os
import socket
from statistics import fmean

import aiohttp
import pytest
import yaml

from support.services import Process, eventually, free_ports
from support.ws_stand_in import CAPTURES


def has_sctp():
    try:
        socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_SCTP).close()
    except OSError:
        return False
    return True


async def _rates(url, num_reports):
    async with aiohttp.ClientSession() as client, client.ws_connect(url) as connection:
        await connection.send_json({"cmd": "metrics_subscribe"})
        rates = []
        while len(rates) < num_reports:
            for cell in json.loads(await connection.receive_str(timeout=30)).get("cells", ()):
                rates.append(sum(ue["dl_brate"] for ue in cell.get("ue_list", ())) / 1e6)
        return rates


class Du(Process):
    """du.yml's DU on free ports, which runs while it is entered, and can be entered again."""

    def __init__(self, folder, e2_port=None):
        if not (program := os.environ.get("TANDEM_TEST_OCUDU")):
            pytest.skip("TANDEM_TEST_OCUDU does not name OCUDU's odu")  # even in CI
        if e2_port and not has_sctp():
            pytest.skip("this kernel has no SCTP")
        self.port = free_ports(3)
        own = {
            "remote_control": {"port": self.port},
            "f1u": {"bind_port": self.port + 1, "peer_port": self.port + 2},
            "log": {"filename": str(folder / "du.log")},
        } | ({"e2": {"port": e2_port}} if e2_port else {})
        (folder / "ports.yml").write_text(yaml.safe_dump(own))
        files = CAPTURES / "du.yml", *[CAPTURES / "e2.yml"] * bool(e2_port), folder / "ports.yml"
        super().__init__([program, *(f"--config={file}" for file in files)], folder / "du.out")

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

    def dl_mbps(self):
        """Return the cell's downlink over the next second, as the DU itself reports it."""
        return fmean(asyncio.run(_rates(f"ws://127.0.0.1:{self.port}", 10)))
