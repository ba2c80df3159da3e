"""Refuse a single-valued option that is given more than once."""

from collections import Counter
from typing import Any

import typer
from typer.core import TyperCommand, TyperOption

from tandem_ric.errors import InputError


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and isinstance(option, TyperOption) and _has_one_value(option):
                raise InputError(f"{option.opts[0]} takes one value, and was given {count} times")
        return super().parse_args(ctx, args)


def _has_one_value(option: TyperOption) -> bool:
    return not (option.multiple or option.is_flag or option.count)


def refuse_repeated_options(app: typer.Typer) -> None:
    """Add the check to every command under `app`. Typer would silently keep the last value."""
    for command in app.registered_commands:
        command.cls = _Command
    for group in app.registered_groups:
        if group.typer_instance:
            refuse_repeated_options(group.typer_instance)
