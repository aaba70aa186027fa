"""An out-of-sample replay from start to finish: split the bars, train on the earlier ones, trade the later."""

import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bot.config import Config
from bot.engine.cycle import Cycle
from bot.engine.records import HALTS
from bot.engine.replay import replay
from bot.journal.run import Run
from bot.market.bars import iso
from bot.market.market import Market
from bot.models import training
from bot.models.background import at_once
from bot.models.checkpoints import Checkpoints
from bot.models.upkeep import Upkeep
from kernels.errors import UserError
from strategies.base import Strategy
from strategies.learner import Card, Learner

TRAINING_SHARE = 0.7
"""Of the bars, when no date says where trading starts."""
CHECKUP_BARS, CHECKPOINT_BARS = 25, 5000
"""Rarer than live, for speed. Nothing is restarted in a replay, so they only serve to recover from divergence."""

Stage = Callable[[str], AbstractContextManager[Callable[[int, int], None] | None]]
"""Opens a progress bar with this label."""


class Backtest(NamedTuple):
    run: Run
    cards: list[Card]
    """Of the learners, as they were before they traded."""
    warnings: list[str]


def backtest(
    config: Config,
    markets: Sequence[Market],
    start: int | None = None,
    end: int | None = None,
    seed: int = 0,
    stage: Stage = lambda label: nullcontext(),
) -> Backtest:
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
    for market in markets:
        own = configs[market.symbol]
        if any(market is other for other in untrained):
            if not len((earlier := market.between(None, start)).bars):
                raise UserError(f"{market.source} has no bars to train on before --from: give a later date.")
            with stage(f"Training {own.strategy} on {len(earlier.bars):,} bars of {market.symbol}") as progress:
                strategies[market.symbol] = training.prepare(own, earlier, seed, progress=progress)
        elif market.symbol not in models:
            strategies[market.symbol] = training.fixed(own.strategy, seed)
    cards = [strategy.card.model_copy(deep=True) for strategy in strategies.values() if isinstance(strategy, Learner)]
    with tempfile.TemporaryDirectory() as folder, stage("Trading") as progress:
        upkeep = partial(_upkeep, markets, Path(folder), seed) if cards else None
        run = replay(config, markets, strategies, start, end, progress=progress, upkeep=upkeep)
    return Backtest(run, cards, list(_warnings(run)))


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


def _upkeep(markets: Sequence[Market], folder: Path, seed: int, cycle: Cycle) -> Callable[[], None]:
    """The learners get the same care as live: the last good model after a divergence, and scheduled retraining."""
    config, kept = cycle.config, []

    def history(market: Market) -> Market:
        bars = market.between(None, cycle.desks[market.symbol].stance.bar).bars
        return market._replace(bars=bars[-config.live.history_bars :])

    for market in markets:
        desk = cycle.desks[market.symbol]
        if isinstance(desk.strategy, Learner) and (desk.strategy.learns or config.retrain.every_days):
            keeper = Upkeep(
                config, desk, Checkpoints(config, market.symbol, folder), partial(history, market), at_once, seed
            )
            keeper.checkup_bars, keeper.checkpoint_bars = CHECKUP_BARS, CHECKPOINT_BARS
            keeper.install(desk.strategy, "")
            kept.append((keeper, market))

    def tend() -> None:
        for keeper, market in kept:
            before = keeper.learner
            keeper.tend()
            if keeper.learner and keeper.learner is not before:
                keeper.learner.preview(market.bars)

    return tend


def _warnings(run: Run) -> Iterator[str]:
    """All that kept the strategy from trading as it wanted to."""
    daily, drawdown = ([event for event in run.events if event.kind == kind] for kind in HALTS)
    if daily:
        yield f"Days halted by the daily loss limit: {len(daily)}, the first on {iso(daily[0].time)[:10]}."
    for event in drawdown:
        yield f"{event.text}, at {iso(event.time)}. Nothing was traded after that."
    routine = ("quiet hours", "cooling down", "halted", "flat for the weekend", "too few bars")
    blocked = [d for d in run.decided if d.obstacle and not d.obstacle.startswith(routine)]
    for obstacle, count in Counter(decision.obstacle for decision in blocked).most_common():
        first = next(decision.time for decision in blocked if decision.obstacle == obstacle)
        yield f"On {count:,} bars, the first at {iso(first)}, the wanted position was not taken: {obstacle}."
    cuts = (cut for d in run.decided if (cut := re.search("; (?:cut to .* by (.*)|(risk.max_units) caps)", d.reason)))
    for rule, count in Counter(cut[1] or cut[2] for cut in cuts).most_common():
        yield f"On {count:,} bars the position was cut down by {rule}."
    for text, count in Counter(f"{e.symbol}: {e.text}" for e in run.events if e.kind == "warning").items():
        yield f"{text} ({count:,} times)." if count > 1 else f"{text}."
