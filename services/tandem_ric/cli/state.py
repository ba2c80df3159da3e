"""`tandem state`: moving what is stored between SDLs."""

from pathlib import Path
from typing import Annotated

import typer

from tandem_ric.cli.options import DEFAULT_STATE_DIR, SdlUrl, StateDir
from tandem_ric.errors import InputError

app = typer.Typer(help="Export and import policies, learners and models.", no_args_is_help=True)


@app.command("export")
def export_state(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="A new zip file.")],
    sdl: SdlUrl = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
) -> None:
    """Save everything to a file. The services may keep running."""
    from tandem_ric.interfaces.sdl import command_sdl, sqlite_path
    from tandem_ric.interfaces.sdl.archive import export_to

    if (path := sqlite_path(sdl, state_dir)) and not path.exists():
        raise InputError(f"{path}: there is no state here; see --state-dir and --sdl")
    with command_sdl(sdl, state_dir, for_export=True) as store:
        typer.echo(f"exported {export_to(file, store)} keys to {file}")


@app.command("import")
def import_state(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="From `state export`.")],
    sdl: SdlUrl = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
) -> None:
    """Load an export into an SDL that holds nothing else."""
    from tandem_ric.interfaces.sdl import command_sdl
    from tandem_ric.interfaces.sdl.archive import import_into, read_archive

    contents = read_archive(file)
    with command_sdl(sdl, state_dir) as store:
        typer.echo(f"imported {import_into(store, contents)} keys from {file}")
