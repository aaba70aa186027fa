"""Replays the live journal's bars with the journal's models, to find the first bar on which the two part."""

from bisect import bisect_left
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import dropwhile, takewhile
from typing import Any

import numpy as np

from bot.config import Config
from bot.data.calendar.feed import KeptCalendar
from bot.engine.recorder import series_name
from bot.engine.records import Decision, Fill
from bot.engine.state import Lineage
from bot.journal.database import Journal
from bot.journal.run import Run
from bot.journal.wording import obstacle_text
from bot.market.bars import TIMEFRAMES, between, iso
from bot.market.market import Market
from bot.models import training
from bot.models.checkpoints import Checkpoints, teach
from bot.research.replay import replay
from kernels.errors import UserError
from strategies.base import Bars, History, Signal, Situation, Strategy, Vector, warming_up


class Succession(Strategy):
    """On each bar, the model that was in charge of it live. From its first bar on, it learns from the replay."""

    learns = True

    def __init__(self, config: Config, symbol: str, journal: Journal, since: int) -> None:
        self._symbol, self._journal, self._checkpoints = (
            symbol,
            journal,
            Checkpoints(config, symbol, journal.folder.models),
        )
        self._wish = journal.state.symbols[symbol].wish
        decisions = journal.decisions(symbol, config.live.keep_bars)
        # Once old decisions have been pruned, a checkpoint from before them cannot be brought up to date.
        pruned = decisions[0].time if len(decisions) == config.live.keep_bars else 0
        starts = {0: 0} if self._wish.strategy else {}
        for kept in journal.state.lineages.get(symbol, Lineage()).models:
            if times := [
                t for t in self._checkpoints.times(kept.number) if t >= pruned or not _learnt(decisions, kept.number)
            ]:
                starts[kept.number] = times[0]
        known = list(takewhile(lambda d: d.time > starts.get(d.model, d.time) and d.time >= since, decisions[::-1]))
        self.midway = bool(pruned or len(known) < len(decisions) or (known and known[-1].before))
        """Then the replay, which starts flat, joins where live began a position or wanted none, and copies that bar."""
        self.decisions = list(dropwhile(lambda d: self.midway and not _fresh_start(d), reversed(known)))
        self._times = [decision.time for decision in self.decisions]
        self._model: int | None = None
        self._timeframe, self._series = config.market.timeframe, cache(journal.bars)
        models = {decision.model: decision.time for decision in reversed(self.decisions)}
        self.lookback = max((self._load(*first).lookback for first in models.items()), default=self.lookback)

    def preview(self, bars: Bars) -> None:
        self._bars = bars

    def preview_market(self, histories: Mapping[str, History]) -> None:
        self._histories = histories

    def decide(self, bars: Bars, situation: Situation) -> Signal:
        if not self._times or situation.time < self._times[0]:
            return Signal(0, "before the journal")
        model = self.decisions[min(bisect_left(self._times, situation.time), len(self._times) - 1)].model
        if model != self._model:
            self._model, self._strategy = model, self._load(model, situation.time)
            with suppress(UserError):  # a symbol that it only reads is asked for bar by bar
                self._strategy.preview_market(self._histories)
            self._strategy.preview(self._bars)
            situation = situation._replace(follows=False)
        if self.midway and situation.time == self._times[0] and (model or self._wish.strategy == "random"):
            first = self.decisions[0]
            return Signal(first.wanted, "", None, np.frombuffer(first.experience, "f4") if first.experience else None)
        if len(bars) < self._strategy.warmup:
            return warming_up(situation.units)
        return self._strategy.decide(bars, situation._replace(history=partial(self._history, situation.time)))

    def _history(self, time: int, symbol: str | None = None, timeframe: str | None = None) -> Bars:
        """As the live bot was shown it."""
        timeframe = timeframe or self._timeframe
        bars = self._series(series_name(symbol or self._symbol, timeframe))
        return between(bars, end=time - TIMEFRAMES[timeframe] + 1)[-self.lookback :]

    def learn(self, experience: Vector) -> None:
        self._strategy.learn(experience)

    def _load(self, model: int, time: int) -> Strategy:
        if not model:
            return training.fixed(self._wish.strategy, self._wish.seed, self._wish.parameters)
        times = self._checkpoints.times(model)
        saved = times[max(bisect_left(times, time) - 1, 0)]
        learner = self._checkpoints.load(model, saved)
        teach(learner, [row for row in self._journal.experiences(self._symbol, model, saved) if row[0] < time])
        return learner


