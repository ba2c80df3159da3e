"""Names that stand for a built-in, or for a user's own object as `module:object`."""

import pkgutil
import sys
from collections.abc import Mapping
from typing import cast

from tandem_ric.errors import InputError
from tandem_ric.validation import check_choice


def resolve[Thing](what: str, name: str, built_in: Mapping[str, Thing]) -> Thing:
    """Look a name up. As with `python -m`, modules in the current folder can be named."""
    if ":" not in name:
        check_choice(what, name, built_in)
        return built_in[name]
    if "" not in sys.path:
        sys.path.append("")
    try:
        return cast(Thing, pkgutil.resolve_name(name))
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot load {what} {name!r}: {error}") from error
