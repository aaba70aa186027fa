"""The commands for notebooks, with DataFrames in and out. Each does just what the command of its name does."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from bot import config as configuration
from bot.config import Config
from bot.data.demo import demo_market
from bot.data.frames import ORIGIN, Given, load_frame, to_frame, to_markets
from bot.journal.run import Run
from bot.market.dates import seconds
from bot.market.market import Market, notes_on
from bot.models import training
from bot.models.strategy_file import choose
from bot.research import validation
from bot.research.backtest import backtest
from bot.research.challenge import attempts
from bot.research.keeping import Keeper
from bot.research.search.optimization import Optimizer
from bot.research.summary import by_symbol, summarise
from kernels.errors import UserError

__all__ = [
    "ChallengeOdds",
    "Model",
    "Optimization",
    "Replay",
    "UserError",
    "Validation",
    "challenge",
    "demo_bars",
    "load_bars",
    "optimize",
    "replay",
    "settings",
    "train",
    "validate",
]

File = str | PathLike[str]


class Model(NamedTuple):
    path: Path
    note: str
    """What the held-back bars showed, and whether the model therefore trades."""
    curves: pd.DataFrame
    """One row per generation or episode, of the first symbol."""
    findings: pd.DataFrame
    """What the screen found."""

    def __fspath__(self) -> str:
        return str(self.path)


class Replay(NamedTuple):
    summary: pd.DataFrame
    """The key figures, with a row for the strategy and one for each baseline."""
    trades: pd.DataFrame
    decisions: pd.DataFrame
    equity: pd.DataFrame
    halts: pd.DataFrame
    notes: list[str]
    symbols: pd.DataFrame
    """Each symbol's result."""


class Validation(NamedTuple):
    verdict: str
    """Either "edge" or "no edge"."""
    conclusion: str
    checks: pd.DataFrame
    folds: pd.DataFrame
    seeds: pd.DataFrame
    replay: Replay
    """Of all the folds, end to end."""


class Optimization(NamedTuple):
    best: dict[str, Any]
    """The choice on all the bars."""
    tried: int
    overfit_probability: float | None
    choices: pd.DataFrame
    """One row per fold."""
    validation: Validation
    """Of the whole procedure."""


class ChallengeOdds(NamedTuple):
    risks: pd.DataFrame
    """One row per risk per trade."""
    notes: list[str]


def settings(file: File | None = None, **tables: Any) -> Config:
    """The file, or `config.toml` if there is one, with changes such as `risk={"lots": 0.1}`."""
    return configuration.load(None if file is None else Path(file), [tables])


def load_bars(file: File, symbol: str | None = None, *, config: Config | None = None) -> pd.DataFrame:
    """A history file's bars, indexed by their opening time on the server's clock."""
    frame = load_frame(f"{symbol}={fspath(file)}" if symbol else fspath(file), _given(config))
    for note in frame.attrs[ORIGIN]["notes"]:
        warnings.warn(f"{fspath(file)}: {note}", stacklevel=2)
    return frame


def demo_bars(seed: int = 0, *, config: Config | None = None) -> pd.DataFrame:
    """The synthetic market, which has a planted edge."""
    return to_frame(demo_market(_given(config), seed))


def train(
    bars: Given | list[Given],
    out: File,
    strategy: str | None = None,
    *,
    also: Given | Sequence[Given] = (),
    seed: int = 0,
    config: Config | None = None,
) -> Model:
    """Trains a learner on all these bars and saves it. For several symbols, `out` is a folder. It can resume."""
    config = choose(_given(config), strategy)
    company = training.Company(config, _remarked(to_markets(bars, config, also)))
    path, learners = training.train_each(company, seed, Path(out))
    cards = [learner.card for learner in learners]
    curves = {name: pd.Series(values, dtype=float) for name, values in cards[0].curves.items()}
    findings = [{"symbol": card.symbol, **found.model_dump()} for card in cards for found in card.findings]
    note = "\n".join(training.accounts(cards)) if cards[1:] else cards[0].note
    return Model(path, note, pd.DataFrame(curves), pd.DataFrame(findings))


