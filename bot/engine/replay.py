"""Ticks the cycle over history, against the simulated broker."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Self

from bot.brokers.simulator.broker import SimulatedBroker
from bot.config import Config
from bot.engine.cycle import Cycle
from bot.engine.reasons import CloseOut
from bot.engine.recorder import Recorder
from bot.market.market import Market
from kernels.errors import UserError
from strategies.base import Bars, Strategy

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
    ) -> None:
        """With `afresh`, a drawdown halt ends with the bar on which it came."""
        self.markets = [
            market._replace(bars=_within(market.bars, start, end, strategies[market.symbol].lookback))
            for market in markets
        ]
        self.broker = SimulatedBroker(self.markets, config.simulator, start, end)
        if not self.broker.times:
            raise UserError("There are no bars between these dates.")
        self.journal, self._afresh = Recorder(), afresh
        symbols = [market.symbol for market in markets]
        self.cycle = Cycle(config, self.broker, symbols, self.journal, afresh=afresh, learns_first=True)
        for market in self.markets:
            trader, strategy = self.cycle.traders[market.symbol], strategies[market.symbol]
            trader.decider.use_strategy(strategy)
            strategy.preview(market.bars)
            trader.sizing.atr.preview(market.bars)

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
            while broker.play(limits.floor, limits.ceiling):
                cycle.poll()
            if next_open >= marks.day_end:
                cycle.poll()  # the next day's loss is counted from this close
            if self._afresh and marks.halt == CloseOut.DRAWDOWN and not cycle.books.ours:
                limits.lift(broker.time)
        broker.advance()
        cycle.poll(close_out=CloseOut.END)


def _within(bars: Bars, start: int | None, end: int | None, lookback: int) -> Bars:
    """The bars to trade, and those that the first decision looks back on."""
    first = 0 if start is None else bars["time"].searchsorted(start)
    return bars[max(first - lookback, 0) : None if end is None else bars["time"].searchsorted(end)]
