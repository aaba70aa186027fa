"""Reads bars and deals from a terminal that loads them on demand, and that answers with whatever it has so far."""

import base64
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from bot.brokers.mt5.terminal import Info, Terminal
from bot.brokers.port import Quote, Unavailable, Unconfirmed
from bot.market.bars import BAR, HOUR, TIMEFRAMES
from strategies.base import Bars

SETTLE_SECONDS = 2.0
"""A history that has not grown for this long is taken to be all there is."""
ARCHIVED_SECONDS = 600
"""Deals that stay missing for this long have been archived by the broker."""
PAGE = 100_000
LAST_DATE = 2_145_000_000
"""Late in 2037. The package holds dates in 32 bits, and ending at the PC's "now" would hide the latest hours."""


def _settled(read: Callable[[], Any], enough: int, seconds: float) -> Any:
    """Reads until there are enough rows, or until no more arrive for so long."""
    rows, grown = read(), time.monotonic()
    while len(rows) < enough and time.monotonic() - grown < seconds:
        time.sleep(SETTLE_SECONDS / 20)
        before, rows = rows, read()
        if len(rows) > len(before) + 1:  # one more is just the market moving on
            grown = time.monotonic()
    return rows


class TerminalChart:
    """One symbol's bars, the unfinished one last."""

    def __init__(self, terminal: Terminal, name: str, timeframe: str) -> None:
        self._terminal, self.name, self.seconds = terminal, name, TIMEFRAMES[timeframe]
        self._timeframe = 16384 + self.seconds // HOUR if self.seconds >= HOUR else self.seconds // 60
        self._limit = 0
        self._oldest: int | None = None
        self._whole = False

    def tick(self) -> Info:
        if (tick := self._any_tick())["bid"] > 0 and tick["ask"] > 0:
            return tick
        raise self._no_price()

    def rough_prices(self) -> tuple[float, float]:
        """A bid and an ask to value the contract at. A continuous future has none, so its last close serves."""
        tick = self._any_tick()
        if tick["bid"] > 0 and tick["ask"] > 0:
            return tick["bid"], tick["ask"]
        if not len(closes := self.latest(1)["close"].tolist()):
            raise self._no_price()
        return closes[0], closes[0]

    def _any_tick(self) -> Info:
        if tick := self._terminal.call_or(None, "symbol_info_tick", self.name):
            return tick
        raise self._no_price()

    def _no_price(self) -> Unavailable:
        self._terminal.call("symbol_select", self.name, True)  # it may have been taken out of Market Watch
        return Unavailable(f"{self.name} has no price yet")

    def quote(self) -> Quote:
        """A tick's time is believed as far as the bars bear it out, since one in the future would end the day."""
        tick = self.tick()
        latest = self.latest(1)
        opened, opening = latest.item(-1)[:2] if len(latest) else (0, 0.0)
        if tick["time"] < opened and (tick := self.tick())["time"] < opened:
            raise Unavailable(f"the price of {self.name} lags behind its bars")
        if opened and tick["time"] >= opened + self.seconds:
            raise Unconfirmed(f"the history of {self.name} lags behind its price", opened)
        if not opened:
            opened, opening = tick["time"] - tick["time"] % self.seconds, tick["bid"]
        return Quote(tick["time"], tick["bid"], tick["ask"], opened, opening)

    def latest(self, count: int) -> Bars:
        """As many of them as the terminal has at hand."""
        return _bars(self._terminal.call_or([], "copy_rates_from_pos", self.name, self._timeframe, 0, count))

    def bars(self, count: int) -> Bars:
        bars = self._read(count)
        if len(bars) < min(count, self._limit):
            if self._oldest is not None and bars["time"][0] > self._oldest:
                raise Unavailable(f"the history of {self.name} is still loading")
            if not self._whole:
                bars = _settled(lambda: self._read(count), min(count, self._limit), SETTLE_SECONDS)
                self._whole = True
        oldest = int(bars["time"][0])
        self._oldest = min(oldest, self._oldest or oldest)
        return bars

    def _read(self, count: int) -> Bars:
        # Asking for as many bars as the terminal's limit gets none at all.
        self._limit = max(self._terminal.check()[0]["maxbars"] - 1, 1)
        page = min(self._limit, PAGE)
        tick = self._any_tick()
        pages = [_bars(self._terminal.call("copy_rates_from_pos", self.name, self._timeframe, 0, min(count, page)))]
        if not len(pages[0]) or tick["time"] >= pages[0]["time"][-1] + self.seconds:
            raise Unavailable(f"the history of {self.name} lags behind its price")
        while len(pages[0]) == page and (missing := count - sum(map(len, pages))):
            before, most = int(pages[0]["time"][0]), min(missing, page)
            older = _bars(self._terminal.call_or([], "copy_rates_from", self.name, self._timeframe, before - 1, most))
            pages.insert(0, older[older["time"] < before])
        return np.concatenate(pages) if len(pages) > 1 else pages[0]


def _bars(array: Info | list) -> Bars:
    if isinstance(array, list):
        return np.empty(0, BAR)
    rates = np.frombuffer(base64.b64decode(array["bytes"]), [tuple(field) for field in array["fields"]])
    return rates[["time", "open", "high", "low", "close", "tick_volume", "spread"]].astype(BAR)


class DealHistory:
    """The account's deals. For a moment after each login, the terminal says that there are none."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._newest: int | None = None
        self._missed: float | None = None

    def deals(self, since: int) -> list[Info]:
        """Always asks back to a deal that is known to exist, so that an empty answer gives itself away."""
        if self._newest is None:  # users report about two seconds of emptiness, so that is too short a wait
            rows = _settled(lambda: self._read(0), 1, 2 * SETTLE_SECONDS)
        else:
            rows = self._read(min(since, self._newest))
        if not rows and self._newest:
            self._missed = self._missed or time.monotonic()
            if time.monotonic() - self._missed < ARCHIVED_SECONDS:
                raise Unavailable("the account's history is still loading")
        self._newest, self._missed = max((row["time"] for row in rows), default=0), None
        return sorted((row for row in rows if row["time"] >= since), key=lambda row: (row["time"], row["ticket"]))

    def _read(self, since: int) -> list[Info]:
        rows = self._terminal.call("history_deals_get", max(int(since), 0), LAST_DATE)
        self._terminal.check()
        return rows
