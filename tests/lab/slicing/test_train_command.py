import pytest
import typer
from typer.testing import CliRunner

from tandem_ric.cli.train import train
from tandem_ric.core.slicing.model import Model
from tandem_ric.errors import InputError
from tandem_ric.lab.slicing import job, training
from tandem_ric.lab.slicing.reproduce import reproduce
from tandem_ric.models import shipped_model
from tandem_ric.traces import synthetic_traces


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The command, with small episodes and a short evaluation."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(training, "EPISODE_CELLS", 2)
    monkeypatch.setattr(job, "_TEST_RUNS", 1)
    monkeypatch.setattr(job, "_TEST_TICKS", 100)
    app = typer.Typer()
    app.command()(train)
    return lambda line: CliRunner().invoke(app, line)


def test_an_interrupted_run_resumes_and_another_command_leaves_it_alone(run, tmp_path, monkeypatch):
    play, played = training.Trainer.episode, []

    def interrupted_once(trainer, progress):
        played.append(trainer.episodes)
        if played == [0, 1]:
            raise KeyboardInterrupt
        return play(trainer, progress)

    monkeypatch.setattr(training.Trainer, "episode", interrupted_once)

    assert run("five-slices --episodes 3").exit_code == 130
    assert "--episodes 3" in str(run("five-slices --episodes 4").exception)
    assert run("five-slices --episodes 3").exit_code == 0
    assert played == [0, 1, 1, 2]
    assert [path.name for path in tmp_path.iterdir()] == ["duac.safetensors"]


def test_fine_tuning_starts_from_the_given_model_and_records_how(run, tmp_path):
    (tmp_path / "own.py").write_text("def odds(atoms, probs, target): return probs @ atoms.sqrt()")
    line = "five-slices --from shipped --utility cvar --utility slice-0=own:odds --episodes 1"

    assert run(line).exit_code == 0
    model = Model.from_bytes((tmp_path / "duac.safetensors").read_bytes())
    assert model.metadata["provenance"]["command"] == f"tandem train {line} --seed 0"
    assert (model.layers[0][0] == Model.from_bytes(shipped_model()).layers[0][0]).all()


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
