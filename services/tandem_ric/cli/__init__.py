"""The `tandem` command, built on Typer.

`main` registers the commands. Each command or group has a module of its name, but for the three
services, which share `services`. `options` has the shared flags, `choices` turns their values into
objects, and `results` prints. `up` is implemented by `emulated_run` and `gnb_run`, on `supervisor`,
with `launch`, `processes`, `exclusive`, `renewal`, `inherited` and `status`.

A new command is a function in a module here, or a `typer.Typer` named `app` for a group. Register
it in `main`, describe it in docs/cli.md, and test it in tests/cli. Its docstring is its help. It
raises `InputError` for bad input, which `main` prints with exit code 2. It imports numpy, pydantic,
httpx and rich only inside the function, so that `--help` stays quick. A service's new flag must
also be added to `up`, if `tandem up` is to pass it on.
"""
