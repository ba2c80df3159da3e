"""The settings of a training run."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tandem_ric.lab.slicing.training.utilities import Utility, probability
from tandem_ric.scenario.node_profiles import FULL
from tandem_ric.scenario.spec import Scenario


@dataclass(frozen=True)
class TrainingConfig:
    """The task and the hyperparameters, in Stable-Baselines3's words where it has them.

    The defaults trained the shipped model. `episode_ticks` is from the DUAC paper, section 5.4. The
    others were chosen in development, on the slicing benchmark's tuning traces.

    Attributes:
        scenario: With None, each episode draws a random one.
        utility: For every slice that is not named in `slice_utilities`.
        node_profile: Of the random scenarios. `scenario` has its own.
        load_factors: The range from which each episode draws a factor on `scenario`'s load.
        n_envs: Cells in an episode, which form antithetic pairs.
        load_ticks: Traffic is scaled to the load over this many ticks. They outlast an episode, so
            that episodes fall in quiet and in busy periods.
        action_noise_std: Of the Gaussian exploration noise.
        noise_hold_ticks: Ticks between draws of that noise. One tick's noise would be made up for
            in the next, and leave next to no trace in a window.
        max_log_multiplier_std: Episodes are too short for dual ascent, so each draws its SLAs' log
            multipliers around their prior, with a deviation that is uniform from 0 to this.
        gae_lambda: The decay per tick of the TD errors that follow a noise period.
        n_steps: Of the critic's targets.
        buffer_size: In transitions, of which there is one for each agent and tick.
        actor_buffer_size: The actor samples from this many of the newest, since a gradient
            estimate holds only near the policy that collected it.
        priority_exponent, priority_epsilon: α and ε in a transition's priority, (loss + ε)^α.
        final_lr_scale: Both learning rates fall linearly to this share of their first values.
        critic_gradient_steps, actor_gradient_steps: After each episode.
        actor_learning_starts: For this many episodes, only the critic learns.
        tau, policy_tau: Polyak coefficients of the target critic and of the averaged actor.
        proximal_coef: The penalty, in windows, on a squared step away from the action at which a
            gradient was estimated. Without it, stale gradients drive actions to their limits.
    """

    scenario: Scenario | None = None
    utility: Utility = probability
    slice_utilities: Mapping[str, Utility] = field(default_factory=dict)
    node_profile: str = FULL
    load_factors: tuple[float, float] = (0.8, 1.4)
    n_envs: int = 32
    episode_ticks: int = 100
    load_ticks: int = 300

    action_noise_std: float = 0.8
    noise_hold_ticks: int = 5
    max_log_multiplier_std: float = 2.0
    gae_lambda: float = 0.8
    n_steps: int = 5

    buffer_size: int = 600_000
    actor_buffer_size: int = 150_000
    priority_exponent: float = 0.5
    priority_epsilon: float = 0.01

    critic_learning_rate: float = 2e-3
    actor_learning_rate: float = 1e-3
    final_lr_scale: float = 0.1
    critic_gradient_steps: int = 12
    critic_batch_size: int = 512
    actor_gradient_steps: int = 4
    actor_batch_size: int = 4096
    actor_learning_starts: int = 3
    tau: float = 0.1
    policy_tau: float = 0.1
    proximal_coef: float = 0.015
