"""Makes the strategy that a configuration names: a fixed one, a learner trained on a market, or a saved model."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from bot.config import Config
from bot.market.market import Market
from bot.market.names import same_market
from bot.models.company import Company
from bot.models.job import Job, Progress, claim
from kernels.errors import UserError
from strategies.base import Strategy
from strategies.baselines import BASELINES
from strategies.learner import Card, Learner
from strategies.parameters import Value

if TYPE_CHECKING:
    from bot.models.genetic import Scorer

LEARNERS = ("evd", "genetic")
USE = {"min_t", "caution", "keep_learning", "explore", "inputs"}
"""The settings that only say how a model is used."""

Stage = Callable[[str], AbstractContextManager[Progress | None]]
"""Opens a progress bar with this label."""

# OpenCL takes a second to start, so what needs it is imported where it is used.


def no_progress(label: str) -> AbstractContextManager[None]:
    return nullcontext()


def prepare(
    config: Config,
    market: Market,
    seed: int = 0,
    *,
    out: Path | None = None,
    progress: Progress | None = None,
    company: Company | None = None,
) -> Strategy:
    """A learner trains on all of the market's bars. With `out` it is saved there, and an interrupted run resumes."""
    own = config.for_symbol(market.symbol)
    if own.strategy in LEARNERS:
        return train(Job(config, market, seed, out, progress, company))
    return fixed(own.strategy, seed, own.parameters)


def fixed(name: str, seed: int = 0, parameters: Mapping[str, Value] = {}) -> Strategy:
    """A baseline, or the strategy in a user's file."""
    from bot.models.strategy_file import load_strategy

    return BASELINES[name](seed) if name in BASELINES else load_strategy(name, seed, parameters)


def train(job: Job, scorer: Scorer | None = None) -> Learner:
    from bot.models import evd, genetic

    if job.out:
        claim(job.out)
    return evd.train(job) if job.strategy == "evd" else genetic.train(job, scorer)


def train_each(
    company: Company, seed: int, out: Path | None, stage: Stage = no_progress, run: Callable[[Job], Learner] = train
) -> tuple[Path, list[Learner]]:
    """A model for each symbol, and where they are: one file, or a folder for several. By default it is in `models`."""
    jobs = {market.symbol: Job(company.config, market, seed, company=company) for market in company.markets}
    first = next(iter(jobs.values()))
    name = f"{company.config.market.timeframe}-{first.strategy}-{first.run}"
    out = out or Path("models", name if len(jobs) > 1 else f"{first.market.symbol}-{name}.safetensors")
    if len(jobs) > 1 and out.is_file():
        raise UserError(f"{out} is a file, but the models of several symbols go into a folder. Name another place.")
    learners = []
    for symbol, job in jobs.items():
        job.out = out / f"{quote(symbol, safe='')}.safetensors" if len(jobs) > 1 else out
        with stage(f"Training {job.strategy} on {len(job.market.bars):,} bars of {symbol}") as progress:
            job.progress = progress or job.progress
            learners.append(run(job))
    return out, learners


def load(config: Config, symbol: str, path: Path) -> Learner:
    """A model keeps the settings that it was trained with, but for the few that only say how it is used."""
    from bot.models.job import device_for, sight_of
    from strategies import models
    from strategies.evd import Evd
    from strategies.genetic import Champion
    from strategies.guided import GuidedChampion, GuidedEvd
    from strategies.screen.guide import Guide

    model = models.read(path := model_file(path, symbol))
    card, timeframe = model.card, config.market.timeframe
    if not card.finished:
        raise UserError(f"{path} is the checkpoint of an unfinished training. Run the same `train` again to finish it.")
    if card.timeframe != timeframe or not same_market(symbol, card.symbol):
        raise UserError(
            f"{path} was trained on {card.symbol} {card.timeframe}, so it cannot trade {symbol} {timeframe}."
        )
    configured = getattr(config, card.strategy)
    use = configured.model_dump(include=USE if card.inputs_digest else USE - {"inputs"}, exclude_unset=True)
    if card.strategy == "evd":
        use["explore"] = configured.explore
    settings, device = configured.model_validate(card.settings | use), device_for(config, card.strategy)
    sight = sight_of(model, settings)
    kinds = (GuidedEvd, GuidedChampion) if isinstance(sight, Guide) else (Evd, Champion)
    return kinds[card.strategy == "genetic"].restore(model, settings, sight, device)


def model_file(path: Path, symbol: str) -> Path:
    """The path itself, or the symbol's model in a folder that `train` wrote."""
    if not path.is_dir():
        return path
    files = {unquote(file.stem): file for file in sorted(path.glob("*.safetensors"))}
    if (name := symbol if symbol in files else next((name for name in files if same_market(name, symbol)), "")) == "":
        raise UserError(f"{path} is a folder, and holds no model of {symbol}.")
    return files[name]


def accounts(cards: Sequence[Card]) -> list[str]:
    """What the learners have to tell, a line for each thing. Symbols that would say the same say it once."""
    symbols: dict[tuple[str, ...], list[str]] = {}
    for card in cards:
        symbols.setdefault(tuple(card.account()), []).append(card.symbol)
    told: dict[str, None] = {}
    for (note, *more), names in ((lines, names) for lines, names in symbols.items() if lines):
        told |= dict.fromkeys([f"{', '.join(names)}, after training: {note}", *(f"  {line}" for line in more)])
    return sorted(told, key=lambda line: line.startswith("  Try"))


def device_name(config: Config) -> str:
    from bot.models.job import device_for

    return device_for(config, config.strategy).name
