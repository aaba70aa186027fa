"""One symbol's prices and bars. A bar runs from its open to the extreme against its direction, the other, its close."""

import numpy as np

from tests.fake_terminal.codes import DAY, HOUR, TIMEFRAMES
from tests.fake_terminal.contract import Contract

PRICES = [(name, "<f8") for name in ("open", "high", "low", "close")]
RATES = np.dtype([("time", "<i8"), *PRICES, ("tick_volume", "<u8"), ("spread", "<i4"), ("real_volume", "<u8")])
LEGS = 3
"""Progress through a bar is 0 at its open, 1 and 2 at its extremes and 3 at its close."""


class Tape:
    def __init__(self, market, switches):
        self.symbol, self.bars, self._switches = market.symbol, market.bars, switches
        self.contract = Contract.of(market.symbol, market.terms)
        self.seconds = _bar_length(market.bars["time"])
        self.rates = _rates(market.bars)
        """The bars as the terminal shows them, those to come included."""
        self.place = -1  # of the latest bar that has opened
        self.time, self.bid, self.ask = 0, 0.0, 0.0
        self.fixed_spread = None  # points
        self.false_open = {}  # by place: the price, and whether the broker trades at it
        self.in_session = False
        self._places = {time: place for place, time in enumerate(market.bars["time"].tolist())}
        self._missed, self._delays = [], {}
        self._path, self._progress = (), 0.0

    @property
    def trading(self):
        return self.in_session and self.symbol not in self._switches.silent

    @property
    def bar(self):
        return int(self.rates["time"][self.place])

    @property
    def range_points(self):
        """The most that the bid or the ask moves on one leg."""
        widening = (max(self._switches.spread_path) - min(self._switches.spread_path)) * self._usual_spread
        return abs(self._path[1] - self._path[2]) / self.contract.terms.point + widening

    @property
    def _usual_spread(self):
        return max(self.contract.terms.min_spread_points, float(self.bars["spread"][self.place]))  # NaN, second, loses

    def entry_price(self, lots):
        return self.ask if lots > 0 else self.bid

    def exit_price(self, lots):
        return self.bid if lots > 0 else self.ask

    def shown_prices(self):
        """The bid and the ask of the latest tick."""
        if self.place in self.false_open and not self._progress:
            bid = self.false_open[self.place][0]
            return bid, bid + self.ask - self.bid
        return self.bid, self.ask

    def resumes_at(self, time):
        """Whether a bar opens then, after a break."""
        place = self._places.get(time)
        return bool(place) and time - self.rates["time"][place - 1] > self.seconds

    def open(self, time, delay):
        place = self._places.get(time)
        self.in_session = place is not None and self.symbol not in self._switches.silent
        if not self.in_session:
            self._missed += [] if place is None else [place]
            return
        self.place = place
        if delay:
            self._delays[time] = delay
        self._path = [float(price) for price in _path(self.bars[place])]
        price, traded = self.false_open.get(place, (0.0, False))
        if traded:
            self._path[0] = price

    def move(self, progress, time):
        self._progress, self.time = progress, time
        self.bid = _along(self._path, progress)
        if progress % 1:
            self.bid = round(self.bid, self.contract.terms.digits)
        self.requote()

    def requote(self):
        terms, points = self.contract.terms, self._usual_spread
        if (factor := _along(self._switches.spread_path, self._progress)) != 1:
            points = round(points * factor)
        self.ask = self.bid + terms.point * (points if self.fixed_spread is None else self.fixed_spread)

    def spoil_next_open(self, factor, traded):
        place = max([self.place, *self._missed]) + 1
        row = self.rates[place]
        row["open"] = price = round(float(row["open"]) * factor, self.contract.terms.digits)
        row["high"], row["low"] = max(row["high"], price), min(row["low"], price)
        self.false_open[place] = price, traded

    def chart(self, seconds, count):
        """The latest bars of any length, the unfinished one last. Finer ones than the history's follow the path."""
        first = max(self.place + 1 - len(self._missed) - (count + 1) * seconds // self.seconds - 2, 0)
        rates = self.rates[first : self.place + 1].copy()
        rates = np.delete(rates, [place - first for place in self._missed if first <= place < self.place])
        if seconds % self.seconds:
            rates = self._ticks(rates, seconds)
        else:
            seen = [float(rates["open"][-1]), *self._path[1 : int(self._progress) + 1], self.shown_prices()[0]]
            rates[-1] = self.bar, seen[0], max(seen), min(seen), seen[-1], 1, 0, 0
        return (rates if seconds == self.seconds else _merged(rates, seconds))[-count:]

    def _ticks(self, rates, seconds):
        """A row for each turn of the path, and for the first and the last second of each bar of that length."""
        delays = np.array([self._delays.get(time, 0) for time in rates["time"].tolist()])
        starts, spans = rates["time"] + delays, self.seconds - 1 - delays
        turns = (starts[:, None] + np.arange(LEGS + 1) * spans[:, None] // LEGS).ravel()
        edges = (rates["time"][:, None] + np.arange(0, self.seconds, np.gcd(seconds, self.seconds))).ravel()
        times = np.unique(np.concatenate([turns, edges, edges - 1, [self.time]]))
        bar = np.searchsorted(starts, times, "right") - 1
        inside = (bar >= 0) & (times <= starts[bar] + spans[bar]) & (times <= self.time)
        prices = np.interp(times[inside], turns, np.column_stack(_path(rates)).ravel())
        ticks = np.zeros(inside.sum(), RATES)
        ticks["time"], ticks["spread"], ticks["tick_volume"] = times[inside], rates["spread"][bar[inside]], 1
        for name, _ in PRICES:
            ticks[name] = prices.round(self.contract.terms.digits)
        return ticks


def _path(bars):
    rising = bars["close"] >= bars["open"]
    first, second = np.where(rising, bars["low"], bars["high"]), np.where(rising, bars["high"], bars["low"])
    return bars["open"], first, second, bars["close"]


def _along(values, progress):
    leg, part = divmod(progress, 1)
    start = values[int(leg)]
    return start + (values[int(leg) + 1] - start) * part if part else start


def _bar_length(times):
    """An hour, unless the bars are plainly of another timeframe."""
    least = int(np.diff(times).min(initial=DAY + 1))
    aligned = least < HOUR or not (times % least).any()
    return least if least in TIMEFRAMES.values() and aligned else HOUR


def _rates(bars):
    rates = np.zeros(len(bars), RATES)
    for name in RATES.names[:-1]:
        rates[name] = np.nan_to_num(bars["volume" if name == "tick_volume" else name])
    return rates


def _merged(rates, seconds):
    times, firsts = np.unique(rates["time"] // seconds * seconds, return_index=True)
    merged = rates[firsts]
    merged["time"], merged["close"] = times, rates["close"][np.append(firsts[1:], len(rates)) - 1]
    for name, rule in ("high", np.maximum), ("low", np.minimum), ("tick_volume", np.add), ("spread", np.minimum):
        merged[name] = rule.reduceat(rates[name], firsts)
    return merged