def _learnt(decisions: list[Decision], model: int) -> bool:
    return any(decision.experience for decision in decisions if decision.model == model)


def _fresh_start(decision: Decision) -> bool:
    return not decision.obstacle and decision.before * decision.position <= 0


def replay_journal(config: Config, journal: Journal, markets: list[Market], since: int) -> dict[str, Any]:
    """The latest bar is still open, so it is left out."""
    strategies = {market.symbol: Succession(config, market.symbol, journal, since) for market in markets}
    live = {(d.symbol, d.time): d for strategy in strategies.values() for d in strategy.decisions}
    markets = [m for m in markets if (own := strategies[m.symbol].decisions) and own[0].time <= m.bars["time"][-1]]
    if not markets:
        return {"bars": 0, "since": None, "disagreement": None}
    first = min(live.values(), key=lambda decision: decision.time)
    accounts = journal.state.accounts
    account = {"balance": accounts.opening + first.result, "hedging": journal.status.get("hedging", True)}
    config = config.model_copy(update={"simulator": config.simulator.model_copy(update=account)})
    calendar = KeptCalendar.read(journal.folder.calendar).calendar if config.risk.calendar else None
    run = replay(config, markets, strategies, first.time, calendar=calendar)
    held: dict[str, float] = {}
    taught: dict[str, int] = {}
    compared, disagreement = 0, None
    for again in run.decided:
        symbol, then = again.symbol, live.get((again.symbol, again.time))
        if then is None and symbol not in held:
            continue
        if then and symbol not in held and strategies[symbol].midway:
            then = replace(then, before=0.0)
        compared += 1
        held[symbol] = then.position if then else held[symbol]
        if again.experience != (then and then.experience):
            taught.setdefault(symbol, again.time)
        if again.position != held[symbol] or (then and (then.wanted, then.before) != (again.wanted, again.before)):
            why = _why(then, again, journal.all(Fill), run, taught.get(symbol))
            disagreement = {"symbol": symbol, "time": iso(again.time), "live": held[symbol], "replay": again.position}
            disagreement["why"] = why
            break
    return {"bars": compared, "since": iso(first.time), "disagreement": disagreement}


def _why(then: Decision | None, again: Decision, fills: list[Fill], run: Run, taught: int | None) -> str:
    if then is None:
        return "the bot decided nothing on this bar: it was not running, or had no connection"
    if then.before != again.before:
        side, exits = ("live", fills) if abs(then.before) < abs(again.before) else ("in the replay", run.fills)
        exits = [f for f in exits if f.symbol == again.symbol and not f.opens and f.time <= again.time + 60]
        if exits and exits[-1].cause != "signal":
            return f"{side} alone, the position was closed at {iso(exits[-1].time)}, by: {exits[-1].cause}"
        return f"the bar began with {then.before:g} lots live and {again.before:g} in the replay"
    if then.wanted != again.wanted:
        wants = f"the strategy wanted {then.wanted:+d} live and {again.wanted:+d} in the replay"
        if taught is not None:
            return f"{wants}; since {iso(taught)}, other spreads, fills or missed bars had given it other inputs"
        return f"{wants}, so the strategy has been changed or the broker has revised its bars"
    live, replayed = obstacle_text(then.obstacle), obstacle_text(again.obstacle)
    if live != replayed:
        return f"live: {live}" if live else f"in the replay: {replayed}"
    return "the sizes differ: other risk settings, another equity, or a partial fill"
