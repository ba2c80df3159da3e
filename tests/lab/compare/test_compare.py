"""`tandem compare`, from the command to the files."""

import csv
import json
import shlex
from html.parser import HTMLParser
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

from tandem_ric.cli.main import app
from tandem_ric.errors import InputError

SCRIPT, FORMULA = "<script>alert(1)</script>", "=1+1"
SCENARIO = f"""
load = 1.2
[[slices]]
name = "{SCRIPT}"
sst = 1
application = "download"
ues = 4
slas = [{{ min_rate_kbps = 8000, probability = 0.9 }}]
[[slices]]
name = "{FORMULA}"
sst = 2
application = "video"
ues = 4
"""
OWN_ORACLE = """
def lopsided(scheduler, budget_prbs, need_prbs, links):
    weight = 1e-6 ** (need_prbs.argsort().argsort() % 4)
    return links.members.fill(budget_prbs, need_prbs, weight)
"""


def tandem(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def table(folder, name):
    return pl.read_parquet(folder / "data" / f"{name}.parquet")


class Page(HTMLParser):
    """The tags, links and text of an HTML file."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.words = set(), [], []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.words.append(data)


@pytest.fixture(scope="module")
def scenario(tmp_path_factory):
    (path := tmp_path_factory.mktemp("compare") / "odd one.toml").write_text(SCENARIO)
    return path


@pytest.fixture(scope="module")
def out(scenario):
    folder = scenario.parent / "out"
    flags = "--signals off --slicer priority,even --ticks 200 --seeds 3 --sweep 0.2,4 --json"
    printed = tandem("compare", scenario, *flags.split(), "--out", folder)
    (scenario.parent / "printed.json").write_text(printed)
    return folder


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes longer than the runs."""
    monkeypatch.setattr("tandem_ric.lab.compare.report._body", lambda *_: ())


def test_the_report_is_one_file_in_which_names_stay_text(out):
    page = Page(out / "report.html")

    assert "script" not in page.tags
    assert {f"{SCRIPT}, downlink", f"{FORMULA}, downlink", "SLA capacity"} <= set(page.words)
    # Two of utility, two of SLAs, and each slice's rate and delay.
    assert len(page.links) == len(list(out.glob("figures/*.pdf"))) == 8
    assert all(link.startswith("data:image/svg+xml") for link in page.links)


def test_csv_disarms_formulas_and_parquet_keeps_names_exact(out):
    with (out / "data/slices.csv").open(newline="") as file:
        assert {row["slice"] for row in csv.DictReader(file)} == {SCRIPT, f"'{FORMULA}"}
    assert set(table(out, "slices")["slice"]) == {SCRIPT, FORMULA}


def test_controllers_get_the_same_traffic_and_seeds_do_not(out):
    runs = table(out, "slices").filter(slice=FORMULA, direction="downlink")
    wanted = runs.pivot("controller", index=["swept_load", "seed"], values="wanted_kbps")

    assert wanted["priority"].to_list() == wanted["even"].to_list()
    assert wanted["even"].n_unique() == 3 * 3


def test_each_run_has_the_load_that_it_is_labelled_with(out):
    runs = table(out, "runs")

    assert runs["dl_load"].to_list() == pytest.approx(runs["swept_load"].fill_null(1.2).to_list())


def test_the_first_seed_is_the_run_that_simulate_makes(out, scenario):
    flags = "--signals off --slicer priority --ticks 200 --json"
    alone = json.loads(tandem("simulate", scenario, *flags.split()))

    def first(name, **where):
        rows = table(out, name).filter(
            pl.col("swept_load").is_null(), controller="priority", seed=0
        )
        return rows.filter(True, **where).row(0, named=True)

    assert first("runs")["mean_utility"] == pytest.approx(alone["mean_utility"])
    assert first("slas")["attained"] == pytest.approx(alone["slices"][0]["attained"])
    video = first("slices", slice=FORMULA, direction="downlink")
    assert video["served_kbps"] == pytest.approx(alone["slices"][1]["dl_kbps"])
    assert video["delay_ms"] == pytest.approx(alone["slices"][1]["dl_delay_ms"])


def test_json_names_the_report_and_has_each_controllers_mean(out):
    printed = json.loads((out.parent / "printed.json").read_text())
    runs = table(out, "runs").filter(pl.col("swept_load").is_null(), controller="even")

    assert Path(printed["report"]) == out / "report.html"
    assert [row["controller"] for row in printed["controllers"]] == ["priority", "even"]
    assert printed["controllers"][1]["mean_utility"] == pytest.approx(runs["mean_utility"].mean())


@pytest.mark.usefixtures("no_figures")
def test_the_saved_command_repeats_the_data_beside_earlier_results(out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "results/compare-001").mkdir(parents=True)

    printed = tandem(*shlex.split(json.loads((out / "settings.json").read_text())["command"])[1:])

    assert "results/compare-002/report.html" in printed
    for name in ("runs", "slices", "slas", "rounds", "distributions"):
        assert_frame_equal(table(tmp_path / "results/compare-002", name), table(out, name))


@pytest.mark.usefixtures("no_figures")
def test_a_users_own_controller_is_compared(tmp_path, monkeypatch):
    (tmp_path / "own_oracle.py").write_text(OWN_ORACLE)
    monkeypatch.syspath_prepend(tmp_path)

    flags = "--oracle own_oracle:lopsided --oracle built-in --ticks 100 --seeds 2 --json"

    printed = json.loads(tandem("compare", *flags.split(), "--out", tmp_path / "out"))

    own, built_in = printed["controllers"]
    assert (own["controller"], built_in["controller"]) == ("lopsided", "built-in")
    assert own["gain"] != 0


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--signals olas,ofl", "unknown --signals 'ofl'"),
        ("--sweep 0.5,nan", "--sweep takes loads"),
        ("--sweep lots", "--sweep takes loads"),
        ("--ticks 9", "at least one round"),
        ("--seeds 10000", "fewer --seeds"),
    ],
)
def test_bad_input_is_named_before_anything_is_written(flags, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        tandem("compare", *flags.split(), "--out", tmp_path / "out")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "cause"), [(".", "is not empty"), ("notes", "not a folder")])
def test_nothing_is_overwritten(name, cause, tmp_path):
    (tmp_path / "notes").write_text("mine")

    with pytest.raises(InputError, match=cause):
        tandem("compare", "--out", tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
