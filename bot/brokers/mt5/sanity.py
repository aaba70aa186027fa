"""Keeps one impossible price from the cycle."""

import numpy as np

from bot.brokers.port import Quote, Unconfirmed
from strategies.base import Bars

JUMP = 1.1
"""A tick that is this many times above or below the last one counts only once another tick follows it there."""
SPIKE = 2
"""A bar's price that is this many times beyond both the last close and the next open never traded."""


class TickWatch:
    """Of one symbol."""

    def __init__(self) -> None:
        self.believed: Quote | None = None
        self._suspect: Quote | None = None

    def checked(self, symbol: str, quote: Quote) -> Quote:
        believed, suspect = self.believed, self._suspect
        if believed and _apart(quote.bid, believed.bid, JUMP):
            self._suspect = quote
            if suspect in (None, quote) or (suspect and _apart(quote.bid, suspect.bid, JUMP)):
                text = f"{symbol} jumped from {believed.bid} to {quote.bid}, which no other tick has confirmed"
                raise Unconfirmed(text, quote.time)
        self.believed, self._suspect = quote, None
        return quote._replace(open=quote.bid) if _apart(quote.open, quote.bid, SPIKE) else quote


def mended(bars: Bars) -> Bars:
    """With each spike drawn back to the prices around it."""
    before = np.append(bars["close"][:1], bars["close"][:-1])
    after = np.append(bars["open"][1:], bars["close"][-1:])
    low, high = np.minimum(before, after), np.maximum(before, after)
    if not ((bars["low"] < low / SPIKE) | (bars["high"] > high * SPIKE)).any():
        return bars
    bars = bars.copy()
    for name in "open", "high", "low", "close":
        prices = bars[name]
        bars[name] = np.where((prices < low / SPIKE) | (prices > high * SPIKE), prices.clip(low, high), prices)
    prices = np.array([bars[name] for name in ("open", "high", "low", "close")])
    bars["high"], bars["low"] = prices.max(axis=0), prices.min(axis=0)
    return bars


def _apart(one: float, other: float, times: float) -> bool:
    return one > other * times or other > one * times
