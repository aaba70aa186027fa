"""Ticks the cycle over history, against the simulated broker."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Self

from bot.brokers.simulator.broker import SimulatedBroker
from bot.config import Config
from bot.engine.cycle import Cycle
from bot.engine.reasons import CloseOut
from bot.engine.recorder import Recorder
from bot.market.bars import TIMEFRAMES
from bot.market.market import Histories, Market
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
        """With `afresh`, a halt that would last ends with the bar on which it came.

        With no `calendar`, as in training, there is no news rule.
        """
        lookback = max(strategy.lookback for strategy in strategies.values())
        self.markets = [market.between(_looked_back_to(market.bars, start, lookback), end) for market in markets]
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
        every = Histories.of(self.markets, TIMEFRAMES[config.market.timeframe])
        for market in self.markets:
            trader, strategy = self.cycle.traders[market.symbol], strategies[market.symbol]
            trader.decider.use_strategy(strategy)
            strategy.preview_market(every)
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
        marks, deals, feeds, traders = limits.marks, broker.ledger.deals, broker.feeds, cycle.traders
        idle_until, known_deals, wake_at = 0, 0, 0.0
        for done, next_open in enumerate([*broker.times[1:], 0]):
            symbols = broker.advance()
            yield done
            # Most bars change nothing. Those are only noted, which takes a third of the time.
            time = broker.time
            is_idle = time < idle_until and len(deals) == known_deals
            is_idle = is_idle and limits.is_clear(equity := broker.ledger.equity())
            for symbol in symbols:
                is_idle = is_idle and traders[symbol].wants_the_same(time)
            if is_idle:
                result = equity - cycle.books.accounts.opening
                for symbol in symbols:
                    traders[symbol].decider.repeat(time, result, feeds[symbol].spread)
            else:
                cycle.poll(symbols)
                if after_orders:
                    after_orders()
                idle_until = 0 if after_orders else cycle.idle_until()
                known_deals, wake_at = len(deals), cycle.wake_at()
            while broker.play(limits.floor, limits.ceiling, wake_at, limits.goal):
                cycle.poll()
                idle_until, wake_at = 0 if marks.halt else idle_until, cycle.wake_at()
            if ending := broker.ending():
                cycle.poll(close_outs=dict.fromkeys(ending, CloseOut.END))
            if next_open >= marks.day_end:
                cycle.poll()  # the next day's loss is counted from this close
            if self._afresh and marks.halt in LASTING_HALTS and not cycle.books.ours:
                limits.lift(broker.time)
                idle_until = 0
        broker.advance()
        cycle.poll(close_outs=dict.fromkeys(cycle.traders, CloseOut.END))


def _looked_back_to(bars: Bars, start: int | None, lookback: int) -> int | None:
    """The time of the oldest bar that the first decision is shown."""
    first = 0 if start is None else int(bars["time"].searchsorted(start)) - lookback
    return int(bars["time"][first]) if first > 0 else None
