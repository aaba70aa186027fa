"""One symbol's history, played back as prices."""

import numpy as np

from bot.market import money
from bot.market.market import Market


class Feed:
    """Holds plain lists, since reading a NumPy array one number at a time would be most of a replay's cost."""

    __slots__ = ("bars", "bid", "first", "place", "row", "rows", "spread", "terms", "time", "times", "trading")

    def __init__(self, market: Market, start: int | None, end: int | None) -> None:
        self.terms, self.bars = market.terms, market.bars
        times = self.bars["time"]
        self.first = 0 if start is None else int(np.searchsorted(times, start))
        bars = self.bars[self.first : None if end is None else int(np.searchsorted(times, end))]
        # A rising bar is taken to have dipped first, and a falling one to have peaked first.
        rising = bars["close"] >= bars["open"]
        turns = np.where(rising, bars["low"], bars["high"]), np.where(rising, bars["high"], bars["low"])
        columns = bars["open"], *turns, bars["close"], money.spreads(self.terms, bars)
        self.times: list[int] = bars["time"].tolist()
        self.rows: list[tuple[float, ...]] = list(zip(*(column.tolist() for column in columns), strict=True))
        self.place = -1
        """Of the unfinished bar in `rows`."""
        self.row: tuple[float, ...] = ()
        """The unfinished bar's four prices in the order that they are reached, and its spread."""
        self.trading = False
        self.time, self.bid, self.spread = 0, 0.0, 0.0

    def open(self, time: int) -> bool:
        """Starts the bar of that time, if this symbol has one."""
        place = self.place + 1
        self.trading = trading = place < len(self.times) and self.times[place] == time
        if trading:
            self.place, self.time = place, time
            self.row = row = self.rows[place]
            self.bid, self.spread = row[0], row[4]
        return trading

    def move(self, progress: float) -> None:
        """Sets the price along the bar's three legs: 0 is the open and 3 the close."""
        leg = int(progress)
        self.bid = start = self.row[leg]
        if progress > leg:
            self.bid = round(start + (self.row[leg + 1] - start) * (progress - leg), self.terms.digits)
