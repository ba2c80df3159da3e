"""Stable-Baselines3's PPO and sb3-contrib's TQC on Tandem's vector environment."""

import time

import numpy as np
import torch
from gymnasium.spaces import flatten_space
from sb3_contrib import TQC
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv

from tandem_ric.core.radio.oracle import Scheduler
from tandem_ric.core.slicing.model import ACTION_LIMIT, ACTION_SIZE, SCHEDULERS
from tandem_ric.lab.slicing.environment import SlicingVectorEnv

# Six settings each. `noise` is the first standard deviation of actions; DUAC's is 0.2.
GRIDS = {
    "PPO": [
        {"learning_rate": 3e-4, "noise": 0.2, "gamma": 0.9, "n_steps": 100, "n_epochs": 4},
        {"learning_rate": 1e-3, "noise": 0.2, "gamma": 0.9, "n_steps": 100, "n_epochs": 4},
        {"learning_rate": 1e-4, "noise": 0.1, "gamma": 0.9, "n_steps": 100, "n_epochs": 10},
        {"learning_rate": 3e-4, "noise": 0.4, "gamma": 0.95, "n_steps": 200, "n_epochs": 4},
        {"learning_rate": 3e-4, "noise": 0.1, "gamma": 0.99, "n_steps": 200, "n_epochs": 2},
        {"learning_rate": 1e-3, "noise": 0.4, "gamma": 0.8, "n_steps": 400, "n_epochs": 4},
    ],
    "TQC": [
        {"learning_rate": 3e-4, "noise": 0.2, "gamma": 0.9, "ent_coef": "auto_0.01"},
        {"learning_rate": 1e-3, "noise": 0.2, "gamma": 0.9, "ent_coef": 1e-4},
        {"learning_rate": 1e-4, "noise": 0.1, "gamma": 0.9, "ent_coef": 1e-4, "n_steps": 5},
        {"learning_rate": 3e-4, "noise": 0.4, "gamma": 0.95, "ent_coef": 1e-3, "n_steps": 5},
        {"learning_rate": 3e-4, "noise": 0.2, "gamma": 0.8, "ent_coef": 1e-3, "train_freq": 4},
        {"learning_rate": 1e-3, "noise": 0.2, "gamma": 0.9, "ent_coef": 3e-4, "n_steps": 10},
    ],
}


class Adapter(VecEnv):
    """Gymnasium's vector interface as Stable-Baselines3 wants it: flat, and reset at once."""

    def __init__(self, cells, ceiling):
        self._cells, self._ceiling = cells, ceiling
        spaces = map(flatten_space, (cells.single_observation_space, cells.single_action_space))
        super().__init__(cells.num_envs, *spaces)

    def reset(self):
        seed = self._seeds[0]
        self._reset_seeds()
        return self._cells.reset(seed=seed)[0].reshape(self.num_envs, -1)

    def step_async(self, actions):
        self._actions = np.minimum(actions.reshape(self._cells.action_space.shape), self._ceiling)

    def step_wait(self):
        observation, reward, _, truncated, _ = self._cells.step(self._actions)
        observation = observation.reshape(self.num_envs, -1)
        if not truncated.any():
            return observation, reward, truncated, [{} for _ in observation]
        infos = [
            {"terminal_observation": last, "TimeLimit.truncated": True} for last in observation
        ]
        return self.reset(), reward, truncated, infos

    def get_attr(self, attr_name, indices=None):
        return [getattr(self._cells, attr_name)] * self.num_envs

    def env_is_wrapped(self, wrapper_class, indices=None):
        return [False] * self.num_envs

    set_attr = env_method = close = lambda *args, **kwargs: None


class Deadline(BaseCallback):
    """Stops training when its CPU time is spent."""

    def __init__(self, seconds):
        super().__init__()
        self._end = time.process_time() + seconds

    def _on_step(self):
        return time.process_time() < self._end


class Policy:
    """A trained agent with the `act` of a DUAC model, for scenarios with downlink SLAs."""

    def __init__(self, agent, ceiling):
        self._agent, self._ceiling = agent, ceiling

    def act(self, features):
        observation = features.reshape(-1, *self._agent.observation_space.shape).astype(np.float32)
        actions = self._agent.predict(observation, deterministic=True)[0]
        return ACTION_LIMIT * np.minimum(actions.reshape(-1, ACTION_SIZE), self._ceiling)


def train(name, settings, config, traces, seed, seconds, water_filling):
    """Train from DUAC's warm start, an action of zeros, on its cells and loads."""
    loads = tuple(factor * config.scenario.load for factor in config.load_factors)
    ceiling = np.ones(ACTION_SIZE)
    ceiling[SCHEDULERS][Scheduler.WATER_FILLING] = 1 if water_filling else -1
    cells = SlicingVectorEnv(config.n_envs, config.scenario, traces, loads, ticks=300)
    env = Adapter(cells, ceiling)
    settings = dict(settings, seed=seed, policy_kwargs={"net_arch": [64, 64]})
    log_noise = float(np.log(settings.pop("noise")))
    if name == "PPO":
        agent = PPO("MlpPolicy", env, batch_size=800, **settings)
        output, log_std = agent.policy.action_net, agent.policy.log_std
    else:
        agent = TQC("MlpPolicy", env, learning_starts=0, buffer_size=300_000, **settings)
        output, log_std = agent.actor.mu, agent.actor.log_std.bias
        torch.nn.init.zeros_(agent.actor.log_std.weight)
    torch.nn.init.zeros_(output.weight)
    torch.nn.init.zeros_(output.bias)
    torch.nn.init.constant_(log_std, log_noise)
    agent.learn(10**12, callback=Deadline(seconds))
    return Policy(agent, ceiling)
