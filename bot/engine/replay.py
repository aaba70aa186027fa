"""Ticks the cycle over history, against the simulated broker."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Self

from bot.brokers.simulator.broker import SimulatedBroker
from bot.config import Config
from bot.engine.cycle import Cycle
from bot.engine.reasons import CloseOut
from bot.engine.recorder import Recorder
from bot.market.market import Market
from bot.market.news import Calendar
from kernels.errors import UserError
from strategies.base import Bars, Strategy

LASTING_HALTS = (CloseOut.DRAWDOWN, CloseOut.PROFIT)

Progress = Callable[[int, int], None]
"""Is told the steps done and the steps in all."""


class Playback:
    """Trades the bars that open from `start` up to but without `end`, and closes what is open after the last."""

    def __init__(
        self,
        config: Config,
        markets: Sequence[Market],
        strategies: Mapping[str, Strategy],
        start: int | None = None,
        end: int | None = None,
        *,
        afresh: bool = False,
        calendar: Calendar | None = None,
    ) -> None:
        """With `afresh`, a halt that would last ends with the bar on which it came. With no `calendar`, as in
        training, there is no news rule."""
        self.markets = [
            market._replace(bars=_within(market.bars, start, end, strategies[market.symbol].lookback))
            for market in markets
        ]
        self.broker = SimulatedBroker(markets, config.simulator, start, end)
        if not self.broker.times:
            raise UserError("There are no bars between these dates.")
        self.journal, self._afresh = Recorder(), afresh
        symbols = [market.symbol for market in markets]
        self.cycle = Cycle(
            config, self.broker, symbols, self.journal, afresh=afresh, simulated=True, stopwatch=lambda: 0.0
        )
        if calendar is not None:
            self.cycle.use_calendar(calendar)
        for market in self.markets:
            trader, strategy = self.cycle.traders[market.symbol], strategies[market.symbol]
            trader.decider.use_strategy(strategy)
            strategy.preview(market.bars)
            trader.yardstick.ranges.preview(market.bars)

    @property
    def net_profit(self) -> float:
        return round(self.cycle.books.result, 2)

    def play(self, progress: Progress | None = None, after_orders: Callable[[], None] | None = None) -> Self:
        total = len(self.broker.times)
        for done in self.bar_by_bar(after_orders):
            if progress and done % 256 == 0:
                progress(done, total)
        if progress:
            progress(total, total)
        return self

    def bar_by_bar(self, after_orders: Callable[[], None] | None = None) -> Iterator[int]:
        """Pauses at the open of each bar, before the cycle has seen it, and gives the number of bars done."""
        broker, cycle, limits = self.broker, self.cycle, self.cycle.limits
        marks = limits.marks
        for done, next_open in enumerate([*broker.times[1:], 0]):
            symbols = broker.advance()
            yield done
            cycle.poll(symbols)
            if after_orders:
                after_orders()
            while broker.play(limits.floor, limits.ceiling, cycle.wake_at(), limits.goal):
                cycle.poll()
            if ending := broker.ending():
                cycle.poll(close_outs=dict.fromkeys(ending, CloseOut.END))
            if next_open >= marks.day_end:
                cycle.poll()  # the next day's loss is counted from this close
            if self._afresh and marks.halt in LASTING_HALTS and not cycle.books.ours:
                limits.lift(broker.time)
        broker.advance()
        cycle.poll(close_outs=dict.fromkeys(cycle.traders, CloseOut.END))


def _within(bars: Bars, start: int | None, end: int | None, lookback: int) -> Bars:
    """The bars to trade, and those that the first decision looks back on."""
    first = 0 if start is None else bars["time"].searchsorted(start)
    return bars[max(first - lookback, 0) : None if end is None else bars["time"].searchsorted(end)]
