"""OLAS's hyperparameters."""

from dataclasses import asdict, dataclass

import numpy as np

from tandem_ric.core.arrays import Floats
from tandem_ric.core.signals.basis import VARIANCES
from tandem_ric.errors import InputError

# The values for which the equations hold. Every other field is positive.
_CLOSED_RANGES = (
    dict.fromkeys(("exploration_horizon", "rounds_kept", "cut_free_rounds"), (0, np.inf))
    | dict.fromkeys(("memory_rounds", "cut_free_period"), (1, np.inf))
    | dict.fromkeys(("drift_rate", "discount", "support_rate"), (0, 1))
    | dict.fromkeys(("step_support", "utility_support"), (-np.inf, np.inf))
)


@dataclass(frozen=True, slots=True, kw_only=True)
class OlasConfig:
    """The hyperparameters of `Olas`. None has the scores' unit, and none is from Zhang et al.

    Those marked as tuned were adjusted during development, which used every second trace of Raca
    et al. The xApp's `AllocationHistory` fits its own regression, always with the defaults. A
    score here is a round's mean over a cell's UEs. A range on a step bounds u(q + 1) − u(q), and
    the support for GASH's cuts is their log Bayes factor.

    Attributes:
        exploration_horizon: h in `exploration_bonus`, in rounds. Tuned.
        horizon_growth_scores: Past this many scores h grows in proportion to them, so that a level
            whose first scores were unlucky is tried again. Chosen as the paper's length of a run.
        cautious_rounds: Exploration starts at the lowest allowed level, and reaches the highest
            after this many scores. Chosen, to add about one of five levels a round.
        prior_variances: Initial prior variances, in noise variances, of the offset, the effect of
            load, the smooth effects of the level, and each level's own. The last two are tuned, and
            the first two chosen to be uninformative.
        backlog_variance: The same for the backlog's weights. Chosen to be uninformative.
        noise_share: The initial noise variance, as a share of the scores' variance. Tuned.
        hyperprior_weight: How many observations those initial values count for. Chosen small.
        memory_rounds: The time constant of exponential forgetting. Chosen as 3.5 days of 1 s
            rounds, so that a daily peak is remembered.
        drift_rate: The weight of one round in the moving average of standardised residuals.
            Chosen, so that noise alone gives that average a standard deviation of 0.14.
        drift_limit: Beyond this the average shows a change point. Chosen as 7 of those deviations.
        rounds_kept: How many rounds the past counts for after a change point. Chosen small.
        discount: γ, on what a round's final backlog costs the next round. Chosen just under 1.
        support_rate: The weight of one round in the moving average of the support for GASH's cuts
            (see `Cuts`). Chosen, to follow about ten rounds.
        step_support: The support, in nats, from which ranges on steps are used. Chosen just above
            0: they can prevent the comparisons that would refute them, so scores must favour them.
        utility_support: The same for ranges on utilities. Every score tests those, so it is chosen
            as strong evidence against them, a likelihood ratio of 1 to 150.
        cut_free_rounds, cut_free_period: All cuts are ignored in the last so many rounds of each
            period, so that a level which they wrongly rule out is played. Chosen as 1% of rounds.
    """

    exploration_horizon: float = 60.0
    horizon_growth_scores: float = 500.0
    cautious_rounds: float = 6.0
    prior_variances: tuple[float, float, float, float] = VARIANCES
    backlog_variance: float = 16.0
    noise_share: float = 0.25
    hyperprior_weight: float = 2.0
    memory_rounds: float = 300_000.0
    drift_rate: float = 0.04
    drift_limit: float = 1.0
    rounds_kept: float = 3.0
    discount: float = 0.9
    support_rate: float = 0.1
    step_support: float = 0.02
    utility_support: float = -5.0
    cut_free_rounds: int = 10
    cut_free_period: int = 1000

    def horizon(self, scores: Floats) -> Floats:
        """Return h of `exploration_bonus`, for cells that have learned from so many scores."""
        return self.exploration_horizon * np.maximum(scores / self.horizon_growth_scores, 1.0)

    def __post_init__(self) -> None:
        if len(self.prior_variances) != len(VARIANCES):
            raise InputError(f"prior_variances must be {len(VARIANCES)} numbers")
        for name, value in asdict(self).items():
            low, high = _CLOSED_RANGES.get(name, (np.nextafter(0, 1), np.inf))
            if not (np.isfinite(value).all() and low <= np.min(value) <= np.max(value) <= high):
                rule = f"from {low} to {high}" if name in _CLOSED_RANGES else "positive"
                raise InputError(f"{name} must be finite and {rule}, not {value}")


DEFAULT_CONFIG = OlasConfig()
