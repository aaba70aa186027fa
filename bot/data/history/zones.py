"""From a file's clock to the server's."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from bot.config.market import SERVER, MarketSettings
from bot.data.history.sheet import Ints, Origin
from bot.data.history.stamps import Stamps
from bot.market.bars import DAY, iso, weekend
from bot.market.clock import Clock


def moments(stamps: Stamps, headings: dict[str, str], settings: MarketSettings, origin: Origin) -> Ints | None:
    """The times in UTC, or None if they are on the server's clock as they stand. Rows run oldest first."""
    times, kind = stamps
    if kind == "zoned":
        return times
    if settings.timezone == SERVER or (kind == "plain" and SERVER in headings.get("time", "").lower()):
        return None
    # MetaTrader counts the seconds of its server's clock as if that were UTC. TradingView counts true ones.
    from_terminal = "tick" in headings.get("volume", "").lower() or "spread" in headings
    if kind == "plain" or (kind == "epoch" and from_terminal):
        zone = zone_in(headings.get("time", "")) or zone_in(headings.get("date", "")) or settings.timezone
        return to_utc(times, Clock.named(zone), origin) if zone else None
    # Scripts drop MetaTrader's columns, or label its clock as UTC. Converting that would run Friday into Saturday.
    doubtful = (kind == "epoch" or from_terminal) and settings.timezone is None and not weekend(times).any()
    if doubtful and weekend(on_clock(times, Clock.named(settings.server_timezone))).any():
        origin.notes.append("The times look like UTC, but the trading week shows them to be the server's.")
        return None
    return times


def on_clock(utc: Ints, clock: Clock) -> Ints:
    local = pd.DatetimeIndex(utc.astype("datetime64[s]"), tz="UTC").tz_convert(clock.zone).tz_localize(None)
    return local.to_numpy("datetime64[s]").astype(np.int64) + clock.shift


def on_server(utc: Ints, length: int, clock: Clock, origin: Origin) -> Ints:
    """The server's times for sorted bars. They never run back, or a bar would close on a price from the next one."""
    shown = on_clock(utc, clock)
    times = np.maximum.accumulate(shown)
    if length < DAY and (again := np.diff(times) == 0).any():
        origin.notes.append(
            "The server's clock goes back while this market is open, so the repeated hour is added to the bar "
            f"before it, first at {iso(times[again.argmax()])}."
        )
    return times


def days_of(times: Ints, origin: Origin) -> Ints:
    """The midnights of daily bars, which are often stamped with another zone's or with their session's start."""
    days = times // DAY
    weekdays = np.bincount((days + 3) % 7, minlength=7)
    if (times % DAY).any():
        origin.notes.append("These daily bars do not start at the server's midnight: each is taken for its day's.")
        days += (times % DAY > DAY // 2) & (weekdays[6] > 2 * weekdays[4])  # stamped the evening before
    return days * DAY


def zone_in(heading: str) -> str | None:
    """As in "Gmt time", "Time (EET)" or "Europe/Berlin"."""
    for name in re.findall(r"(?i:utc|gmt) ?(?:[+-][\d:]+)?|(?<=\()[A-Z]{3}(?=\))|\w+/\w+", heading[:100]):
        with suppress(ValueError):
            Clock.named(name.strip())
            return name.strip()
    return None


def to_utc(shown: Ints, clock: Clock, origin: Origin) -> Ints:
    # When the clocks go back, an hour is shown twice: first in summer time.
    summer = np.r_[True, shown[1:] > np.maximum.accumulate(shown)[:-1]]
    local = pd.DatetimeIndex((shown - clock.shift).astype("datetime64[s]"))
    utc = local.tz_localize(clock.zone, ambiguous=summer, nonexistent="NaT").tz_convert(None).to_numpy("datetime64[s]")
    origin.refuse(
        np.isnat(utc), lambda row: f"clocks in {clock.zone} skip {iso(shown[row])}. Is market.timezone right?"
    )
    return utc.astype(np.int64)
