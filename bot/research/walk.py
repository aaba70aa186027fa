"""Walking forward: each fold is traded by a strategy that has seen only earlier bars."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel

from bot.config import Config
from bot.config.research import ValidationSettings
from bot.engine.records import Decision, Event, Fill
from bot.journal.run import Run
from bot.market.bars import iso
from bot.market.market import Market
from bot.models.training import Progress
from bot.research.replay import replay
from kernels.errors import UserError
from strategies.base import Strategy
from strategies.baselines import Random
from strategies.learner import Card, Learner

FEWEST_BARS = 100
"""In a fold, and in the first training."""


class Study(NamedTuple):
    """What is tested, and on what."""

    config: Config
    market: Market
    train: Callable[..., Strategy]
    """Is called like `bot.models.training.prepare`."""
    tuned: "Mapping[Fold, Config]"
    """What a search chose for each fold, in place of `config`."""


class Fold(NamedTuple):
    """Places in the history. It trains on `bars[:trained]` and trades `bars[start:end]`."""

    trained: int
    start: int
    end: int


class Leg(NamedTuple):
    """One fold with one seed: the unit of work that is saved, and that a cluster shares out."""

    fold: Fold
    seed: int
    at_random: bool = False
    """Traded by the random baseline instead."""

    @property
    def bars(self) -> int:
        """Those that it trains on or trades."""
        return self.fold.end - self.fold.start + (0 if self.at_random else self.fold.trained)


class Outcome(BaseModel):
    """What came of one leg."""

    version: Literal[1] = 1
    net_profit: float
    end: int
    decided: list[Decision]
    fills: list[Fill]
    events: list[Event]
    card: Card | None


def plan(bars: int, settings: ValidationSettings, *, trains: bool) -> list[Fold]:
    """A strategy that does not train trades from the second bar on, when the first has closed."""
    if not trains:
        if bars <= (fewest := FEWEST_BARS * settings.folds):
            raise UserError(f"{bars:,} bars are too few for {settings.folds} folds: validate needs over {fewest:,}.")
        return [Fold(0, start, end) for start, end in _stretches(1, bars, settings.folds)]
    first = round(bars * settings.training_percent / 100)
    if min(first - settings.gap_bars, (bars - first) // settings.folds) < FEWEST_BARS:
        share = settings.training_percent / 100
        needed = max((FEWEST_BARS + settings.gap_bars) / share, FEWEST_BARS * settings.folds / (1 - share))
        raise UserError(
            f"{bars:,} bars are too few for {settings.folds} folds and a gap of {settings.gap_bars:,} bars: "
            f"validate needs at least {needed + 1:,.0f}, and a learner needs years."
        )
    return [Fold(start - settings.gap_bars, start, end) for start, end in _stretches(first, bars, settings.folds)]


def _stretches(first: int, end: int, count: int) -> Iterable[tuple[int, int]]:
    return pairwise(np.linspace(first, end, count + 1).round().astype(int).tolist())


def walk(study: Study, leg: Leg, out: Path | None = None, progress: Progress | None = None) -> Outcome:
    """Trains, resumably if `out` names a model file, and then trades the fold."""
    config, market, train = study.tuned.get(leg.fold, study.config), study.market, study.train
    trained, start, end = leg.fold
    past = market._replace(bars=market.bars[:trained])
    strategy = Random(leg.seed) if leg.at_random else train(config, past, leg.seed, out=out, progress=progress)
    card = strategy.card.model_copy(deep=True) if isinstance(strategy, Learner) else None
    known, opening = market._replace(bars=market.bars[:end]), int(market.bars["time"][start])
    if card and card.last_bar >= opening:
        raise UserError(
            f"The model that training starts from has seen bars up to {iso(card.last_bar)}, so the fold from "
            f"{iso(opening)} would be in sample. Give later bars, or leave out genetic.start_from."
        )
    run = replay(config, [known], {market.symbol: strategy}, opening, seed=leg.seed, afresh=True)
    for decision in run.decided:
        decision.detail = decision.experience = None
    records = {"decided": run.decided, "fills": run.fills, "events": run.events}
    return Outcome.model_validate({"net_profit": run.net_profit, "end": run.end, "card": card} | records)


def join(config: Config, market: Market, outcomes: Sequence[Outcome]) -> Run:
    """The folds of one seed, end to end. Each began with the opening balance; here their profits add up."""
    decided, fills, made = [*outcomes[0].decided], [*outcomes[0].fills], outcomes[0].net_profit
    for outcome in outcomes[1:]:
        taken = max((fill.position for fill in fills), default=0)
        decided += [replace(decision, result=decision.result + made) for decision in outcome.decided]
        fills += [fill._replace(position=fill.position + taken) for fill in outcome.fills]
        made = round(made + outcome.net_profit, 2)
    events = [event for outcome in outcomes for event in outcome.events]
    balance, bars = config.simulator.balance, {market.symbol: market.bars}
    return Run(balance, market.terms.currency, made, outcomes[-1].end, decided, fills, events, bars)
