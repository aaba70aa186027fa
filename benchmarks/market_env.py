"""Stable-Baselines3's PPO on the Gymnasium market: trains on the demo's first four years, and trades the fifth.

python -m benchmarks.market_env [STEPS]        needs the extra `peers`
"""

import sys
import time

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

from bot.config import Config
from bot.data.demo import demo_market
from bot.data.frames import to_frame
from bot.environment import MarketEnv

WINDOW = 4
CONFIG = Config()


def main(steps: int) -> None:
    torch.set_num_threads(1)
    bars = to_frame(demo_market(CONFIG))
    earlier, later = bars.loc[:"2020"], bars.loc["2021":]  # type: ignore[misc]
    env = MarketEnv(later, WINDOW, config=CONFIG)
    check_env(env)

    env.reset(seed=0)
    env.action_space.seed(0)
    began, over, taken = time.perf_counter(), False, 0
    while not over:
        over, taken = any(env.step(env.action_space.sample())[2:4]), taken + 1
    rate = taken / (time.perf_counter() - began)
    print(f"Random actions: {rate:,.0f} steps a second, net profit {env.run.net_profit:,.2f}")

    envs = make_vec_env(lambda: MarketEnv(earlier, WINDOW, 500, CONFIG), 8, seed=0)
    agent = PPO("MlpPolicy", VecNormalize(envs, norm_obs=False), n_steps=512, batch_size=512, gamma=0.5, seed=0)
    for label, budget in ("Untrained", 0), (f"After {steps:,} steps", steps):
        began = time.perf_counter()
        agent.learn(budget)
        seconds = time.perf_counter() - began
        profit, _ = evaluate_policy(agent, env, 1, warn=False)
        print(f"{label} ({seconds:.0f} s): net profit {profit:,.2f} out of sample")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
