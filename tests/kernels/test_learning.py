"""After one update, Adam's first moment is a tenth of the gradient. That is held against finite differences."""

from dataclasses import replace

import numpy as np
import pytest

from kernels.errors import UserError
from kernels.layers import Dense, Normalisation, Quantiles
from kernels.qlearner import Pace, QLearner
from kernels.qnet import FORBIDDEN, Design
from tests.kernels import twins
from tests.kernels.nets import EVERY_KIND, every_net, every_tuning, tuned

SEED, DISCOUNT, STORED, USUAL = 7, 0.8, 41, 0.5
PACE = Pace(rate=0.01, member_rate=0.02, decay=0.5, follow=0.1, reach=0.7)
PLAIN = Design(inputs=23, token=4, actions=3, layers=[Dense(size=9)], batch=21, members=3, member_size=11)


class Update:
    """The second update of a learner whose moments have been set back to zero, and its twin."""

    def __init__(self, device, design):
        self.design, rng, count = design, np.random.default_rng(1), design.actions
        self.learner = learner = QLearner(device, design, PACE, capacity=50, seed=SEED)
        actions = rng.integers(count, size=STORED)
        shares = np.where(rng.random((STORED, 1)) < 0.5, 1 / count, np.eye(count)[actions])
        tolls = np.where(rng.random((STORED, count, count)) < 0.2, FORBIDDEN, rng.random((STORED, count, count)))
        self.data = [
            *rng.normal(size=(2, STORED, design.inputs)), actions, rng.random(STORED) < 0.8,
            rng.normal(size=(STORED, count)), shares, tolls * (1 - np.eye(count)),
        ]  # fmt: skip
        for row in np.column_stack([part.reshape(STORED, -1) for part in self.data]).astype("f4"):
            learner.store(row)
        self.before = before = learner.state()
        for name in before:
            if name.startswith("net."):
                before[name][:, 3] += rng.normal(0, 0.05, before[name][:, 3].shape)
        before["gauges"][:, 1] = USUAL
        learner.restore(before, STORED, updates=1)
        self.answers = learner.assess(self.data[0][0].astype("f4")).copy()
        learner.update(DISCOUNT)
        self.after = learner.weights()

    def net(self, agent, plane=0):
        return {name[4:]: w[agent, plane].astype(float) for name, w in self.before.items() if name.startswith("net.")}

    def member(self, agent, member):
        return {name: self.before[f"members.{name}"][agent, member, 0].astype(float) for name in ("first", "second")}

    def places(self, agent, count=None):
        luck = twins.scramble(twins.scramble(SEED, agent), 2)
        return twins.below(twins.scramble(luck, np.arange(count or self.design.batch)), STORED)

    def run(self, weights, states, odds=None):
        """The embedding, the last layer, the values, and a quantile head's odds and quantiles."""
        outputs = twins.layer_outputs(states, self.design.token, self.design.layers, weights)
        embedding, last = outputs[self.design.embedding or -1], outputs[-1]
        if "output" in weights:
            return embedding, last, twins.affine(last, weights["output"]), None, None
        odds, quantiles = twins.quantile_head(last, weights, odds)
        return embedding, last, (odds[..., None] * quantiles[:, ::2]).sum(1), odds, quantiles

    def disagreement(self, agent, embedding):
        members = [self.member(agent, m) for m in range(self.design.members)]
        return np.var([twins.predictions(embedding, **m, actions=self.design.actions) for m in members], 0).sum(-1)

    def q_loss(self, agent):
        """As a function of the weights, with all that the method holds constant computed beforehand."""
        state, after, taken, goes_on, rewards, shares, tolls = (part[self.places(agent)] for part in self.data)
        rows, target = np.arange(len(state)), self.net(agent, 3)
        next_embedding, _, later, later_odds, later_quantiles = self.run(target, after)
        judged = self.run(self.net(agent), after)[2] if self.design.double else later
        best = (judged[:, None] - tolls).argmax(-1)
        discount = DISCOUNT * goes_on[:, None]
        rewards = rewards - discount * np.take_along_axis(tolls, best[..., None], 2)[..., 0]
        frozen_embedding, frozen_last, _, frozen_odds, frozen = self.run(self.net(agent), state)

        def loss(weights):
            _, _, values, _, quantiles = self.run(weights, state, frozen_odds)
            if quantiles is None:
                total = (shares * (values - rewards - discount * later[rows[:, None], best]) ** 2).sum()
            else:
                goals = (
                    rewards[:, None] + discount[:, None] * np.take_along_axis(later_quantiles, best[:, None], 2)[:, ::2]
                )
                errors = quantiles[:, ::2, None] - goals[:, None]
                fractions = (frozen_odds.cumsum(1) - frozen_odds / 2)[..., None, None]
                huber = np.where(np.abs(errors) < 1, errors**2 / 2, np.abs(errors) - 0.5)
                tilted = np.abs(fractions - (errors > 0)) * huber * later_odds[:, None, :, None]
                borders = twins.quantile_head(frozen_last, weights)[0].cumsum(1)[:, :-1, None]
                pulls = 2 * frozen[:, 1::2] - frozen[:, :-1:2] - frozen[:, 2::2]
                total = (shares * (tilted.sum((1, 2)) + (pulls * borders).sum(1))).sum()
            if self.design.propagate:
                ahead = self.disagreement(agent, next_embedding) / USUAL
                ahead = np.maximum(ahead, promises(next_embedding, target)) * (tolls[rows, taken] < FORBIDDEN)
                miss = promises(frozen_embedding, weights)[rows, taken] - PACE.reach * goes_on * ahead.max(1).clip(0)
                total += np.where(np.abs(miss) < 1, miss**2, 2 * np.abs(miss) - 1).sum()
            return total / len(rows)

        return loss

    def member_loss(self, agent, member):
        places = self.places(agent)
        state, after, taken = (part[places] for part in self.data[:3])
        embedding, goal = self.run(self.net(agent), state)[0], self.run(self.net(agent, 3), after)[0]
        luck = twins.scramble(twins.scramble(~np.uint32(SEED), agent), member)
        shares = -np.log(twins.uniform(twins.scramble(luck, places)))[:, None] if self.design.bootstrap else 1

        def loss(weights):
            guess = twins.predictions(embedding, **weights, actions=self.design.actions)[np.arange(len(goal)), taken]
            return (shares * (guess - goal) ** 2).mean()

        return loss

    def check(self):
        design = self.design
        for agent in range(design.agents):
            embedding, _, values, *_ = self.run(self.net(agent), self.data[0][:1])
            ahead = promises(embedding, self.net(agent)) if design.propagate else 0 * values
            expected = np.r_[values[0], self.disagreement(agent, embedding)[0], ahead[0]]
            np.testing.assert_allclose(self.answers[agent, :-2], expected, atol=1e-4, rtol=1e-4)
            moments = {name[4:]: w[agent, 1] for name, w in self.after.items() if name.startswith("net.")}
            check_gradient(self.q_loss(agent), self.net(agent), moments)
            for member in np.flatnonzero(self.after["gauges"][agent, 2:]):
                moments = {name: self.after[f"members.{name}"][agent, member, 1] for name in ("first", "second")}
                check_gradient(self.member_loss(agent, member), self.member(agent, member), moments)
            assert self.after["gauges"][agent, 2:].sum() == (1 if design.one_member else design.members)


