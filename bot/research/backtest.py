"""An out-of-sample replay from start to finish: split the bars, train on the earlier ones, trade the later."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from bot.config import Config
from bot.engine.records import EventKind
from bot.journal.run import Run
from bot.journal.wording import event_text
from bot.market.bars import iso
from bot.market.market import Market
from bot.models import training
from bot.models.training import Stage, accounts, no_progress
from bot.research import trials
from bot.research.baselines import baselines
from bot.research.hindrances import hindrances
from bot.research.keeping import Keeper
from bot.research.replay import replay
from kernels.errors import UserError
from strategies.base import Strategy
from strategies.learner import Card, Learner

TRAINING_SHARE = 0.7
"""Of the bars, when no date says where trading starts."""


class UnseenRun(NamedTuple):
    run: Run
    cards: list[Card]
    """Of the learners, as they were before they traded."""


class Backtest(NamedTuple):
    run: Run
    cards: list[Card]
    baselines: dict[str, Run]
    notes: list[str]
    """On the learners and their changes of model."""
    warnings: list[str]
    report: Path | None


def backtest(
    config: Config,
    markets: Sequence[Market],
    start: int | None = None,
    end: int | None = None,
    seed: int = 0,
    out: Path | None = None,
    stage: Stage = no_progress,
) -> Backtest:
    """All that `replay` does, as a command or in a notebook. With `out`, the report and the tables go there."""
    keeper = Keeper("replay", config, markets, seed, out)
    run, cards = trade_unseen(config, markets, start, end, seed, stage)
    if not any(market.synthetic for market in markets):
        trials.record(config, markets, seed)
    others, warnings = baselines(config, markets, run), list(hindrances(run))
    report = keeper.keep(run, baselines=others, cards=cards, warnings=warnings)
    notes = [*accounts(cards), *_endings(run)]
    for event in run.events:
        if event.time and event.kind in (EventKind.NEW_MODEL, EventKind.MODEL_STAYS):
            notes.append(f"{event.symbol} {iso(event.time)}: {event_text(event)}")
    return Backtest(run, cards, others, notes, warnings, report)


def _endings(run: Run) -> Iterator[str]:
    lasts = {decision.symbol: decision.time for decision in run.decided}
    for symbol, last in lasts.items():
        if last < run.decided[-1].time:
            yield f"The history of {symbol} ends at {iso(last)}, before the others: what was open is closed there."


def trade_unseen(
    config: Config,
    markets: Sequence[Market],
    start: int | None = None,
    end: int | None = None,
    seed: int = 0,
    stage: Stage = no_progress,
) -> UnseenRun:
    """Without `start`, trading starts after what a given model has seen, or after the bars that go to training."""
    if twice := [symbol for symbol, count in Counter(market.symbol for market in markets).items() if count > 1]:
        raise UserError(f"Two histories are of {twice[0]}: name each one's symbol, as in --data GBPUSD=FILE.")
    if start is not None and end is not None and start >= end:
        raise UserError(f"--from {iso(start)} is not before --to {iso(end)}.")
    config.check_tables([market.symbol for market in markets])
    configs = {market.symbol: config.for_symbol(market.symbol) for market in markets}
    models = {symbol: training.load(own, symbol, own.model) for symbol, own in configs.items() if own.model}
    untrained = [m for m in markets if m.symbol not in models and configs[m.symbol].strategy in training.LEARNERS]
    for market in markets:
        _check_dates(market, start, end)
    if start is None:
        splits = [market.between(None, end).bars["time"] for market in untrained]
        starts = [int(times[int(TRAINING_SHARE * len(times))]) for times in splits]
        start = max([*starts, *(model.card.last_bar + 1 for model in models.values())], default=None)
    for market in markets:
        if model := models.get(market.symbol):
            _check_unseen(model.card, market, start or 0, end)
        _check_dates(market, start, end)
    strategies: dict[str, Strategy] = dict(models)
    company = training.Company(config, markets).before(start)
    for market in markets:
        own = configs[market.symbol]
        if any(market is other for other in untrained):
            if not len((earlier := market.between(None, start)).bars):
                raise UserError(f"{market.source} has no bars to train on before --from: give a later date.")
            with stage(f"Training {own.strategy} on {len(earlier.bars):,} bars of {market.symbol}") as progress:
                strategies[market.symbol] = training.prepare(own, earlier, seed, progress=progress, company=company)
        elif market.symbol not in models:
            strategies[market.symbol] = training.fixed(own.strategy, seed, own.parameters)
    cards = [strategy.card.model_copy(deep=True) for strategy in strategies.values() if isinstance(strategy, Learner)]
    with stage("Trading") as progress:
        return UnseenRun(replay(config, markets, strategies, start, end, seed=seed, progress=progress), cards)


def _check_dates(market: Market, start: int | None, end: int | None) -> None:
    times = market.between(None, end).bars["time"]
    if not len(times) or times[-1] < (start or 0):
        first, last = market.bars["time"][[0, -1]]
        raise UserError(f"No bars to trade between these dates: {market.source} runs from {iso(first)} to {iso(last)}.")


def _check_unseen(card: Card, market: Market, start: int, end: int | None) -> None:
    """Bars before its training are no fair test either, since the model knows what came after them."""
    times = market.between(None, end).bars["time"]
    if times[min(int(times.searchsorted(start)), len(times) - 1)] <= card.last_bar:
        fix = "start later, or leave out --from" if times[-1] > card.last_bar else "give it later bars"
        raise UserError(
            f"The model has seen {card.symbol} up to {iso(card.last_bar)}, so this would be in sample: {fix}."
        )
