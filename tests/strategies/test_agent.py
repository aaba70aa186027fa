from itertools import islice

import gymnasium
import numpy as np
import pytest

from benchmarks.deep_sea import DeepSea
from kernels.errors import UserError
from strategies.agent import Agent, Transition
from strategies.gym import agent_for, episodes
from strategies.settings import EvdSettings

STATES = np.eye(6, dtype=np.float32)


@pytest.mark.parametrize("noisy", [False, True])
def test_disagreement_fades_for_a_much_tried_action_and_stays_for_an_untried_one(noisy):
    agent, random = Agent(6, 2, EvdSettings(min_buffer=20), seed=0), np.random.default_rng(0)

    def disagreement_after(tries):
        for _ in range(tries):
            agent.observe(Transition(STATES[0], 0, 0.0, STATES[random.integers(1, 6) if noisy else 1]))
        return agent.assess(STATES[0]).disagreement

    before, after = disagreement_after(20), disagreement_after(3000)
    assert after[0] < before[0] / 10
    assert after[1] > max(before[1] / 2, 10 * after[0])


def test_values_come_to_the_discounted_rewards_and_an_ending_has_no_future():
    agent = Agent(6, 2, EvdSettings(discount=0.5, min_buffer=20), seed=0)
    for _ in range(1000):
        agent.observe(Transition(STATES[0], 0, [0.0, 0.25], STATES[1]))
        agent.observe(Transition(STATES[1], 1, [2.0, -1.0], STATES[0], ended=True))
    values = [agent.assess(state).values for state in STATES[:2]]
    np.testing.assert_allclose(values, [[1, 1.25], [2, -1]], atol=0.05)


@pytest.mark.parametrize(("bonus", "finds"), [(1, True), (0, False)])
def test_disagreement_leads_it_to_a_small_deep_seas_treasure(bonus, finds):
    sea = DeepSea(10, seed=0, noisy_tv=True)
    agent = agent_for(sea, EvdSettings(bonus=bonus, epsilon=0 if bonus else 0.1))
    assert any(gain > 0.5 for gain in islice(episodes(agent, sea), 250)) == finds


def test_an_environment_without_discrete_actions_is_refused():
    with pytest.raises(UserError, match="Discrete"):
        agent_for(gymnasium.make("Pendulum-v1"))
