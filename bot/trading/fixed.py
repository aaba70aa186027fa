"""The strategies that need no training."""

from bot.plugins import load_strategy
from strategies.base import Strategy
from strategies.baselines import BASELINES

LEARNERS = ("evd", "genetic")


def fixed(name: str, seed: int) -> Strategy:
    return BASELINES[name](seed) if name in BASELINES else load_strategy(name, seed)
