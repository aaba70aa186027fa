"""Walking forward: each fold is traded by a strategy that has seen only earlier bars."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from operator import attrgetter
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from bot.config import Config
from bot.config.research import ValidationSettings
from bot.engine.records import Decision, Event, Fill
from bot.journal.run import Run
from bot.market.bars import iso
from bot.market.market import Market, Watched, opening_times
from bot.models.training import LEARNERS, Company, Progress
from bot.research.replay import replay
from kernels.errors import UserError
from strategies.base import Strategy
from strategies.baselines import Constant, Random
from strategies.inputs import needed_bars
from strategies.learner import Card, Learner

FEWEST_BARS = 100
"""In a fold, and in the first training."""
_FIELDS = attrgetter(*Decision.__match_args__)


@dataclass
class Study:
    """What is tested, and on what."""

    config: Config
    markets: Sequence[Market]
    train: Callable[..., Strategy]
    """Is called like `bot.models.training.prepare`."""
    tuned: Mapping[Fold, Config]
    """What a search chose for each fold, in place of `config`."""
    pasts: dict[Fold, Company] = field(default_factory=dict, repr=False)
    """Each keeps its screen for the next seed."""

    @cached_property
    def times(self) -> NDArray[np.int64]:
        return opening_times(self.markets)

    def past(self, fold: Fold) -> Company:
        if fold not in self.pasts:
            whole = Company(self.tuned.get(fold, self.config), self.markets)
            self.pasts[fold] = whole.before(int(self.times[fold.trained]))
        return self.pasts[fold]


class Fold(NamedTuple):
    """Places among the bars' times. It trains on `[:trained]` and trades `[start:end]`."""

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
    def name(self) -> str:
        return f"{self.fold.start}-{self.seed}{'-random' * self.at_random}"

    @property
    def bars(self) -> int:
        """Those that it trains on or trades."""
        return self.fold.end - self.fold.start + (0 if self.at_random else self.fold.trained)


class Outcome(BaseModel):
    """What came of one leg."""

    version: Literal[2] = 2
    net_profit: float
    end: int
    decided: list[Decision]
    fills: list[Fill]
    events: list[Event]
    cards: list[Card]
    doubtful: int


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


def walk(study: Study, leg: Leg, folder: Path | None = None, progress: Progress | None = None) -> Outcome:
    """Trains, resumably if there is a `folder` for the models, and then trades the fold."""
    config, past = study.tuned.get(leg.fold, study.config), study.past(leg.fold)
    start, end = int(study.times[leg.fold.start]), int(study.times[leg.fold.end - 1]) + 1
    traded = [market.between(None, end) for market in study.markets if len(market.between(start, end).bars)]
    strategies: dict[str, Strategy] = {}
    for place, symbol in enumerate(market.symbol for market in traded):
        own, out = config.for_symbol(symbol), folder and folder / f"{leg.name}-{place}.safetensors"
        if leg.at_random:
            strategies[symbol] = Random(leg.seed + place)
        elif len(study.markets) > 1 and _too_young(own, past.market(symbol)):
            strategies[symbol] = Constant(0, "too little history to learn from")
        else:
            strategies[symbol] = study.train(
                config, past.market(symbol), leg.seed, out=out, progress=progress, company=past
            )
    cards = [each.card.model_copy(deep=True) for each in strategies.values() if isinstance(each, Learner)]
    if (seen := max((card.last_bar for card in cards), default=0)) >= start:
        raise UserError(
            f"The model that training starts from has seen bars up to {iso(seen)}, so the fold from "
            f"{iso(start)} would be in sample. Give later bars, or leave out genetic.start_from."
        )
    idle = [Watched(m.symbol, m.between(None, end).bars, m.source) for m in study.markets if m.symbol not in strategies]
    traded[0] = traded[0]._replace(also=(*traded[0].also, *idle))
    run = replay(config, traded, strategies, start, seed=leg.seed, afresh=True)
    for decision in run.decided:
        decision.detail = decision.experience = None
    records = {"decided": run.decided, "fills": run.fills, "events": run.events, "doubtful": run.doubtful}
    return Outcome.model_construct(None, net_profit=run.net_profit, end=run.end, cards=cards, **records)  # type: ignore[arg-type]


def _too_young(config: Config, past: Market) -> bool:
    """A symbol whose history starts later than the others' sits out the folds before it can be learnt."""
    return config.strategy in LEARNERS and len(past.bars) < needed_bars(getattr(config, config.strategy))


def join(config: Config, markets: Sequence[Market], outcomes: Sequence[Outcome]) -> Run:
    """The folds of one seed, end to end. Each began with the opening balance; here their profits add up."""
    decided, fills, made = [*outcomes[0].decided], [*outcomes[0].fills], outcomes[0].net_profit
    for outcome in outcomes[1:]:
        taken = max((fill.position for fill in fills), default=0)
        decided += [_after(made, decision) for decision in outcome.decided]
        fills += [fill._replace(position=fill.position + taken) for fill in outcome.fills]
        made = round(made + outcome.net_profit, 2)
    events = [event for outcome in outcomes for event in outcome.events]
    return Run(
        balance=config.simulator.balance,
        currency=markets[0].terms.currency,
        net_profit=made,
        end=outcomes[-1].end,
        decided=decided,
        fills=fills,
        events=events,
        bars={market.symbol: market.bars for market in markets},
        doubtful=sum(outcome.doubtful for outcome in outcomes),
    )


def _after(made: float, decision: Decision) -> Decision:
    later = Decision(*_FIELDS(decision))  # takes a fifth of the time of `replace`
    later.result += made
    return later
