"""The entry point of the `tandem` command, where every command is registered."""

import os
import sys
from typing import Annotated

import typer

from tandem_ric.cli import (
    check,
    compare,
    demo,
    gateway,
    model,
    policy,
    reproduce,
    services,
    simulate,
    state,
    traces,
    train,
    up,
)
from tandem_ric.cli.parsing import refuse_repeated_options
from tandem_ric.errors import InputError

app = typer.Typer(
    help="A closed O-RAN control loop: learned congestion signals and slice SLAs.",
    no_args_is_help=True,
    add_completion=False,
    # Plain help starts several times sooner than rich's, and tracebacks must not show secrets.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (up.up, demo.demo, simulate.simulate, compare.compare, train.train, check.check):
    app.command()(command)
for service in (services.rapp, services.xapp, services.emulator, gateway.gateway):
    app.command()(service)
for group in (policy, model, traces, state, reproduce):
    app.add_typer(group.app, name=group.__name__.rpartition(".")[2])
refuse_repeated_options(app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"tandem {version('tandem-ric')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Matrices here are small, and BLAS threads would only compete with the other services.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    try:
        app(prog_name="tandem")
    except InputError as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(2)
