"""Keeps the calendar fresh while the bot trades, in a thread of its own so that no poll waits for it."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from typing import Self

from pydantic import BaseModel, ValidationError

from bot.config.market import MarketSettings
from bot.data.calendar import LEAD_IN, read_calendar
from bot.market.clock import Clock, offset_name, offset_of_tick
from bot.market.news import Calendar
from bot.text import file_version, is_url
from kernels.files import replacing

LOOK_SECONDS, REREAD_SECONDS = 2, 30
START_SECONDS = 5
"""For so long the bot's start waits for a first reading."""
DOWNLOAD_SECONDS, RETRY_SECONDS = 3600, 300
"""Forex Factory renews its file hourly, and refuses those who ask more than twice in five minutes."""
TRUSTED_SECONDS = 86_400
"""For so long a download still serves while the next ones fail."""


class KeptCalendar(BaseModel):
    """All that the bot has been told, for a restart and for `audit`: a weekly file forgets the weeks before."""

    calendar: Calendar = Calendar()
    read_at: float = 0
    """On the PC's clock."""
    zone: str = ""

    @classmethod
    def read(cls, file: Path) -> Self:
        with suppress(OSError, ValidationError):
            return cls.model_validate_json(file.read_bytes())
        return cls()


class CalendarFeed:
    def __init__(self, source: str, settings: MarketSettings, kept: Path, now: Callable[[], float] = time.time) -> None:
        self._source, self._settings, self._file, self._now = source, settings, kept, now
        self._kept = KeptCalendar.read(kept)
        if self._kept.zone != settings.server_timezone:
            self._kept = KeptCalendar()
        self._due, self._version = 0.0, file_version(Path(source))
        self._tick, self._wrong_clock = 0, ""
        self._tried, self._stopped = Event(), Event()
        self._take(failure="the calendar has not been read yet")

    def __enter__(self) -> Self:
        Thread(target=self._keep_fresh, daemon=True).start()
        if self._calendar.trouble:
            self._tried.wait(START_SECONDS)
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()

    def latest(self, tick: int) -> Calendar:
        """Never waits. `tick` is the time of the server's latest price, which shows whether its clock is as assumed."""
        if 0 < self._tick < tick:
            self._check_clock(tick)
        self._tick = tick
        return self._calendar._replace(trouble=self._wrong_clock) if self._wrong_clock else self._calendar

    def refresh(self) -> None:
        """Reads a file that has changed, or an address that is due."""
        now, current = self._now(), file_version(Path(self._source))
        if now < self._due and current == self._version:
            return
        self._version = current
        try:
            fresh = read_calendar(self._source, self._settings)
        except Exception as error:  # whatever it is, the owner must hear of it, and the thread must go on
            self._due = now + (RETRY_SECONDS if is_url(self._source) else REREAD_SECONDS)
            self._take(failure=str(error))
            return
        self._due = now + DOWNLOAD_SECONDS if is_url(self._source) else math.inf
        known = _continued(self._kept.calendar, fresh, Clock.named(self._settings.server_timezone).from_utc(int(now)))
        self._kept = KeptCalendar(calendar=known, read_at=now, zone=self._settings.server_timezone)
        self._take(failure="")
        with suppress(OSError), replacing(self._file) as draft:  # a full disk must not stop the news
            draft.write_text(self._kept.model_dump_json(), "utf-8")

    def _keep_fresh(self) -> None:
        self.refresh()
        self._tried.set()
        while not self._stopped.wait(LOOK_SECONDS):
            self.refresh()

    def _take(self, failure: str) -> None:
        still_trusted = is_url(self._source) and 0 <= self._now() - self._kept.read_at < TRUSTED_SECONDS
        self._calendar = self._kept.calendar._replace(trouble="" if still_trusted else failure)

    def _check_clock(self, tick: int) -> None:
        now, zone = int(self._now()), self._settings.server_timezone
        if (offset := offset_of_tick(tick, now)) is not None:
            wrong = f"the server is on {offset_name(offset)} by this PC's clock, but market.server_timezone is {zone}"
            self._wrong_clock = "" if Clock.named(zone).from_utc(now) - now == offset else wrong


def _continued(old: Calendar, fresh: Calendar, now: int) -> Calendar:
    """The fresh one, and what the old one knew of the past before it."""
    begins = fresh.covered[0][0]
    past = [release for release in old.releases if release.time < min(begins + LEAD_IN, now)]
    earlier = [(start, min(end, begins)) for start, end in old.covered if start < begins]
    return Calendar((*past, *fresh.releases), (*earlier, *fresh.covered))
