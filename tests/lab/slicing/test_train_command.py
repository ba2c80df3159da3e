import json
import sys
from functools import partial
from pathlib import Path

import pytest
import safetensors.torch
import typer
from typer.testing import CliRunner

from tandem_ric.cli.train import train
from tandem_ric.core.slicing.model import Model
from tandem_ric.errors import InputError
from tandem_ric.lab.experiment import Experiment
from tandem_ric.lab.slicing.reproduce import reproduce
from tandem_ric.lab.slicing.training import job
from tandem_ric.lab.slicing.training.config import TrainingConfig
from tandem_ric.lab.slicing.training.trainer import Trainer
from tandem_ric.models import shipped_model
from tandem_ric.traces import synthetic_traces


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The command, with small episodes and a short evaluation."""
    monkeypatch.chdir(tmp_path)
    for module in ("training.job", "reproduce"):
        name = f"tandem_ric.lab.slicing.{module}.TrainingConfig"
        monkeypatch.setattr(name, partial(TrainingConfig, n_envs=2))
    monkeypatch.setattr(job, "_TEST_RUNS", 1)
    monkeypatch.setattr(job, "_TEST_TICKS", 100)
    app = typer.Typer()
    app.command()(train)
    return lambda line: CliRunner().invoke(app, line)


def test_an_interrupted_run_resumes_and_another_command_leaves_it_alone(run, tmp_path, monkeypatch):
    train_episode, started = Trainer.train_episode, []

    def interrupted_once(trainer, progress):
        started.append(trainer.episodes)
        if started == [0, 1]:
            raise KeyboardInterrupt
        return train_episode(trainer, progress)

    monkeypatch.setattr(Trainer, "train_episode", interrupted_once)

    assert run("five-slices --episodes 3").exit_code == 130
    assert "--episodes 3" in str(run("five-slices --episodes 4").exception)
    assert run("five-slices --episodes 3").exit_code == 0
    assert started == [0, 1, 1, 2]
    assert [path.name for path in tmp_path.iterdir()] == ["duac.safetensors"]


SCENARIO = """[[slices]]
name = "a"
sst = 1
application = "download"
ues = 2
slas = [{ min_rate_kbps = 1000 }]
"""
FILES = "my.toml --traces log.csv --from start.safetensors --utility mine:odds --episodes 3"


@pytest.fixture
def interrupted(run, monkeypatch):
    """Runs a command, and interrupts it after the first checkpoint. The folder has `FILES`."""
    Path("my.toml").write_text(SCENARIO)
    Path("log.csv").write_text("time,dl_kbps\n" + "".join(f"{t},{t % 7}00\n" for t in range(60)))
    Path("start.safetensors").write_bytes(shipped_model())
    Path("mine.py").write_text("def odds(atoms, probs, target): return probs @ atoms.sqrt()")
    train_episode = Trainer.train_episode

    def first_only(trainer, progress):
        if trainer.episodes:
            raise KeyboardInterrupt
        return train_episode(trainer, progress)

    def start(line):
        with monkeypatch.context() as patch:
            patch.setattr(Trainer, "train_episode", first_only)
            assert run(line).exit_code == 130
        return Path("duac.checkpoint").read_bytes()

    yield start
    sys.modules.pop("mine", None)


def other_weights(data):
    model = Model.from_bytes(data)
    model.layers[0][0][:] *= 2
    return model.to_bytes()


@pytest.mark.parametrize(
    ("file", "rewrite", "named"),
    [
        ("my.toml", lambda data: data.replace(b"1000", b"2000"), "the scenario"),
        ("log.csv", lambda data: data.replace(b",600", b",900"), "the traces"),
        ("start.safetensors", other_weights, "--from"),
        ("mine.py", lambda data: data.replace(b"sqrt", b"tanh"), "--utility"),
    ],
)
def test_it_does_not_resume_once_a_file_holds_something_else(
    run, interrupted, file, rewrite, named
):
    checkpoint = interrupted(FILES)
    Path(file).write_bytes(rewrite(Path(file).read_bytes()))

    with pytest.raises(InputError, match=f", and {named} changed since; delete it"):
        raise run(FILES).exception
    assert Path("duac.checkpoint").read_bytes() == checkpoint


def test_it_resumes_from_the_same_contents_under_other_names(run, interrupted):
    interrupted(FILES)
    Path("copy.toml").write_text(f"# a comment\n{SCENARIO}")
    Path("log.csv").rename("moved.csv")

    done = run(FILES.replace("my.toml", "copy.toml").replace("log.csv", "moved.csv"))

    assert (done.exit_code, "resuming after episode 1" in done.stderr) == (0, True)


@pytest.mark.parametrize(
    ("line", "words"),
    [("five-slices --episodes 2", "resuming after episode 1"), (FILES, "does not record what")],
)
def test_a_checkpoint_without_digests_resumes_only_if_no_file_is_named(
    run, interrupted, line, words
):
    tensors = safetensors.torch.load(interrupted(line))
    notes = {"command": f"tandem train {line} --seed 0", "episodes": "1"}
    safetensors.torch.save_file(tensors, "duac.checkpoint", notes)

    done = run(line)

    assert words in f"{done.stderr}{done.exception}"


def test_fine_tuning_starts_from_the_given_model_and_records_how(run, tmp_path):
    (tmp_path / "own.py").write_text("def odds(atoms, probs, target): return probs @ atoms.sqrt()")
    line = "five-slices --from shipped --utility cvar --utility slice-0=own:odds --episodes 1"

    assert run(line).exit_code == 0
    model = Model.from_bytes((tmp_path / "duac.safetensors").read_bytes())
    assert model.metadata["provenance"]["command"] == f"tandem train {line} --seed 0"
    assert (model.layers[0][0] == Model.from_bytes(shipped_model()).layers[0][0]).all()


@pytest.mark.parametrize("scenario", ["", "five-slices "])
def test_it_trains_and_evaluates_on_the_node_profile_and_records_it(run, monkeypatch, scenario):
    line, profiles = f"{scenario}--node-profile ocudu --episodes 2", set()
    world = Experiment.world
    monkeypatch.setattr(
        Experiment, "world", lambda self: profiles.add(self.scenario.node_profile) or world(self)
    )

    assert run(line).exit_code == 0
    provenance = Model.from_bytes(Path("duac.safetensors").read_bytes()).metadata["provenance"]
    assert profiles == {provenance["node_profile"]} == {"ocudu"}
    assert provenance["command"] == f"tandem train {line} --seed 0"


def test_it_does_not_resume_on_another_node_profile(run, interrupted):
    interrupted("five-slices --episodes 2")

    with pytest.raises(InputError, match=", and --node-profile changed since"):
        raise run("five-slices --episodes 2 --node-profile ocudu").exception


def test_a_checkpoint_that_names_no_node_profile_is_of_the_full_one(run, interrupted):
    tensors = safetensors.torch.load(interrupted("five-slices --episodes 2"))
    with safetensors.safe_open("duac.checkpoint", "pt") as saved:
        notes = saved.metadata()
    inputs = json.loads(notes["inputs"])
    del inputs["--node-profile"]
    safetensors.torch.save_file(tensors, "duac.checkpoint", notes | {"inputs": json.dumps(inputs)})

    assert "resuming after episode 1" in run("five-slices --episodes 2").stderr


def test_it_trains_on_a_log_with_its_own_headers(run, tmp_path):
    (tmp_path / "log.csv").write_text("t,rate\n" + "".join(f"{t},{t % 7}\n" for t in range(60)))
    line = "five-slices --traces log.csv --column time_s=t --column dl_mbps=rate --episodes 1"

    assert run(line).exit_code == 0
    model = Model.from_bytes((tmp_path / "duac.safetensors").read_bytes())
    assert model.metadata["provenance"]["command"] == f"tandem train {line} --seed 0"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("default", "no slice has an SLA"),
        ("--node-profile ocdu", "did you mean 'ocudu'"),
        ("--utility cvra", "did you mean 'cvar'"),
        ("--utility math:sqrt", r"as f\(atoms, probs, target\)"),
        ("--utility video=cvar", "takes a SCENARIO"),
        ("bursty --utility vidoe=cvar", "did you mean 'video'"),
        ("--from duac.safetensors", "not a readable safetensors"),
        ("--from nothing", "No such file"),
        ("--out notes.txt", ".safetensors file"),
        ("--out nowhere/m.safetensors", "no folder nowhere"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(run, tmp_path, line, cause):
    (tmp_path / "duac.safetensors").write_text("mine")

    with pytest.raises(InputError, match=cause):
        raise run(line).exception
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_reproduce_draws_every_figure_of_the_policies(run, tmp_path):
    table = reproduce(tmp_path, synthetic_traces(0), None, quick=True)

    assert "| synthetic | RMIX | P(Z > η) |" in table
    assert sorted(p.name for p in tmp_path.glob("*.png")) == [
        f"figure-{n}.png" for n in range(4, 9)
    ]
