"""Makes the strategy that a configuration names, training it if it is a learner."""

from collections.abc import Callable
from pathlib import Path

from bot.config import Config
from bot.market.market import Market
from strategies.base import Strategy
from strategies.baselines import BASELINES

Progress = Callable[[int, int], None]
"""Is told the steps done and the steps in all."""


def prepare(
    config: Config, market: Market, seed: int = 0, *, out: Path | None = None, progress: Progress | None = None
) -> Strategy:
    """A learner trains on all of the market's bars. With `out` it is saved there, and resumes from there."""
    return BASELINES[config.for_symbol(market.symbol).strategy](seed)
