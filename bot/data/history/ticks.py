"""From ticks to bars of one second, which keep the path of the price and its spreads."""

import numpy as np

from bot.data.history import cleaning, numbers
from bot.data.history.sheet import QUOTES, Sheet
from bot.market.bars import resampled
from strategies.base import Bars, Floats


def by_the_second(rows: Bars, sheet: Sheet, mark: str) -> Bars:
    """Fills in rows that have only their times. A second's spread is its widest, as a price difference."""
    origin = sheet.origin
    bid, ask = (numbers.quotes(sheet, role, mark) for role in QUOTES)
    order = np.arange(len(rows))[:: -1 if np.sign(np.diff(rows["time"])).sum() < 0 else 1]
    bid, ask = _carried(bid[order]), _carried(ask[order])
    quoted = (bid > 0) & (ask > 0)
    if not quoted.any():
        raise origin.error(0, "no tick has both a bid and an ask.")
    rows, bid, ask = cleaning.keep(rows, origin, order[quoted]), bid[quoted], ask[quoted]
    rows["open"] = rows["high"] = rows["low"] = rows["close"] = bid
    rows["volume"], rows["spread"] = 1, -np.maximum(ask - bid, 0).round(10)  # negated, as resampling keeps the least
    origin.lines = origin.lines[np.diff(rows["time"], prepend=-1) != 0]
    seconds = resampled(rows, 1)
    seconds["spread"] = np.abs(seconds["spread"])
    return seconds


def _carried(prices: Floats) -> Floats:
    """MetaTrader leaves out the side of a quote that has not changed."""
    return prices[np.maximum.accumulate(np.where(prices > 0, np.arange(len(prices)), 0))]
