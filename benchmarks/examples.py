"""The example strategies' trades beside Backtesting.py's, on the same bars and with no costs.

python -m benchmarks.examples EURUSD_H1.csv

The peer calls the same `decide`, and its own broker does the rest. It fails if a difference has no known cause.
"""

import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import backtesting
import numpy as np
import pandas as pd

import strategies.examples
from benchmarks.workloads import FRICTIONLESS
from bot.config import Config, load
from bot.data.history import load_market
from bot.market.bars import DAY, resampled
from bot.market.market import Market
from bot.models.strategy_file import load_strategy
from bot.research.replay import replay
from strategies.base import LOOKBACK, Bars, Plan, Situation, Strategy

NO_LIMITS = {"risk": {"daily_loss_percent": 0, "max_drawdown_percent": 0, "cooldown_bars": 0}}


class Trade(NamedTuple):
    entry_bar: int
    side: int
    entry: float
    exit_bar: int
    exit: float


def ours(config: Config, market: Market, strategy: Strategy) -> list[Trade]:
    times, trades = (
        market.bars["time"],
        replay(config, [market], {market.symbol: strategy}, int(market.bars["time"][1])).trades,
    )

    def bar(time: pd.Timestamp) -> int:
        return int(times.searchsorted(time.timestamp(), "right")) - 1

    return [
        Trade(bar(t.entry_time), 1 if t.side == "long" else -1, t.entry_price, bar(t.exit_time), t.exit_price)
        for t in trades[trades["cause"] != "end"].itertuples()
    ]


def peers_broker(bars: Bars, strategy: Strategy, digits: int) -> backtesting.Backtest:
    days = resampled(bars, DAY)

    def on_tick(price: float | None) -> float | None:
        return price and round(price, digits)

    class Follower(backtesting.Strategy):
        def init(self) -> None:
            pass

        def next(self) -> None:
            closed = len(self.data)
            if closed < strategy.warmup or closed == len(bars):
                return
            for order in self.orders:
                if not order.is_contingent:
                    order.cancel()
            for extra in self.trades[1:]:
                extra.close()
            time, held = int(bars["time"][closed]), self.trades[0] if self.trades else None
            position = (held.entry_price, int(bars["time"][held.entry_bar]), held.sl, held.tp) if held else [None] * 4
            units = int(np.sign(held.size)) if held else 0
            history = lambda symbol=None, timeframe=None: days[: days["time"].searchsorted(time - DAY, "right")]  # noqa: E731
            situation = Situation(time, units, True, True, None, *position, history)
            for plan in strategy.decide(bars[max(closed - LOOKBACK, 0) : closed], situation).plans:
                self.follow(plan, units)

        def follow(self, plan: Plan, units: int) -> None:
            stop, target = on_tick(plan.stop), on_tick(plan.target)
            if units and plan.units != units:
                self.trades[0].close()
            elif units and stop:
                self.trades[0].sl = (max if units > 0 else min)(stop, self.trades[0].sl)
            elif plan.units and not units:
                (self.buy if plan.units > 0 else self.sell)(size=1, stop=on_tick(plan.entry), sl=stop, tp=target)

    prices = {name.title(): bars[name] for name in ("open", "high", "low", "close")}
    table = pd.DataFrame(prices, pd.to_datetime(bars["time"], unit="s"))
    return backtesting.Backtest(table, Follower, cash=1e7, hedging=True)


def theirs(bars: Bars, strategy: Strategy, digits: int) -> list[Trade]:
    with warnings.catch_warnings(action="ignore"):
        trades = peers_broker(bars, strategy, digits).run()["_trades"]
    return [Trade(t.EntryBar, int(t.Size), t.EntryPrice, t.ExitBar, t.ExitPrice) for t in trades.itertuples()]


def causes(own: list[Trade], other: list[Trade], bars: Bars) -> Iterator[str]:
    """One for each run of trades that differ and that follow on each other. Its first trade shows why."""
    over = -1
    for trade in sorted(set(own) ^ set(other)):
        if trade.entry_bar > over:
            same_bar = [[t for t in side if t.entry_bar == trade.entry_bar] for side in (own, other)]
            yield _cause(*same_bar, bars)
        over = max(over, trade.exit_bar + 1)


def _cause(own: list[Trade], other: list[Trade], bars: Bars) -> str:
    if len(other) == 2:
        return "both sides of a bracket lie in one bar: the peer fills both, where we cancel the second"
    if not own:
        at_once = other[0].exit_bar == other[0].entry_bar
        return "the bar opens at or past the plan's level: the peer enters and is out at once" if at_once else ""
    if len(own) == len(other) == 1 and own[0][:3] == other[0][:3]:
        if own[0].exit_bar == own[0].entry_bar < other[0].exit_bar:
            return "an exit lies in a stop order's own bar: the peer puts it off to the next bar"
        if own[0].exit_bar == other[0].exit_bar and own[0].exit == bars["open"][own[0].exit_bar]:
            return "the bar opens past the target and then reaches the stop: the peer takes the stop"
    return ""


def main(file: str) -> int:
    backtesting.backtesting._tqdm = lambda steps, **_: steps
    config = load(None, [FRICTIONLESS, NO_LIMITS])
    market, unexplained = load_market(file, config), 0
    market.bars["spread"] = 0
    for name in "breakout", "trend", "reversion":
        strategy = load_strategy(str(Path(strategies.examples.__file__).with_name(f"{name}.py")))
        own, other = ours(config, market, strategy), theirs(market.bars, strategy, market.terms.digits)
        print(f"{name}: {len(own):,} trades, {len(other):,} in the peer, {len(set(own) & set(other)):,} the same")
        for cause, count in Counter(causes(own, other, market.bars)).most_common():
            print(f"{count:6} {cause or 'UNEXPLAINED'}")
            unexplained += 0 if cause else count
    return int(bool(unexplained))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
