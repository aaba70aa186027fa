"""Training time until CartPole-v1 is solved, beside Stable-Baselines3's DQN. `python -m benchmarks.cart_pole`

Needs the extra `peers`. About every 2,000 steps the greedy policy is tested, off the clock. It has solved the task
once its mean return over 100 episodes is 475 or more.
"""

import time
from collections.abc import Callable, Iterator
from statistics import median

import gymnasium
import numpy as np

from strategies.gym import agent_for, episodes

TASK, SOLVED, TESTS, STRETCH, MOST_STEPS, SEEDS = "CartPole-v1", 475, 100, 2048, 100_000, range(5)
Policy = Callable[[np.ndarray], int]
Training = Iterator[tuple[int, Policy]]
"""Pauses after each stretch, with the steps so far."""


def evd(seed: int) -> Training:
    env = gymnasium.make(TASK)
    agent, due = agent_for(env, seed=seed), STRETCH
    for _ in episodes(agent, env, seed=seed):
        if agent.learner.stored >= due:
            due += STRETCH
            yield agent.learner.stored, agent.act


def dqn(seed: int) -> Training:
    """With the settings that RL Baselines3 Zoo has tuned for this task, which explores for the first 8,000 steps."""
    from stable_baselines3 import DQN

    model = DQN(
        "MlpPolicy", TASK, learning_rate=2.3e-3, batch_size=64, buffer_size=100_000, learning_starts=1000, gamma=0.99,
        target_update_interval=10, train_freq=256, gradient_steps=128, policy_kwargs={"net_arch": [256, 256]},
        seed=seed,
    )  # fmt: skip
    model.exploration_schedule = lambda _: max(0.04, 1 - 0.96 * model.num_timesteps / 8000)
    while True:
        model.learn(STRETCH, reset_num_timesteps=False)
        yield model.num_timesteps, lambda state: int(model.predict(state, deterministic=True)[0])


def solves(policy: Policy) -> bool:
    env, spare = gymnasium.make(TASK), TESTS * (500 - SOLVED)
    for episode in range(TESTS):
        state, over = env.reset(seed=1000 + episode)[0], False
        spare -= 500
        while not over:
            state, _, fell, cut_short, _ = env.step(policy(state))
            spare, over = spare + 1, fell or cut_short
        if spare < 0:
            return False
    return True


def effort(training: Training) -> tuple[float, float]:
    """Steps and seconds; infinite if it is not solved."""
    seconds = steps = 0.0
    while steps < MOST_STEPS:
        began = time.perf_counter()
        steps, policy = next(training)
        seconds += time.perf_counter() - began
        if solves(policy):
            return steps, seconds
    return np.inf, np.inf


def main() -> None:
    print("| Agent | Seeds that solved it | Median steps | Median seconds |\n|---|---|---|---|")
    for name, learner in ("EVD", evd), ("Stable-Baselines3 DQN", dqn):
        steps, seconds = zip(*(effort(learner(seed)) for seed in SEEDS), strict=True)
        solved = f"{np.isfinite(steps).sum()} of {len(SEEDS)}"
        print(f"| {name} | {solved} | {median(steps):,.0f} | {median(seconds):.1f} |", flush=True)


if __name__ == "__main__":
    main()
