"""Makes the strategy that a configuration names: a fixed one, a learner trained on a market, or a saved model."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from bot.config import Config
from bot.market.market import Market
from bot.models.job import Job, Progress, claim
from kernels.errors import UserError
from strategies.base import Strategy
from strategies.baselines import BASELINES
from strategies.learner import Learner
from strategies.parameters import Value

if TYPE_CHECKING:
    from bot.models.genetic import Scorer

__all__ = ["LEARNERS", "Job", "Progress", "claim", "device_name", "fixed", "load", "prepare", "train"]

LEARNERS = ("evd", "genetic")
USE = {"min_t", "caution", "keep_learning", "explore"}
"""The settings that only say how a model is used."""

# OpenCL takes a second to start, so what needs it is imported where it is used.


def prepare(
    config: Config, market: Market, seed: int = 0, *, out: Path | None = None, progress: Progress | None = None
) -> Strategy:
    """A learner trains on all of the market's bars. With `out` it is saved there, and an interrupted run resumes."""
    own = config.for_symbol(market.symbol)
    if own.strategy in LEARNERS:
        return train(Job(config, market, seed, out, progress))
    return fixed(own.strategy, seed, own.parameters)


def fixed(name: str, seed: int = 0, parameters: Mapping[str, Value] = {}) -> Strategy:
    """A baseline, or the strategy in a user's file."""
    from bot.models.strategy_file import load_strategy

    return BASELINES[name](seed) if name in BASELINES else load_strategy(name, seed, parameters)


def train(job: Job, scorer: "Scorer | None" = None) -> Learner:
    from bot.models import evd, genetic

    if job.out:
        claim(job.out)
    return evd.train(job) if job.strategy == "evd" else genetic.train(job, scorer)


def load(config: Config, symbol: str, path: Path) -> Learner:
    """A model keeps the settings that it was trained with, but for the few that only say how it is used."""
    from bot.market.names import same_market
    from bot.models.job import device_for
    from strategies import models
    from strategies.evd import Evd
    from strategies.genetic import Champion

    model = models.read(path)
    card, timeframe = model.card, config.market.timeframe
    if not card.finished:
        raise UserError(f"{path} is the checkpoint of an unfinished training. Run the same `train` again to finish it.")
    if card.timeframe != timeframe or not same_market(symbol, card.symbol):
        raise UserError(
            f"{path} was trained on {card.symbol} {card.timeframe}, so it cannot trade {symbol} {timeframe}."
        )
    device = device_for(config, card.strategy)
    if card.strategy == "genetic":
        use = config.genetic.model_dump(include=USE, exclude_unset=True)
        return Champion.restore(model, config.genetic.model_validate(card.settings | use), device)
    use = config.evd.model_dump(include=USE, exclude_unset=True)
    return Evd.restore(model, config.evd.model_validate(card.settings | use | {"explore": config.evd.explore}), device)


def device_name(config: Config) -> str:
    from bot.models.job import device_for

    return device_for(config, config.strategy).name
