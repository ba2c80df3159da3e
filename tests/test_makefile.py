"""Which Python `make` builds the .venv with. Nothing is installed."""

import shutil
import subprocess
import sys
import tomllib

import pytest

from support.needs import program
from support.services import ROOT, environment

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
OLDEST = PROJECT["requires-python"].removeprefix(">=")


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def old_python(path):
    """Write an interpreter that gives its version as 3.10."""
    pretend = "import sys; sys.version_info = (3, 10, 12); exec(sys.argv[1])"
    run = f'exec "{sys.executable}" -c "{pretend}" "$2"'
    return script(path, f'[ "$1" = --version ] && echo Python 3.10.12 || {run}')


@pytest.fixture
def make(tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)

    def run(*words):
        arguments = [program("make"), "--no-print-directory", "INSTALL=true", *words]
        env = environment(MAKEFLAGS="")
        return subprocess.run(arguments, cwd=tmp_path, env=env, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("target", ["demo", "test"])
@pytest.mark.parametrize(("name", "words"), [("old", "is Python 3.10.12"), ("no", "is not found")])
def test_an_unfit_python_gets_one_message_and_no_venv(make, tmp_path, target, name, words):
    old_python(tmp_path / "old")

    done = make(target, f"PYTHON=./{name}")

    (message,) = (done.stdout + done.stderr).splitlines()
    assert done.returncode == 2
    assert all(part in message for part in (f"Python {OLDEST} or later", "PYTHON=", words))
    assert not (tmp_path / ".venv").exists()


def test_a_venv_of_an_old_python_is_replaced_once_a_newer_one_is_named(make, tmp_path):
    python = old_python(tmp_path / ".venv/bin/python")
    script(tmp_path / ".venv/bin/pip", "exit 1")
    (tmp_path / ".venv/run.stamp").touch()

    assert "PYTHON=" in make("demo", f"PYTHON={old_python(tmp_path / 'old')}").stderr
    assert make(".venv/run.stamp", f"PYTHON={sys.executable}").returncode == 0

    version = subprocess.check_output([python, "-c", "import sys; print(sys.version)"], text=True)
    assert version.strip() == sys.version


def test_a_good_venv_is_kept_and_the_demos_settings_give_way_to_args(make, tmp_path):
    script(tmp_path / ".venv/bin/python", f'exec "{sys.executable}" "$@"')
    script(tmp_path / ".venv/bin/pip", "exit 1")
    script(tmp_path / ".venv/bin/tandem", 'echo "$TANDEM_SPEED $TANDEM_STATE_DIR: $*"')

    done = make("demo", "ARGS=--speed max", f"PYTHON={old_python(tmp_path / 'old')}")

    assert done.stdout.splitlines()[-1] == "10 .tandem/demo: up --speed max"


@pytest.mark.parametrize(("target", "command"), [("demo", "tandem"), ("test", "pytest")])
def test_a_goal_after_clean_gets_a_new_venv(make, tmp_path, target, command):
    script(tmp_path / ".venv/bin/python", f'exec "{sys.executable}" "$@"')
    script(tmp_path / ".venv/bin/pip", "exit 1")
    for stamp in ("run", "dev"):
        (tmp_path / f".venv/{stamp}.stamp").touch()
    script(tmp_path / "new/bin" / command, "echo from the new venv")
    python = script(tmp_path / "python", '[ "$1" = -c ] || cp -R new .venv')

    done = make("clean", target, f"PYTHON={python}")

    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "from the new venv")
