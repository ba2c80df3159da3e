"""Options that are given twice."""

import pytest
import typer
from typer.core import TyperGroup, TyperOption
from typer.testing import CliRunner

from support.services import tandem
from tandem_ric.cli.main import app


def options_with_one_value(command, words=()):
    if isinstance(command, TyperGroup):
        for name, inner in command.commands.items():
            yield from options_with_one_value(inner, (*words, name))
    for option in command.params:
        if isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
            yield words, option.opts[0]


def test_every_command_refuses_a_second_value_for_every_option_that_takes_one():
    options = list(options_with_one_value(typer.main.get_command(app)))

    assert {(("up",), "--traces"), (("policy", "set"), "--min-rate")} <= set(options)
    for words, flag in options:
        done = CliRunner().invoke(app, [*words, flag, "1", f"{flag}=2"])
        assert str(done.exception) == f"{flag} takes one value, and was given 2 times", words


@pytest.mark.parametrize("flag", ["--traces", "--model"])
def test_the_refusal_is_one_message(flag):
    done = tandem("simulate", flag, "first", flag, "second")

    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == f"error: {flag} takes one value, and was given 2 times\n"


def test_a_switch_may_be_repeated_and_a_flag_overrides_its_variable():
    done = tandem("simulate", "--ticks", 10, "--json", "--json", "--seed", 2, TANDEM_SEED="1")

    assert '"seed": 2' in done.stdout
