"""One symbol's history, played back as prices.

A bar is played as one or more candles: the finer bars behind it, or else the bar itself. Of a candle only the open and
the close are known to have come when they did. In between, the price runs along an assumed route through its extremes.
"""

from bisect import bisect_left, bisect_right
from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np

from bot.market import money
from bot.market.bars import bar_seconds, between
from bot.market.market import Market
from bot.market.terms import Terms
from strategies.base import Bars, Floats

CLOSE = 3.0
"""Progress through a candle at its close. On the usual route, 1 and 2 are its extremes."""

Reach = tuple[float, float, float, float]
"""The lowest and highest bid, and the lowest and highest ask."""


class Candles(NamedTuple):
    """Those of one bar. Plain lists, since reading a NumPy array one number at a time is slow."""

    seconds: int
    starts: list[int]
    opens: list[float]
    highs: list[float]
    lows: list[float]
    closes: list[float]
    spreads: list[float]


class Feed:
    def __init__(self, market: Market, start: int | None, end: int | None, seconds: int) -> None:
        self.terms, self.bars, self._rates, self._seconds = market.terms, market.bars, market.rates, seconds
        self.first = 0 if start is None else bisect_left(self.bars["time"], start)
        played = between(self.bars, start, end)
        self.times: list[int] = played["time"].tolist()
        self._rows = _rows(self.terms, played)
        self._finer: list[tuple[Bars, int]] = []
        self._behind = np.full(len(played), -1)
        """For each bar, which of the finer histories lies behind it."""
        for finer in market.finer[::-1] if len(played) else ():
            self._refine(played, between(finer, self.times[0], self.times[-1] + seconds))

        self.place = -1
        """Of the unfinished bar in `times`."""
        self.trading = False
        self.time, self.bid, self.spread, self.opening = 0, 0.0, 0.0, 0.0
        self.reach: Reach = (0.0, 0.0, 0.0, 0.0)
        """Of the whole bar."""
        self._close = self._closing_spread = 0.0

        self.candles: Candles
        self.index = 0
        """Of the candle that is open, or else of the next one."""
        self.in_candle = False
        self.route: list[float] = []
        """The bids at which the price is yet to turn in this candle, and last the close."""
        self.turns_at = self._leg_began = self._leg_from = 0.0

    def _refine(self, played: Bars, finer: Bars) -> None:
        """Puts the finer bars behind those bars that they add up to, with their spreads in place of the least."""
        if not len(finer) or (seconds := bar_seconds(finer)) >= self._seconds:
            return
        starts = np.flatnonzero(np.diff(finer["time"] // self._seconds, prepend=-1))
        lasts = np.r_[starts[1:], len(finer)] - 1
        spreads = money.spreads(self.terms, finer)
        rows = np.column_stack(
            [
                finer["open"][starts],
                np.minimum.reduceat(finer["low"], starts),
                np.maximum.reduceat(finer["high"], starts),
                finer["close"][lasts],
                spreads[starts],
                spreads[lasts],
                np.minimum.reduceat(finer["low"] + spreads, starts),
                np.maximum.reduceat(finer["high"] + spreads, starts),
            ]
        )
        times = finer["time"][starts] // self._seconds * self._seconds
        places = played["time"].searchsorted(times)
        agree = (played["time"][places] == times) & (rows[:, :4] == self._rows[places, :4]).all(axis=1)
        self._rows[places[agree]] = rows[agree]
        self._behind[places[agree]] = len(self._finer)
        self._finer.append((finer, seconds))

    def open(self, time: int) -> bool:
        """Starts the bar of that time, if this symbol has one."""
        place = self.place + 1
        self.trading = trading = place < len(self.times) and self.times[place] == time
        if trading:
            self.place, self.time = place, time
            row = self._rows[place].tolist()
            bid, low, high, self._close, self.spread, self._closing_spread, low_ask, high_ask = row
            self.bid = self.opening = bid
            self.reach = low, high, low_ask, high_ask
            if self._rates:
                self.convert(time)
        return trading

    def close(self, time: int) -> None:
        """Skips to the bar's close."""
        self.time, self.bid, self.spread = time, self._close, self._closing_spread

    def price(self, lots: float) -> float:
        """At which these lots trade now."""
        return self.bid + self.spread if lots > 0.0 else self.bid

    def convert(self, time: int) -> None:
        """Brings the terms' conversion rate up to that moment."""
        if self._rates and (rate := self._rates.at(time)) != self.terms.conversion_rate:
            self.terms = replace(self.terms, conversion_rate=rate)

    def unfold(self) -> None:
        """Makes the bar ready to be played candle by candle."""
        time = self.times[self.place]
        if (behind := self._behind.item(self.place)) < 0:
            low, high = self.reach[:2]
            self.candles = Candles(self._seconds, [time], [self.opening], [high], [low], [self._close], [self.spread])
        else:
            finer, seconds = self._finer[behind]
            bars = between(finer, time, time + self._seconds)
            self.candles = Candles(
                seconds=seconds,
                starts=bars["time"].tolist(),
                opens=bars["open"].tolist(),
                highs=bars["high"].tolist(),
                lows=bars["low"].tolist(),
                closes=bars["close"].tolist(),
                spreads=money.spreads(self.terms, bars).tolist(),
            )
        self.index, self.in_candle = 0, True

    def seek(self, time: int) -> None:
        """Moves to the open of the candle that holds this time. Between two candles, it is the last close."""
        candles = self.candles
        index = max(bisect_right(candles.starts, time) - 1, 0)
        self.in_candle = time < candles.starts[index] + candles.seconds
        self.index = index if self.in_candle else index + 1
        self.bid = (candles.opens if self.in_candle else candles.closes)[index]
        self.spread = candles.spreads[index]

    @property
    def span(self) -> tuple[float, float]:
        """When the candle that is open, or else the next one, starts and ends."""
        starts = self.candles.starts
        start = starts[self.index] if self.index < len(starts) else inf
        return start, start + self.candles.seconds

    def reach_before(self, time: int) -> Reach:
        """Bounds on the prices from now up to that time."""
        candles, first = self.candles, self.index
        last = bisect_left(candles.starts, time)
        if last <= first or (self.in_candle and self.span[1] > time):
            return self.bid, self.bid, self.bid + self.spread, self.bid + self.spread
        low, high, spreads = min(candles.lows[first:last]), max(candles.highs[first:last]), candles.spreads[first:last]
        return low, high, low + min(spreads), high + max(spreads)

    @property
    def extremes(self) -> tuple[float, float]:
        """The open candle's low and high."""
        return self.candles.lows[self.index], self.candles.highs[self.index]

    def set_off(self) -> None:
        """A rising candle is taken to have dipped first, and a falling one to have peaked first."""
        (low, high), close = self.extremes, self.candles.closes[self.index]
        self.steer(0.0, [low, high, close] if close >= self.bid else [high, low, close])

    def steer(self, progress: float, route: list[float]) -> None:
        """Takes this route from here, with as much time for each leg."""
        self.route, self._leg_began, self._leg_from = route, progress, self.bid
        self.turns_at = progress + (CLOSE - progress) / len(route) if route[1:] else CLOSE

    def move(self, progress: float) -> None:
        """Sets the price along the present leg."""
        if progress >= self.turns_at:
            self.bid = self.route[0]
        else:
            share = (progress - self._leg_began) / (self.turns_at - self._leg_began)
            self.bid = money.on_tick(self.terms, self._leg_from + (self.route[0] - self._leg_from) * share)

    @property
    def pace(self) -> float:
        """The most points that the price can move for one unit of progress."""
        low, high = self.extremes
        return (high - low) / self.terms.point / (self.turns_at - self._leg_began)


def _rows(terms: Terms, bars: Bars) -> Floats:
    """For each bar: open, low, high and close, the first and the last spread, and the lowest and highest ask."""
    spreads = money.spreads(terms, bars)
    prices = bars["open"], bars["low"], bars["high"], bars["close"]
    return np.column_stack([*prices, spreads, spreads, bars["low"] + spreads, bars["high"] + spreads])