def replay(
    bars: Given | list[Given],
    strategy: File | None = None,
    *,
    also: Given | Sequence[Given] = (),
    model: File | None = None,
    start: str | date | None = None,
    end: str | date | None = None,
    seed: int = 0,
    out: File | None = None,
    config: Config | None = None,
) -> Replay:
    """Trades from `start` up to but without `end`. Without a model, a learner first trains on the earlier bars."""
    config = choose(_given(config), _name(strategy), None if model is None else Path(model))
    markets = _remarked(to_markets(bars, config, also, start=_seconds(start), end=_seconds(end)))
    found = backtest(config, markets, _seconds(start), _seconds(end), seed, None if out is None else Path(out))
    return _tables(found.run, found.baselines, [*found.notes, *found.warnings])


def validate(
    bars: Given | list[Given],
    strategy: File | None = None,
    *,
    also: Given | Sequence[Given] = (),
    seed: int = 0,
    out: File | None = None,
    scheduler: str | None = None,
    config: Config | None = None,
) -> Validation:
    """Walks forward through these bars, and tests the result against luck."""
    config = choose(_given(config), _name(strategy))
    markets = _remarked(to_markets(bars, config, also))
    keeper = Keeper("validate", config, markets, seed, None if out is None else Path(out))
    found = validation.validate(config, markets, seed, scheduler=scheduler)
    keeper.keep_finding(found)
    return _validation(found)


def optimize(
    bars: Given | list[Given],
    strategy: File | None = None,
    over: Mapping[str, Iterable[Any]] = {},
    *,
    also: Given | Sequence[Given] = (),
    budget: int | None = None,
    seed: int = 0,
    out: File | None = None,
    scheduler: str | None = None,
    config: Config | None = None,
) -> Optimization:
    """Searches the file's parameters, and the values in `over`, before each fold, and judges the whole procedure."""
    config = choose(_given(config), _name(strategy))
    markets = _remarked(to_markets(bars, config, also))
    optimizer = Optimizer(config, markets, over, seed=seed, budget=budget)
    keeper = Keeper("optimize", config, markets, seed, None if out is None else Path(out))
    finding, result = found = optimizer.run(scheduler)
    keeper.keep_finding(finding, found.headline(), tuning=result)
    return Optimization(**found.headline(), choices=pd.DataFrame(result.choices), validation=_validation(finding))


def challenge(
    bars: Given | list[Given],
    strategy: File | None = None,
    *,
    also: Given | Sequence[Given] = (),
    model: File | None = None,
    seed: int = 0,
    out: File | None = None,
    config: Config | None = None,
) -> ChallengeOdds:
    """The chance of passing the prop firm's test that the settings under "challenge" describe."""
    config = choose(_given(config), _name(strategy), None if model is None else Path(model))
    markets = _remarked(to_markets(bars, config, also))
    keeper = Keeper("challenge", config, markets, seed, None if out is None else Path(out))
    found = attempts.challenge(config, markets, seed)
    keeper.keep_challenge(found)
    return ChallengeOdds(pd.DataFrame(found.figures()["risks"]), found.odds.notes)


def _validation(found: validation.Finding) -> Validation:
    walk = _tables(found.run, found.baselines, [*found.learnt, *found.cautions, found.reach])
    return Validation(found.verdict, found.conclusion, pd.DataFrame(found.checks), found.folds, found.seeds, walk)


def _tables(run: Run, others: Mapping[str, Run], notes: list[str]) -> Replay:
    runs = {"strategy": run, **others}
    summary = pd.DataFrame(map(summarise, runs.values()), list(runs))
    results = by_symbol(run)
    symbols = pd.DataFrame(results.values(), list(results))
    return Replay(summary, run.trades, run.decisions, run.equity, run.halts, notes, symbols)


def _remarked(markets: list[Market]) -> list[Market]:
    for note in notes_on(markets):
        warnings.warn(note, stacklevel=3)
    return markets


def _given(config: Config | None) -> Config:
    if not isinstance(config, Config | None):
        raise UserError(f"config= takes what settings() gives, not a {type(config).__name__}.")
    return config or settings()


def _name(strategy: File | None) -> str | None:
    if not isinstance(strategy, str | PathLike | None):
        raise UserError("A strategy is a name or a file. To try a function, put it in a file with %%writefile.")
    return None if strategy is None else fspath(strategy)


def _seconds(when: str | date | None) -> int | None:
    return None if when is None else seconds(str(when))
