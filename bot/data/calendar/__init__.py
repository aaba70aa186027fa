"""The calendar of news. `forms` finds the cells, `times` dates them, and `feed` keeps it fresh for live trading."""

import re
import time
from functools import lru_cache
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

import numpy as np

from bot.config import Config
from bot.config.market import MarketSettings
from bot.data.calendar.forms import Listing, read_listing
from bot.data.calendar.times import event_times
from bot.data.history.sheet import Ints, Origin
from bot.market.bars import DAY, TIMEFRAMES
from bot.market.news import EVERY_CURRENCY, Calendar, Release
from bot.market.rollover import unexpected_rollover
from bot.text import file_version, is_url, printable, read_text
from kernels.errors import UserError
from strategies.base import Bars

MAX_BYTES = 50 * 10**6
PATIENCE = 30
"""Seconds that a download may take."""
LEAD_IN, LONGEST_SILENCE = 7 * DAY, 35 * DAY
"""A calendar is trusted for so long before its first event, and between two. Monthly releases leave five weeks."""
HIGH = re.compile(r"(?i)(calendar_importance_)?high\b.*|red|3(\.0)?")
LESSER = re.compile(r"(?i)(calendar_importance_)?(low|med|moderate|non|holiday).*|orange|yellow|gr[ae]y|[012](\.0)?|")


def calendar_for(config: Config, bars: Bars) -> Calendar | None:
    """For a replay of these bars. Each version of a file is read once, and an address once in all."""
    source, settings = config.risk.calendar, config.market
    if not source:
        return None
    hour = unexpected_rollover(bars["time"], TIMEFRAMES[settings.timeframe], settings.server_timezone)
    if hour is not None:
        raise UserError(
            f"The week of these bars opens at {hour:02}:00, so they are not on {settings.server_timezone}, and the "
            "news would fall on the wrong ones. Set market.timezone to their zone, or market.server_timezone."
        )
    return _cached(source, settings, file_version(Path(source)))


@lru_cache(4)
def _cached(source: str, settings: MarketSettings, version: object) -> Calendar:
    return read_calendar(source, settings)


def read_calendar(source: str, settings: MarketSettings) -> Calendar:
    """Of a file or a web address."""
    # The rest of an address may hold a key.
    name = f"The calendar at {urlsplit(source).hostname}" if is_url(source) else source
    try:
        text = _download(source, name) if is_url(source) else read_text(Path(source), MAX_BYTES)
    except (OSError, HTTPException, ValueError) as error:
        cause = getattr(error, "reason", None) or getattr(error, "strerror", None) or type(error).__name__
        raise UserError(f"{name} cannot be read: {cause}.") from None
    return _calendar(read_listing(text, name), name, settings)


def _download(address: str, name: str) -> str:
    deadline = time.monotonic() + PATIENCE
    request = Request(address, headers={"User-Agent": "mt5-learning-bot"})
    with TemporaryDirectory() as folder, urlopen(request, timeout=PATIENCE) as answer:
        with (file := Path(folder, "calendar")).open("wb") as copy:
            while part := answer.read1(2**16):
                copy.write(part)
                if copy.tell() > MAX_BYTES:
                    raise UserError(f"{name} is larger than the limit of {MAX_BYTES // 10**6} MB.")
                if time.monotonic() > deadline:
                    raise TimeoutError
        if answer.length:
            raise UserError(f"{name} was cut short.")
        return read_text(file, MAX_BYTES)


def _calendar(listing: Listing, name: str, settings: MarketSettings) -> Calendar:
    rows = {number: row for number, row in listing.rows.items() if _is_event(row, listing.headings)}
    if not rows:
        raise UserError(f"{name} lists no events.")
    origin, events = Origin(name, np.array(list(rows)), listing.unit), list(rows.values())
    times, all_day = event_times(listing._replace(rows=rows), origin, settings)
    releases = set()
    for place, event in enumerate(events):
        if "impact" in listing.headings and not HIGH.fullmatch(event["impact"]):
            if not LESSER.fullmatch(event["impact"]):
                raise origin.error(place, f"the impact {event['impact'][:40]!r} is none of high, medium and low.")
            continue
        currency = event["currency"].upper() or EVERY_CURRENCY
        if not re.fullmatch("[A-Z]{3}", currency):
            raise origin.error(place, f"{event['currency'][:40]!r} is not a currency, such as USD.")
        title = printable(event["name"][:100]) or "news"
        releases.add(Release(int(times[place]), currency, title, seconds=DAY * int(all_day[place])))
    return Calendar(tuple(sorted(releases)), covered=_coverage(np.sort(times)))


def _is_event(row: dict[str, str], headings: dict[str, str]) -> bool:
    """Not a blank line, a remark, a total, or the headings again."""
    dated = re.search(r"\d", row["date"] + row["time"]) and (row["currency"] or row["impact"])
    return bool(dated or HIGH.fullmatch(row["impact"])) and row["currency"] != headings["currency"]


def _coverage(times: Ints) -> tuple[tuple[int, int], ...]:
    """Each stretch ends with the day of its last event, of whatever impact."""
    stretches = np.split(times, np.flatnonzero(np.diff(times) > LONGEST_SILENCE) + 1)
    return tuple((int(each[0]) - LEAD_IN, (int(each[-1]) // DAY + 1) * DAY) for each in stretches)
