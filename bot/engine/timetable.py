"""The times at which one symbol is not traded: the quiet hours, the news and the weekend."""

from contextlib import suppress
from functools import partial

from bot.brokers.port import Broker, Unavailable
from bot.config import Config
from bot.engine.reasons import Blocked, Obstacle
from bot.market.bars import DAY, HOUR, TIMEFRAMES
from bot.market.names import currencies
from bot.market.news import Calendar, NewsWindows
from bot.market.quiet import NEVER, QuietHours
from bot.market.rollover import SUNDAY, WEEK
from bot.market.sessions import WEEKS, weekly_close

IN_QUIET_HOURS = Obstacle(Blocked.QUIET_HOURS)
MONDAY = SUNDAY + DAY
LEAST_NOTICE = 900
"""Seconds before the market shuts for the weekend. With longer bars it is the last bar, or the last hour."""


def last_saturday(time: int) -> int:
    return time - (time - SUNDAY + DAY) % WEEK


class Timetable:
    def __init__(self, symbol: str, config: Config, broker: Broker) -> None:
        """`config` is the symbol's own."""
        self.bar_seconds = TIMEFRAMES[config.market.timeframe]
        self._flat_hour, self._server_timezone = config.risk.weekend_flat_hour, config.market.server_timezone
        self.has_weekend = self._flat_hour is not None
        self._quiet = QuietHours(config.risk.quiet_hours, self.bar_seconds, self._server_timezone)
        self._history = partial(broker.bars, symbol)
        self._monday = self._flat_from = 0
        self._symbol, self._news_minutes = symbol, config.risk.news_minutes
        self._news: NewsWindows | None = None

    def use_calendar(self, calendar: Calendar) -> None:
        self._news = NewsWindows(calendar, currencies(self._symbol), self._news_minutes)

    def acts_from(self, bar: int) -> int:
        """The bar's open, the end of the quiet hours if that lies inside it, or NEVER."""
        return self._quiet.acts_from(bar, self._history)

    def hold_up(self, time: int) -> Obstacle | None:
        """What keeps a signal from being acted on at that time."""
        if self._quiet.acts_from(time, self._history) != time:
            return IN_QUIET_HOURS
        if self._news and (window := self._news.at(time)):
            return Obstacle(Blocked.NEWS, f"{window.release.currency} {window.release.name}")
        return None

    def blind_spot(self, time: int) -> Obstacle | None:
        """Nothing is entered while it cannot be told whether there is news."""
        return Obstacle(Blocked.NO_CALENDAR) if self._news and not self._news.covers(time) else None

    def next_change(self, time: int) -> int:
        """When the present hold-up ends, or else when the next one, or the weekend, begins."""
        if (quiet_ends := self._quiet.acts_from(time, self._history)) != time:
            return quiet_ends
        if self._news and (window := self._news.at(time)):
            return window.end
        next_news = self._news.next_start(time) if self._news else NEVER
        return min(self._quiet.next_start(time), next_news, self.weekend_from(time))

    def weekend_from(self, time: int) -> int:
        """When this week's positions are closed: at the hour that is set, or before the market shuts."""
        if self._flat_hour is None:
            return NEVER
        monday = time - (time - MONDAY) % WEEK
        if monday != self._monday:
            self._flat_from = monday + 4 * DAY + self._flat_hour * HOUR
            with suppress(Unavailable):
                times = self._history((WEEKS + 1) * WEEK // self.bar_seconds)["time"]
                shuts = weekly_close(monday, times[times < monday + DAY], self.bar_seconds, self._server_timezone)
                notice = min(max(self.bar_seconds, LEAST_NOTICE), HOUR)
                self._flat_from, self._monday = min(self._flat_from, (shuts or NEVER) - notice), monday
        return self._flat_from
