"""The EVD agent on a Gymnasium environment."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete, flatdim, flatten

from kernels.device import Device
from kernels.errors import UserError
from strategies.agent import Agent, Transition
from strategies.base import Vector
from strategies.settings import EvdSettings

Env = gymnasium.Env[Any, Any]

DEFAULTS = EvdSettings(discount=0.99, learning_rate=0.02, settling=0, target_rate=0.05)
"""Most environments look further ahead than a market and are far less noisy, so the agent may learn faster."""


def agent_for(env: Env, settings: EvdSettings = DEFAULTS, seed: int = 0, device: Device | None = None) -> Agent:
    """A fresh agent. The settings that concern a market, and a `screen` layer, play no part."""
    return Agent(flatdim(env.observation_space), int(_actions(env).n), settings, seed, device)


def episodes(agent: Agent, env: Env, *, training: bool = True, seed: int = 0) -> Iterator[float]:
    """Plays one episode after another, and yields each one's return. Only in training does it explore and learn."""
    first_action = int(_actions(env).start)

    def vector(observation: Any) -> Vector:
        state = np.asarray(flatten(env.observation_space, observation), np.float32)
        if not np.isfinite(state).all():
            raise UserError("The environment gave an observation that is not a finite number.")
        return state.copy()  # an environment may reuse its array

    for episode in count():
        state, total, over = vector(env.reset(seed=None if episode else seed)[0]), 0.0, False
        while not over:
            action = agent.act(state, explore=training)
            observation, reward, ended, cut_short, _ = env.step(first_action + action)
            after = vector(observation)
            if training:
                agent.observe(Transition(state, action, float(reward), after, bool(ended)))
            state, total, over = after, total + float(reward), ended or cut_short
        if training:
            agent.end_pass()
        yield total


def _actions(env: Env) -> Discrete[Any]:
    if not isinstance(env.action_space, Discrete):
        raise UserError(f"The agent needs a Discrete action space, not {env.action_space}.")
    return env.action_space
