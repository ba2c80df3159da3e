"""Slicing as a Gymnasium environment. Importing this registers `tandem/Slicing-v0`."""

from collections.abc import Sequence
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from tandem_ric.core.sla.windows import MET_COVERAGE
from tandem_ric.core.slicing.features import FEATURES
from tandem_ric.core.slicing.model import ACTION_LIMIT, ACTION_SIZE
from tandem_ric.errors import InputError
from tandem_ric.lab.experiment import Experiment
from tandem_ric.lab.slicing.agents import MultiAgentEnv
from tandem_ric.lab.slicing.scenarios import why_no_slas, with_cells
from tandem_ric.lab.slicing.training.config import TrainingConfig
from tandem_ric.lab.slicing.training.utilities import SHORTFALL_WEIGHT
from tandem_ric.scenario.spec import Scenario, load_scenario
from tandem_ric.scenario.world import count_supported_slas
from tandem_ric.traces import Trace, synthetic_traces

ENVIRONMENT_ID = "tandem/Slicing-v0"

Array = NDArray[Any]
Info = dict[str, Any]

_FEATURE_LIMIT = 20.0  # a design limit: Gymnasium wants a bounded observation space


def check_render_mode(render_mode: str | None) -> None:
    """Raise `TypeError`, on which Stable-Baselines3 tries again without a render mode."""
    if render_mode is not None:
        raise TypeError(f"render_mode must be None, not {render_mode!r}: nothing is rendered")


class SlicingVectorEnv(VectorEnv[Array, Array, Array]):
    """`num_envs` cells in one batched model.

    A cell's observation is DUAC's features for each of its A SLAs, shape (A, F). Its action is
    DUAC's, scaled to ±1, shape (A, ACTION_SIZE); zeros are the base claims. Its reward is minus
    the weighted share of its SLAs that missed a window in this tick. All cells end together.
    """

    metadata: ClassVar[Info] = {  # type: ignore[misc]
        "autoreset_mode": AutoresetMode.NEXT_STEP,
        "render_modes": [],
    }

    def __init__(
        self,
        num_envs: int = 1,
        scenario: str | Scenario = "five-slices",
        traces: Sequence[Trace] | None = None,
        loads: tuple[float, float] | None = None,
        ticks: int = TrainingConfig.episode_ticks,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        node_profile: str | None = None,
    ) -> None:
        """Each episode lasts `ticks`, at a load drawn from the range `loads` if that is given.

        As in `gymnasium.make`, `max_episode_steps` truncates it sooner, and -1 sets no limit.
        `node_profile` replaces the scenario's. An SLA that its node cannot take has no agent.
        """
        check_render_mode(render_mode)
        limit = ticks if max_episode_steps in (None, -1) else max_episode_steps
        counts = {"num_envs": num_envs, "ticks": ticks, "max_episode_steps": limit}
        for name, count in counts.items():
            if not isinstance(count, int | np.integer) or count < 1:
                raise InputError(f"{name} must be a whole number from 1 up, not {count!r}")
        self._episode_ticks = min(ticks, limit or ticks)
        chosen = load_scenario(scenario) if isinstance(scenario, str) else scenario
        chosen = chosen if node_profile is None else chosen.with_profile(node_profile)
        if not (slas := count_supported_slas(chosen)):
            raise InputError(f"{chosen.name}: {why_no_slas(chosen)}, so there is nothing to decide")
        self.num_envs, self._scenario = num_envs, with_cells(chosen, num_envs)
        self._traces = traces or synthetic_traces(0).traces
        self._loads, self._ticks, self._ticks_left = loads, ticks, 0
        self.single_observation_space = Box(-_FEATURE_LIMIT, _FEATURE_LIMIT, (slas, len(FEATURES)))
        self.single_action_space = Box(-1, 1, (slas, ACTION_SIZE))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=seed)
        rng = self.np_random
        scenario = self._scenario.at_load(self._loads and rng.uniform(*self._loads))
        seed = int(rng.integers(2**31))
        load_ticks = max(TrainingConfig.load_ticks, self._ticks)
        self._env = MultiAgentEnv(Experiment(scenario, self._traces, seed, load_ticks))
        by_cell = np.argsort(self._env.observation.cell % self.num_envs, kind="stable")
        self._agents = by_cell.reshape(self.num_envs, -1)
        self._ticks_left = self._episode_ticks
        return self._observation(), {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        never = np.zeros(self.num_envs, dtype=bool)
        if self._ticks_left == 0:
            return self.reset()[0], np.zeros(self.num_envs), never, never.copy(), {}
        env, attainment = self._env, self._env.attainment
        weight = np.exp(env.per_agent(attainment.log_weight))[self._agents]
        by_agent = np.empty((self._agents.size, ACTION_SIZE))
        by_agent[self._agents] = ACTION_LIMIT * np.clip(actions, -1, 1)
        env.step(by_agent)
        self._ticks_left -= 1

        coverage = env.per_agent(attainment.coverage)[self._agents]
        missed = env.per_agent(attainment.closed)[self._agents] & (coverage < MET_COVERAGE)
        cost = missed * (1 + SHORTFALL_WEIGHT * (1 - np.minimum(coverage, 1)))
        reward = -np.average(cost, weights=weight, axis=1)
        truncated = np.full(self.num_envs, self._ticks_left == 0)
        return self._observation(), reward, never, truncated, {"missed": missed}

    def _observation(self) -> Array:
        features = self._env.observation.features[self._agents]
        return features.clip(-_FEATURE_LIMIT, _FEATURE_LIMIT).astype(np.float32)


class SlicingEnv(gymnasium.Env[Array, Array]):
    """One cell of `SlicingVectorEnv`, which takes the same arguments."""

    def __init__(self, **settings: Any) -> None:
        self._cells = SlicingVectorEnv(1, **settings)
        self.observation_space = self._cells.single_observation_space
        self.action_space = self._cells.single_action_space

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=seed)
        self._cells.np_random = self.np_random
        return self._cells.reset()[0][0], {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, Info]:
        observation, reward, _, truncated, info = self._cells.step(action[None])
        own_info = {key: value[0] for key, value in info.items()}
        return observation[0], float(reward[0]), False, bool(truncated[0]), own_info


gymnasium.register(
    ENVIRONMENT_ID,
    entry_point=f"{__name__}:SlicingEnv",
    vector_entry_point=f"{__name__}:SlicingVectorEnv",
)
