"""Slicers by the names that `--slicer` takes. Each instance serves one node."""

from collections.abc import Callable

from tandem_ric.core.slicing.duac import Duac
from tandem_ric.core.slicing.guard import guarded_duac
from tandem_ric.core.slicing.model import Model
from tandem_ric.core.slicing.rules import Adaptive, Even, NoRic, PriorityRule, Slicer

SLICERS: dict[str, Callable[[Model | None], Slicer]] = {
    "duac": guarded_duac,
    # With no model there is nothing to leave unguarded, and the guard says so.
    "duac-no-guard": lambda model: Duac(model) if model else guarded_duac(None),
    "priority": lambda model: PriorityRule(),
    "even": lambda model: Even(),
    "adaptive": lambda model: Adaptive(),
    "none": lambda model: NoRic(),
}
