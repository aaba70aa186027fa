"""The market's time, and all symbols' prices moving through it together.

A bar is cut into slices, wherever a candle of any symbol starts or ends. A candle runs its route in the slice in which
it ends, and stands at its open until then. So no price shows before its time, whatever candles the others have.
"""

from collections.abc import Sequence

from bot.brokers.simulator.feed import CLOSE, Feed
from bot.market.bars import bar_seconds
from bot.market.market import Market


class Tape:
    def __init__(self, markets: Sequence[Market], start: int | None, end: int | None) -> None:
        self.seconds = min(bar_seconds(market.bars) for market in markets)
        self.feeds = {market.symbol: Feed(market, start, end, self.seconds) for market in markets}
        self.times = sorted({time for feed in self.feeds.values() for time in feed.times})
        self._upcoming = iter(self.times)
        self.time = self.opened = self.closes = 0
        self.trading: list[Feed] = []
        self.edge = 0
        """Every candle that ends by this time has been played."""
        self.unfolded = False
        self.grain = self.seconds
        """The length of the bar's shortest candles."""
        self.running: list[Feed] = []
        """Those whose candle is on its route."""
        self.progress = 0.0
        self._set_off = self._arrives = self._slice_ends = 0

    def open(self) -> list[str]:
        """Opens the next bars and names their symbols."""
        time = next(self._upcoming, None)
        if time is None:
            for feed in self.feeds.values():
                feed.trading = feed.place >= 0
            return []
        symbols, self.trading = [], []
        for symbol, feed in self.feeds.items():
            if feed.open(time):
                symbols.append(symbol)
                self.trading.append(feed)
        self.time = self.opened = self.edge = time
        self.closes, self.unfolded = time + self.seconds, False
        return symbols

    def close(self) -> None:
        """Skips to the bars' close."""
        self.edge, self.time, self.running = self.closes, self.closes - 1, []
        for feed in self.trading:
            feed.close(self.time)

    def unfold(self) -> None:
        for feed in self.trading:
            feed.unfold()
        self.unfolded, self.grain = True, min(feed.candles.seconds for feed in self.trading)

    def seek(self, edge: int) -> None:
        """Skips to that time, and opens the candles that start at it."""
        self.edge = edge
        for feed in self.trading:
            feed.seek(edge)
        self.wait(edge)

    def wait(self, time: int) -> None:
        """Lets time pass while prices stand still."""
        self.time = max(time, self.time)
        for feed in self.trading:
            feed.time = self.time

    def slice_end(self) -> int:
        spans = [feed.span for feed in self.trading]
        return int(min(self.closes, *(start if start > self.edge else end for start, end in spans)))

    def nearer_a_close(self, time: float) -> bool:
        """Whether that time lies past the middle of a candle that is still to be played."""
        return any(end > self.edge and start + end < 2 * time for start, end in (feed.span for feed in self.trading))

    def set_off(self, end: int, until: float) -> None:
        """Starts the slice. Its assumed prices all come before `until`, so that nothing due then is done at one."""
        self.running = [feed for feed in self.trading if feed.span[1] == end]
        for feed in self.running:
            feed.set_off()
        self.progress, self._set_off = 0.0, self.time
        self._arrives, self._slice_ends = int(until if self.time < until < end else end) - 1, end

    def move(self, progress: float) -> None:
        self.progress = progress
        for feed in self.running:
            feed.move(progress)
        self.time = self._set_off + int(progress / CLOSE * (self._arrives - self._set_off))

    def stay(self) -> None:
        """Keeps the last move: a feed that has reached a turn takes its next leg, or has closed."""
        if self.progress == CLOSE:
            self.edge, self.time, self.running = self._slice_ends, self._slice_ends - 1, []
        for feed in self.running:
            if feed.turns_at <= self.progress:
                feed.steer(self.progress, feed.route[1:])
        self.wait(self.time)

    def known_until(self) -> int:
        """The latest time at which every price on show was real. Nothing that closed later may be read."""
        if self.edge >= self.closes or not self.unfolded:
            return min(self.time, self.edge)
        moments = (feed.span[0] if feed.in_candle else feed.candles.starts[feed.index - 1] for feed in self.trading)
        return int(min(self.time, *moments))
