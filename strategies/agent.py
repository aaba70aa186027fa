"""Exploration via disagreement: an agent that acts on vectors and knows no market."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kernels.device import Device, open_device
from kernels.net import Weights
from kernels.qlearner import Pace, QLearner
from kernels.qnet import Design
from strategies.base import Vector
from strategies.settings import EvdSettings


class Opinion(NamedTuple):
    """One figure for each action, averaged over the agent's independent learners."""

    values: list[float]
    disagreement: list[float]
    """The ensemble's variance on the next embedding."""
    bonus: list[float]
    """What exploring adds to the value."""
    step: int
    """The transitions that it rests on."""


class Transition(NamedTuple):
    state: Vector
    action: int
    reward: float | list[float]
    """A list holds the reward that each action would have had."""
    after: Vector
    ended: bool = False
    tolls: Sequence[float] | None = None
    """Those of the next step, flattened from [this action][the next]."""


class Agent:
    """`tolls`, wherever they appear, are the actions' known prices. They are kept out of rewards and values."""

    def __init__(
        self, inputs: int, actions: int, settings: EvdSettings, seed: int, device: Device | None = None, token: int = 1
    ) -> None:
        """`token` is how many of the inputs belong to one place in a sequence."""
        self.inputs, self.actions, self.settings, self.seed = inputs, actions, settings, seed
        s = settings
        design = Design(
            inputs, token, actions, s.net_layers, embedding=s.embedding_layer, first_layer=s.first_net_layer,
            batch=s.batch, agents=s.agents, members=s.members, member_size=s.member_size, one_member=s.one_member,
            bootstrap=s.bootstrap, double=s.double, propagate=s.propagate,
        )  # fmt: skip
        follow = s.target_rate if s.target == "soft" else 0
        pace = Pace(s.learning_rate, s.settling, s.member_learning_rate, s.weight_decay, follow, s.reach)
        self.learner = QLearner(device or open_device(), design, pace, s.buffer, seed)
        self.passes = 0
        self.loss = 0.0
        """The running mean of the Q loss, as of the last `assess`."""

    def assess(self, state: Vector) -> Opinion:
        return self._opinion(self.learner.assess(state).tolist(), self.learner.stored)

    def assess_and_observe(self, transition: Transition) -> Opinion:
        """As `assess` of the state that it leads to and then `observe`, but the device is idle for less time."""
        self._store(transition)
        answers = self.learner.assess_newest()
        self._train()
        return self._opinion(answers.tolist(), self.learner.stored - 1)

    def _opinion(self, answers: list[list[float]], step: int) -> Opinion:
        s, count = self.settings, self.actions
        for answer in answers:
            doubts, promises, usual = answer[count : 2 * count], answer[2 * count : -2], answer[-1]
            if s.propagate:
                usual = usual or sum(doubts) / count or 1
                doubts = [max(doubt / usual, later) for doubt, later in zip(doubts, promises, strict=True)]
            answer[2 * count : -2] = [s.bonus * doubt for doubt in doubts]
        mean = answers[0] if len(answers) == 1 else [sum(each) / len(each) for each in zip(*answers, strict=True)]
        self.loss = mean[-2]
        return Opinion(mean[:count], mean[count : 2 * count], mean[2 * count : -2], step)

    def choose(self, opinion: Opinion, tolls: Sequence[float] | None = None, explore: bool = False) -> int:
        """The action of the best value, with the bonus if it explores."""
        worth = opinion.values
        if explore:
            worth = [value + bonus for value, bonus in zip(worth, opinion.bonus, strict=True)]
            if self.settings.epsilon:
                luck = random.Random(self.seed << 40 | opinion.step)
                worth = [luck.random() for _ in worth] if luck.random() < self.settings.epsilon else worth
        if tolls:
            worth = [value - toll for value, toll in zip(worth, tolls, strict=True)]
        return worth.index(max(worth))

    def act(self, state: Vector, explore: bool = False) -> int:
        return self.choose(self.assess(state), explore=explore)

    def observe(self, transition: Transition) -> None:
        """Records it and learns."""
        self._store(transition)
        self._train()

    def end_pass(self) -> None:
        """Marks the end of a pass over a history, or of an episode."""
        self.passes += 1
        if self.settings.target == "passes":
            self.learner.copy_to_target()

    def snapshot(self) -> tuple[list[int], Weights]:
        return [self.learner.stored, self.learner.updates, self.passes], self.learner.state()

    def restore(self, counts: list[int], tensors: Weights) -> None:
        stored, updates, self.passes = counts
        self.learner.restore(tensors, stored, updates)

    def _store(self, transition: Transition) -> None:
        (state, action, reward, after, ended, tolls), count = transition, self.actions
        if isinstance(reward, list):
            rewards, shares = reward, [1 / count] * count
        else:
            rewards, shares = [reward] * count, [float(other == action) for other in range(count)]
        rest = [action, not ended, *rewards, *shares, *(tolls or [0] * count**2)]
        self.learner.store(np.concatenate((state, after, rest), dtype=np.float32))

    def _train(self) -> None:
        s, stored = self.settings, self.learner.stored - self.settings.min_buffer
        if stored == 0 and s.initialisation == "fitted":
            self.learner.fit_scales()
        # Before its first copy a target net is only noise.
        discount = s.discount if s.target == "soft" or self.passes else 0.0
        while self.learner.updates + 1 <= (stored + 1) * s.updates_per_bar:
            self.learner.update(discount)
