"""From a sheet to bars of the configured timeframe on the server's clock."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bot.config.market import MarketSettings
from bot.data.history import cleaning, numbers, zones
from bot.data.history.sheet import PRICES, Origin, Sheet
from bot.data.history.stamps import Stamps, read_stamps
from bot.market.bars import BAR, TIMEFRAMES
from bot.market.clock import Clock
from bot.market.rollover import unexpected_rollover
from strategies.base import Bars

DUKASCOPY_HEADINGS = ("gmt time", "local time")


class History(NamedTuple):
    bars: Bars
    """A spread that the file lacks is NaN, and a volume 0."""
    rows: int
    """Bars in the file, before any was left out or resampled."""
    length: str
    """Of the file's own bars, such as M5."""
    missing: tuple[str, ...]
    notes: tuple[str, ...]


def rows_of(sheet: Sheet, settings: MarketSettings) -> tuple[Bars, Stamps]:
    """The bars as written, oldest first. Empties the sheet, whose text takes more memory than they do."""
    # A spreadsheet keeps Dukascopy's heading, but may write the dates in its own order, and then with no points.
    dukascopy = sheet.headings.get("time", "").lower() in DUKASCOPY_HEADINGS and sheet.cell("time", 0).count(".") > 1
    stamps = read_stamps(sheet, settings.date_order or ("day-first" if dukascopy else None))
    mark = numbers.decimal_mark(sheet)
    bars = np.empty(len(stamps.times), BAR)
    bars["time"] = stamps.times
    for role in PRICES:
        bars[role] = numbers.prices(sheet, role, mark)
    for role in "volume", "spread":
        bars[role] = numbers.counts(sheet, role, mark) if role in sheet.columns else np.nan
    sheet.columns.clear()
    pa.default_memory_pool().release_unused()
    np.nan_to_num(bars["volume"], copy=False)
    cleaning.check_prices(bars, sheet.origin)
    if np.sign(np.diff(bars["time"])).sum() < 0:
        bars = cleaning.keep(bars, sheet.origin, np.arange(len(bars))[::-1])
    return bars, stamps._replace(times=bars["time"])


def read_history(sheet: Sheet, settings: MarketSettings, symbol: str, bounds: tuple[float, float] | None) -> History:
    """`bounds` are the lowest and highest price that the symbol could have."""
    origin = sheet.origin
    bars, stamps = rows_of(sheet, settings)
    rows = len(bars)
    utc = zones.moments(stamps, sheet.headings, settings, origin)
    if utc is not None:
        bars["time"] = utc
    bars = cleaning.in_order(bars, origin)
    if utc is not None:
        bars["time"] = zones.on_clock(bars["time"], Clock.named(settings.server_timezone))
        origin.notes.append(f"Times are converted to the server's clock, {settings.server_timezone}.")
    del stamps, utc
    length = cleaning.bar_length(bars["time"], TIMEFRAMES[settings.timeframe])
    bars = cleaning.without_copies(cleaning.without_filler(bars, origin), origin)
    cleaning.check_length(bars["time"], length, settings.timeframe, origin)
    if bounds:
        _check_symbol(bars, origin, symbol, *bounds)
    if (hour := unexpected_rollover(bars["time"], length, settings.server_timezone)) is not None:
        origin.notes.append(
            f"The week opens at {hour:02}:00, so these times are not on {settings.server_timezone}. Set "
            "market.timezone to the file's zone, or market.server_timezone if it is your server's."
        )
    missing = ("spread",) * bool(np.isnan(bars["spread"]).all()) + ("volume",) * (not bars["volume"].any())
    bars = cleaning.resampled(bars, TIMEFRAMES[settings.timeframe])
    return History(bars, rows, cleaning.length_name(length), missing, tuple(origin.notes))


def _check_symbol(bars: Bars, origin: Origin, symbol: str, low: float, high: float) -> None:
    origin.refuse(
        (bars["low"] < low) | (bars["high"] > high),
        lambda row: (
            f"prices near {bars['close'][row]:.10g} cannot be {symbol}'s, which lie between {low:g} and {high:g}. "
            "Name the symbol as SYMBOL=FILE."
        ),
    )
