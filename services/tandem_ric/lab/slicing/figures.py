"""Figures 3 to 8 of the DUAC paper."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from tandem_ric.core.arrays import Floats
from tandem_ric.lab.output import figure
from tandem_ric.lab.slicing.forecaster import Errors
from tandem_ric.lab.slicing.training.utilities import log_surplus, probability, root_surplus
from tandem_ric.lab.statistics import estimate

UTILITIES = {"Utility 1": probability, "Utility 2": log_surplus, "Utility 3": root_surplus}
QUANTILES = np.linspace(0.005, 0.995, 100)


class Runs(NamedTuple):
    """One method's results, shape (seeds, stages of training, slices), then `QUANTILES`."""

    attained: Floats
    exceeded: Floats
    quantiles: Floats


Results = dict[str, dict[str, Runs]]  # by scenario and method


def _values(methods: dict[str, Runs], utility: str, target: Floats) -> dict[str, Floats]:
    """Return a utility of each method's P(Z > η). Of the DUACs, only the one trained on it."""
    values = {}
    for method, runs in methods.items():
        name, _, trained_on = method.partition(", ")
        if trained_on in ("", utility):
            probs = torch.tensor(np.stack((1 - runs.exceeded, runs.exceeded), axis=-1)).float()
            # Two atoms, just below η and at it, leave nothing of Z but P(Z > η).
            atoms = torch.tensor([1 - 1e-6, 1.0])
            values[name] = UTILITIES[utility](atoms, probs, torch.tensor(target)).numpy()
    return values


def _learning_curves(
    path: Path, utility: str, results: Results, episodes: Sequence[int], target: Floats
) -> None:
    shown = (0, 1, len(target) - 1)
    with figure(path, f"{utility} on held-out traces", len(results), len(shown)) as axes:
        panels = ((scenario, s) for scenario in results for s in shown)
        for ax, (scenario, s) in zip(axes, panels, strict=True):
            for name, values in _values(results[scenario], utility, target).items():
                ax.plot(episodes, values[..., s].mean(axis=0), label=name)
            if utility == "Utility 1":
                ax.axhline(target[s], color="black", linestyle=":", label="σ")
            ax.set(title=f"{scenario}, σ = {target[s]:.0%}", xlabel="episodes", ylabel=utility)
        axes[len(shown) - 1].legend(loc="upper left", bbox_to_anchor=(1, 1))


def _distributions(path: Path, results: Results, target: Floats) -> None:
    with figure(path, "Distribution of Z under Utility 3", len(results), len(target)) as axes:
        panels = ((scenario, s) for scenario in results for s in range(len(target)))
        for ax, (scenario, s) in zip(axes, panels, strict=True):
            duac, even = results[scenario]["DUAC, Utility 3"], results[scenario]["Even"]
            for label, runs, stage in (
                ("trained", duac, -1),
                ("untrained", duac, 0),
                ("Even", even, 0),
            ):
                ax.plot(runs.quantiles[:, stage, s].mean(axis=0), QUANTILES, label=label)
            ax.plot(1, 1 - target[s], "kx", label="SLA: pass below this")
            ax.set(title=f"{scenario}, σ = {target[s]:.0%}", xlabel="Z / η", ylabel="CDF")
        axes[0].legend()


def _totals(path: Path, utilities: Sequence[str], results: Results, target: Floats) -> None:
    with figure(path, "Total utility of the slices", len(results), len(utilities)) as axes:
        panels = ((scenario, utility) for scenario in results for utility in utilities)
        for ax, (scenario, utility) in zip(axes, panels, strict=True):
            for name, values in _values(results[scenario], utility, target).items():
                total = estimate(values[:, -1].sum(axis=-1))
                bar = ax.bar(name.replace(" ", "\n"), total.mean, yerr=np.nan_to_num(total.margin))
                ax.bar_label(bar, fmt="%.2f")
            ax.set(title=scenario, ylabel=utility, ymargin=0.12)


def draw_policies(out: Path, results: Results, episodes: Sequence[int], target: Floats) -> None:
    _learning_curves(out / "figure-4.png", "Utility 1", results, episodes, target)
    _learning_curves(out / "figure-5.png", "Utility 2", results, episodes, target)
    _distributions(out / "figure-6.png", results, target)
    _totals(out / "figure-7.png", ("Utility 1", "Utility 3"), results, target)
    _totals(out / "figure-8.png", ("Utility 2",), results, target)


def draw_forecasts(out: Path, errors: dict[str, Errors]) -> None:
    with figure(out / "figure-3.png", "The LSTM's error", columns=len(errors)) as axes:
        for ax, (scenario, found) in zip(axes, errors.items(), strict=True):
            epochs = range(1, len(found.test) + 1)
            ax.plot(epochs, found.training, label="training")
            ax.plot(epochs, found.test, label="test")
            ax.axhline(found.persistence, color="black", linestyle=":", label="next = last, test")
            ax.set(title=scenario, xlabel="epoch", ylabel="mean absolute error, Mbit/s")
            ax.legend()
