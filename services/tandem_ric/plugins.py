"""Resolve a name to a built-in object, or to a user's plug-in given as `module:object`."""

import pkgutil
import sys
from collections.abc import Mapping
from typing import cast

from tandem_ric.errors import InputError
from tandem_ric.validation import check_choice


def resolve[T](what: str, name: str, built_in: Mapping[str, T]) -> T:
    """Return the object that `name` names. `what` is the flag or key, for error messages.

    As with `python -m`, modules in the current folder can be imported.
    """
    if ":" not in name:
        check_choice(what, name, built_in)
        return built_in[name]
    if "" not in sys.path:
        sys.path.append("")
    try:
        return cast(T, pkgutil.resolve_name(name))
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot load {what} {name!r}: {error}") from error
