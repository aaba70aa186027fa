"""From a replay to its days: where each closed, and how low and high equity went on the way."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bot.config import Config
from bot.journal.run import Run
from bot.market import money
from bot.market.clock import TradingDay
from bot.market.market import Market
from bot.research.challenge.odds import EquityDays
from strategies.base import Floats

type Times = NDArray[np.int64]


def days_of(run: Run, markets: Sequence[Market], config: Config, percent: float) -> EquityDays:
    """The run risked `percent` a trade. Within a bar, all symbols are taken to meet their worst at once."""
    times, equity = run.equity["time"].to_numpy().astype(np.int64), run.equity["equity"].to_numpy()
    times, opening, closing = times[:-1], equity[:-1], equity[1:]
    worst, best = opening + sum(_excursions(run, market, times) for market in markets)
    starts = _day_starts(
        times, TradingDay(config.market.server_timezone, config.risk.reset_timezone, config.risk.reset_hour)
    )
    base = opening[starts]
    floating = base - _balances(run, times[starts])
    cushion = {"equity": 0 * floating, "balance": floating, "higher": floating.clip(max=0)}[config.risk.daily_base]
    scale = 1 / base / percent
    return EquityDays(
        close=(np.append(base[1:], closing[-1]) - base) * scale,
        low=(np.minimum.reduceat(np.minimum(worst, closing), starts) - base).clip(max=0) * scale,
        high=(np.maximum.reduceat(np.maximum(best, closing), starts) - base).clip(min=0) * scale,
        cushion=cushion * scale,
    )


def _excursions(run: Run, market: Market, times: Times) -> Floats:
    """[worst, best][times]: what the position lost and made from each bar's open, as far as its stop and target."""
    own = [(d.time, d.before, d.position, d.stop, d.target) for d in run.decided if d.symbol == market.symbol]
    moves = np.zeros((2, len(times)))
    if not own:
        return moves
    opened, before, lots, stop, target = np.array(own).T
    bars, tables = market.bars, money.tables(market.bars, market.terms, rates=market.rates)
    rows, long = bars["time"].searchsorted(opened), lots > 0
    spread = money.spreads(market.terms, bars)[rows] * ~long
    start, low, high = (bars[price][rows] + spread for price in ("open", "low", "high"))
    bad = np.where(long, np.maximum(low, stop), np.minimum(high, np.where(stop > 0, stop, np.inf)))
    good = np.where(long, np.minimum(high, np.where(target > 0, target, np.inf)), np.maximum(low, target))
    paid = np.abs(lots - before) * (tables.buy + tables.sell)[rows] / 2
    moves[:, times.searchsorted(opened)] = (np.array([bad, good]) - start) * lots * tables.price_value[rows] - paid
    return moves


def _day_starts(times: Times, day: TradingDay) -> list[int]:
    starts = [0]
    while (start := int(times.searchsorted(day.around(int(times[starts[-1]]))[1]))) < len(times):
        starts.append(start)
    return starts


def _balances(run: Run, times: Times) -> Floats:
    booked = np.cumsum([run.balance, *(fill.profit + fill.commission + fill.swap for fill in run.fills)])
    return booked[np.searchsorted([fill.time for fill in run.fills], times)]