def promises(embedding, weights):
    return twins.affine(twins.affine(embedding, weights["outlook"], "leaky_relu"), weights["promise"])


def check_gradient(loss, weights, moments):
    rng = np.random.default_rng(2)
    for name, moment in moments.items():
        gradient = 10 * moment.astype(float)
        for direction in rng.normal(size=(3, *moment.shape)):
            if name.endswith("norm"):
                direction[2:] = 0
            up, down = (loss(weights | {name: weights[name] + step * direction}) for step in (1e-7, -1e-7))
            error = (up - down) / 2e-7 - (gradient * direction).sum()
            assert abs(error) < 2e-3 * np.linalg.norm(gradient) + 1e-7, name


@every_net
def test_gradients_match_finite_differences(device, layers):
    Update(device, replace(PLAIN, layers=layers)).check()


@pytest.mark.parametrize(
    "changes",
    [
        {"batch": 1, "double": False, "one_member": True, "actions": 4},
        {"batch": 75, "agents": 2, "bootstrap": True, "propagate": True, "actions": 2, "member_size": 37},
        {"layers": [Dense(size=150), Dense(size=32)], "embedding": 1, "member_size": 2, "batch": 32},
        {"layers": [Dense(size=10), Quantiles(quantiles=5)], "propagate": True},
    ],
    ids=["single", "propagating", "wide", "quantiles"],
)
def test_every_way_of_learning_matches_finite_differences(device, changes):
    Update(device, replace(PLAIN, **changes)).check()


@every_tuning
def test_other_devices_tunings_match_finite_differences(device, tuning):
    layers = [*EVERY_KIND, Quantiles(quantiles=3)]
    design = replace(PLAIN, layers=layers, embedding=5, batch=11, propagate=True, bootstrap=True)
    Update(tuned(device, tuning), design).check()


def test_adam_and_the_soft_target_match_the_twin(device):
    update = Update(device, PLAIN)

    def step(moments, number):
        mean, square = moments[1] / (1 - 0.9**number), moments[2] / (1 - 0.999**number)
        return mean / np.sqrt(square + 1e-17)

    for name in "net.layer1.weights", "net.output":
        before, after = update.before[name][0], update.after[name][0]
        np.testing.assert_allclose(after[2], 0.001 * (10 * after[1]) ** 2, rtol=1e-4)
        np.testing.assert_allclose(
            after[0], before[0] * (1 - PACE.rate * PACE.decay) - PACE.rate * step(after, 2), atol=1e-5
        )
        np.testing.assert_allclose(after[3], before[3] + PACE.follow * (after[0] - before[3]), atol=1e-6)
    before, after = update.before["members.first"][0, 1], update.after["members.first"][0, 1]
    np.testing.assert_allclose(after[0], before[0] - PACE.member_rate * step(after, 1), atol=2e-5)


def test_running_statistics_follow_the_batches(device):
    update = Update(device, replace(PLAIN, layers=[Normalisation()], batch=32))
    seen = update.data[0][update.places(0)]
    _, _, mean, variance = update.after["net.layer1.norm"][0, 0]
    # The first update stands for as many samples again, with mean 0 and variance 1.
    np.testing.assert_allclose(mean, seen.mean(0) / 2, atol=1e-5)
    np.testing.assert_allclose(variance, (1 + (seen**2).mean(0)) / 2 - mean**2, atol=1e-4)


def test_the_buffer_keeps_the_newest_transitions(device):
    learner = QLearner(device, PLAIN, PACE, capacity=5, seed=0)
    for number in range(7):
        learner.store(np.full(learner.shape.used, number, "f4"))
    assert sorted(learner.state()["buffer"][:, -1]) == [2, 3, 4, 5, 6]


def test_a_misplaced_head_or_an_oversized_buffer_is_refused(device):
    with pytest.raises(UserError, match=r"Layer 1 \(fqf\).*last"):
        QLearner(device, replace(PLAIN, layers=[Quantiles(), Dense(size=3)]), PACE, 5, 0)
    with pytest.raises(UserError, match="too large"):
        QLearner(device, PLAIN, PACE, 10**11, 0)
