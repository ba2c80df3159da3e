"""Dashboards and alerts, against a real Prometheus that scrapes a real loop."""

import json
import math
import re
import subprocess
from pathlib import Path

import httpx
import pytest

from support.needs import program
from support.services import Process, Site, eventually, free_ports

ROOT = Path(__file__).parents[2]
PROMETHEUS = ROOT / "deploy/prometheus"
DASHBOARDS = [json.loads(p.read_text()) for p in sorted(ROOT.glob("deploy/grafana/dashboards/*"))]
QUERIES = [t["expr"] for board in DASHBOARDS for p in board["panels"] for t in p["targets"]]
ODD_NAME = 'say "hi" \\ =1+1'
# Every kind of SLA that a panel draws.
SCENARIO = f"""
load = 1.0
[[slices]]
name = '{ODD_NAME}'
sst = 1
application = "download"
ues = 3
slas = [{{ min_rate_kbps = 500 }}, {{ min_rate_kbps = 50, direction = "uplink" }}]
[[slices]]
name = "urllc"
sst = 2
application = "urllc"
ues = 2
slas = [{{ max_delay_ms = 20 }}]
"""
# Some panels draw trials, and others a learner's beliefs. This one has both, and soon.
LEARNER = """
from tandem_ric.core.signals.conservative import Conservative
from tandem_ric.core.signals.olas import Olas
from tandem_ric.core.signals.switchback import Design

class Both(Conservative):
    def __init__(self, space, rng):
        super().__init__(space, rng, Design(1, period_rounds=2, washout_rounds=0))
        self.olas = Olas(space)

    def learn(self, report):
        super().learn(report)
        self.olas.learn(report)

    def beliefs(self):
        return self.olas.beliefs()
"""


def promtool(*arguments, text=None):
    done = subprocess.run(
        [program("promtool"), *arguments], input=text, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("monitoring")) as site:
        yield site


@pytest.fixture(scope="module")
def loop(site):
    (scenario := site.folder / "watched.toml").write_text(SCENARIO)
    xapp = site.xapp()
    emulator = site.emulator(xapp, scenario, "--speed", 5)
    (site.folder / "both.py").write_text(LEARNER)
    rapp = site.rapp(xapp, "--signals", "both:Both", PYTHONPATH=str(site.folder))
    services = {"rapp": rapp, "xapp": xapp, "emulator": emulator}
    services["gateway"] = site.gateway(f"http://127.0.0.1:{free_ports()}", xapp.url)
    return {name: service.start() for name, service in services.items()}


@pytest.fixture(scope="module")
def prometheus(site, loop):
    """Calls the API of a Prometheus on the shipped configuration, with other ports and pace."""
    config = (PROMETHEUS / "prometheus.yml").read_text()
    ports = {name: service.http.base_url.port for name, service in loop.items()}
    config = re.sub(r'"(\w+):\d+"', lambda found: f'"127.0.0.1:{ports[found[1]]}"', config)
    config = re.sub(r"_interval: \w+", "_interval: 500ms", config)
    (site.folder / "prometheus.yml").write_text(config)
    (site.folder / "rules.yml").symlink_to(PROMETHEUS / "rules.yml")
    address = f"127.0.0.1:{free_ports()}"
    flags = {
        "config.file": site.folder / "prometheus.yml",
        "storage.tsdb.path": site.folder / "tsdb",
        "web.listen-address": address,
    }
    arguments = [program("prometheus"), *(f"--{flag}={value}" for flag, value in flags.items())]
    site.own(Process(arguments, site.folder / "prometheus.log")).start()
    with httpx.Client(base_url=f"http://{address}", trust_env=False, timeout=30) as http:

        def call(path, **query):
            reply = http.get(f"/api/v1/{path}", params=query)
            assert reply.is_success, (query, reply.text)
            return reply.json()["data"]

        eventually(lambda: http.get("/-/ready").is_success)
        eventually(lambda: call("query", query="tandem_sla_windows_total > 0")["result"])
        eventually(lambda: call("query", query="tandem_signal_gain")["result"])
        eventually(lambda: len(call("query", query="up == 1")["result"]) == len(loop))
        yield call


def variables(prometheus):
    """Fill in the dashboards' variables as Grafana does, each with its first value."""
    chosen = {"$__rate_interval": "1m"}
    for variable in (
        v for board in DASHBOARDS for v in board.get("templating", {}).get("list", [])
    ):
        series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        values = prometheus(f"label/{label}/values", **{"match[]": filled(series, chosen)})
        chosen[f"${variable['name']}"] = values[0]
    return chosen


def filled(query, chosen):
    return re.sub(r"\$\w+", lambda found: chosen[found[0]], query)


def test_the_configuration_and_the_rules_unit_tests_pass():
    promtool("check", "config", PROMETHEUS / "prometheus.yml")
    promtool("test", "rules", PROMETHEUS / "rules_test.yml")


def test_every_dashboard_query_returns_numbers(prometheus):
    chosen = variables(prometheus)
    assert len(DASHBOARDS) == 3
    for query in QUERIES:

        def has_numbers(query=query):
            found = prometheus("query", query=filled(query, chosen))["result"]
            return found and all(math.isfinite(float(series["value"][1])) for series in found)

        try:
            eventually(has_numbers)
        except AssertionError:
            pytest.fail(f"no data for {query}")


def test_every_metric_in_a_query_or_an_alert_is_scraped(prometheus):
    """A query that falls back on zero, or an alert, would hide a misspelt name."""
    alerts = [rule["query"] for group in prometheus("rules")["groups"] for rule in group["rules"]]
    named = set(re.findall(r"tandem_\w+", " ".join(QUERIES + alerts)))

    assert alerts
    assert named - set(prometheus("label/__name__/values")) == set()


def test_a_healthy_loop_has_its_sdl_up_in_every_service(prometheus):
    eventually(lambda: not prometheus("query", query="tandem_sdl_up == 0")["result"])


def test_a_slices_name_reaches_prometheus_unchanged(prometheus):
    assert prometheus("label/slice/values") == [ODD_NAME, "urllc"]


@pytest.mark.usefixtures("prometheus")
@pytest.mark.parametrize("service", ["rapp", "xapp", "emulator", "gateway"])
def test_metrics_are_conventional_documented_and_not_per_ue(loop, service):
    text = loop[service].http.get("/metrics").text
    reference = (ROOT / "docs/metrics.md").read_text()

    promtool("check", "metrics", text=text)
    assert not re.search(r"[{,]ue(_id)?=", text)
    assert [n for n in re.findall(r"# TYPE (tandem_\w+)", text) if f"`{n}`" not in reference] == []


@pytest.mark.usefixtures("prometheus")
def test_a_departed_nodes_series_leave_the_xapp(loop):
    """This ends the loop, so it comes last."""
    assert 'cell="1"' in loop["xapp"].http.get("/metrics").text

    loop["emulator"].terminate()

    eventually(lambda: 'node="watched"' not in loop["xapp"].http.get("/metrics").text)
