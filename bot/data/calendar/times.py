"""When a calendar's events take place, on the server's clock."""

import re

import numpy as np
import pyarrow as pa

from bot.config.market import SERVER, MarketSettings
from bot.data.calendar.forms import Listing
from bot.data.history.sheet import Ints, Mask, Origin, Sheet
from bot.data.history.stamps import Stamps, read_stamps
from bot.data.history.zones import on_clock, to_utc, zone_in
from bot.market.bars import DAY, iso
from bot.market.clock import Clock

NO_HOUR = re.compile(r"(?i)\s*(all day|tentative|day \d+)$")
NEW_YORK = Clock.named("America/New_York")
HALF_PAST_EIGHT = 8 * 3600 + 1800
PUNCTUAL = re.compile(r"(?i)USD (non-?farm (payrolls|employment change)|(initial jobless|unemployment) claims)")
"""Releases that come at half past eight in New York, and so show a calendar's clock."""
FEWEST_PUNCTUAL = 6


def event_times(listing: Listing, origin: Origin, settings: MarketSettings) -> tuple[Ints, Mask]:
    """And which events have no hour. Their time is the start of their day."""
    rows, headings = list(listing.rows.values()), listing.headings
    forex_factory = (headings["currency"].lower(), headings.get("impact", "").lower()) == ("country", "impact")
    order = "month-first" if forex_factory and re.match(r"\d\d-\d\d-\d{4}", rows[0]["date"]) else settings.date_order
    roles = headings.keys() & {"date", "time"}
    columns = {role: pa.chunked_array([[NO_HOUR.sub("", row[role]) for row in rows]]) for role in roles}
    stamps = read_stamps(Sheet(origin, columns, headings), order)
    all_day = np.array([not _has_hour(row) for row in rows])
    server, heading = Clock.named(settings.server_timezone), f"{headings.get('date')} {headings.get('time')}"
    if stamps.kind in ("utc", "zoned"):
        utc = stamps.times
    elif SERVER in heading.lower():
        return stamps.times, all_day
    elif zone := zone_in(heading) or (forex_factory and "UTC"):
        utc = to_utc(stamps.times, Clock.named(zone), origin)
    else:
        punctual = np.array([bool(PUNCTUAL.fullmatch(f"{row['currency']} {row['name']}")) for row in rows])
        return _from_terminal(stamps, punctual & ~all_day, server, origin), all_day
    return on_clock(utc, server), all_day


def _has_hour(row: dict[str, str]) -> bool:
    """As a clock shows it, or as a count of seconds or of a spreadsheet's days."""
    return ":" in row["date"] + row["time"] or bool(re.fullmatch(r"\d+[.,]?\d*", row["time"] or row["date"]))


def _from_terminal(stamps: Stamps, punctual: Mask, server: Clock, origin: Origin) -> Ints:
    """MetaTrader gives all events the server's present offset, so those of the other season are an hour off."""
    shown = stamps.times[punctual]

    def on_time(utc: Ints) -> Mask:
        return on_clock(utc, NEW_YORK) % DAY == HALF_PAST_EIGHT

    utc = np.array([server.to_utc(time) for time in shown.tolist()], np.int64)
    if on_time(utc).all():
        return stamps.times
    for offset in np.unique(shown - utc):
        if on_time(shown - offset).mean() > max(0.9, on_time(utc).mean()):
            return on_clock(stamps.times - offset, server)
    if len(np.unique(shown)) >= FEWEST_PUNCTUAL and on_time(utc).mean() < 0.9:
        wrong = int(on_time(utc).argmin())
        raise origin.error(
            int(np.flatnonzero(punctual)[wrong]),
            f"this release comes at 08:30 in New York, which is not {iso(shown[wrong])} on market.server_timezone. "
            'Name the calendar\'s clock in its heading, as in "Time (America/New_York)" or "Server time".',
        )
    return stamps.times
