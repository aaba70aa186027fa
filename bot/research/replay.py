"""Trades history with strategies that are ready, and gives the learners among them the same care as live."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.config import Config
from bot.data.calendar import calendar_for
from bot.engine.replay import Playback, Progress
from bot.journal.run import Run
from bot.market.bars import TIMEFRAMES
from bot.market.market import Histories, Market
from bot.market.news import Calendar
from bot.models.background import at_once
from bot.models.upkeep import Care, Upkeep
from strategies.base import Strategy
from strategies.learner import Learner

CHECKUP_BARS, CHECKPOINT_BARS = 25, 5000
"""Rarer than live, for speed. Nothing is restarted in a replay, so they only serve to recover from divergence."""


def replay(
    config: Config,
    markets: Sequence[Market],
    strategies: Mapping[str, Strategy],
    start: int | None = None,
    end: int | None = None,
    *,
    seed: int = 0,
    afresh: bool = False,
    calendar: Calendar | None = None,
    progress: Progress | None = None,
) -> Run:
    """The arguments are those of `Playback`. `seed` is for scheduled retraining, and `risk.calendar` the default."""
    calendar = calendar_for(config, markets[0].bars) if calendar is None else calendar
    playback = Playback(config, markets, strategies, start, end, afresh=afresh, calendar=calendar)
    learners = {
        symbol: strategy
        for symbol, strategy in strategies.items()
        if isinstance(strategy, Learner) and (strategy.learns or config.retrain.every_days)
    }
    if not learners:
        return Run.of_playback(playback.play(progress))
    with TemporaryDirectory() as folder:
        tend = _upkeep(playback, {market.symbol: market for market in markets}, learners, Path(folder), seed)
        return Run.of_playback(playback.play(progress, after_orders=tend))


def _upkeep(
    playback: Playback, markets: Mapping[str, Market], learners: Mapping[str, Learner], folder: Path, seed: int
) -> Callable[[], None]:
    cycle = playback.cycle
    seconds, most = TIMEFRAMES[cycle.config.market.timeframe], cycle.config.live.history_bars

    def history() -> list[Market]:
        closed = [market.between(None, cycle.books.now // seconds * seconds) for market in markets.values()]
        return [each.between(int(each.bars["time"][-most:][0])) for each in closed if len(each.bars)]

    care = Care(folder, history, at_once, seed, checkup_bars=CHECKUP_BARS, checkpoint_bars=CHECKPOINT_BARS)
    upkeeps = [Upkeep(cycle, symbol, care) for symbol in learners]
    for upkeep in upkeeps:
        upkeep.install(learners[upkeep.symbol], "")

    def tend() -> None:
        for upkeep in upkeeps:
            before = upkeep.learner
            upkeep.tend()
            if (learner := upkeep.learner) and learner is not before:
                learner.preview_market(Histories.of([*markets.values()], seconds))
                learner.preview(markets[upkeep.symbol].bars)

    return tend
