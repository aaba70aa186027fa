"""From a sheet to sound bars on the server's clock, as long as the file has them."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bot.config.market import MarketSettings
from bot.data.history import cleaning, numbers, ticks, zones
from bot.data.history.sheet import PRICES, Origin, Sheet
from bot.data.history.stamps import Stamps, read_stamps
from bot.market.bars import BAR, DAY, TIMEFRAMES, iso, resampled
from bot.market.clock import Clock
from bot.market.rollover import unexpected_rollover
from strategies.base import Bars

DUKASCOPY_HEADINGS = ("gmt time", "local time")


class HistoryFile(NamedTuple):
    """One file or DataFrame."""

    symbol: str
    source: str
    bars: Bars
    """A spread that the file lacks is NaN, and a volume 0. The columns of `market.columns` follow the usual ones."""
    seconds: int
    """The length of these bars. Ticks become bars of a second."""
    digits: int
    """The decimals of its prices."""
    rows: int
    """In the file, before any was left out."""
    missing: tuple[str, ...]
    notes: tuple[str, ...]
    ticks: bool = False
    """If so, spreads are price differences at first."""
    in_points: bool = False
    """The spreads have been put into the points of the symbol's terms."""
    path: Path | None = None
    """Beside which its terms may lie."""
    guessed: bool = False
    synthetic: bool = False

    @property
    def span(self) -> str:
        return f"{self.source} runs from {iso(self.bars['time'][0])} to {iso(self.bars['time'][-1])}"


def rows_of(sheet: Sheet, settings: MarketSettings) -> tuple[Bars, Stamps]:
    """The bars as written, oldest first. Empties the sheet, whose text takes more memory than they do."""
    # A spreadsheet keeps Dukascopy's heading, but may write the dates in its own order, and then with no points.
    dukascopy = sheet.headings.get("time", "").lower() in DUKASCOPY_HEADINGS and sheet.cell("time", 0).count(".") > 1
    stamps = read_stamps(sheet, settings.date_order or ("day-first" if dukascopy else None))
    mark = numbers.decimal_mark(sheet)
    extras = sheet.extras
    bars = np.empty(len(stamps.times), [*BAR.descr, *((name, "f8") for name in extras)])
    bars["time"] = stamps.times
    for name in extras:
        bars[name] = numbers.figures(sheet, name, mark)
    if sheet.holds_ticks:
        bars = ticks.by_the_second(bars, sheet, mark)
    else:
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


def read_history(
    sheet: Sheet, settings: MarketSettings, symbol: str, bounds: tuple[float, float] | None
) -> HistoryFile:
    """`bounds` are the lowest and highest price that the symbol could have."""
    origin, rows, of_ticks = sheet.origin, len(sheet.origin.lines), sheet.holds_ticks
    written, wanted = numbers.written_digits(sheet), TIMEFRAMES[settings.timeframe]
    bars, stamps = rows_of(sheet, settings)
    utc = zones.moments(stamps, sheet.headings, settings, origin)
    own_zone = utc is not None and stamps.kind != "plain"
    if converted := utc is not None:
        bars["time"] = utc
    del stamps, utc
    bars = cleaning.in_order(bars, origin)
    length = 1 if of_ticks else cleaning.bar_length(bars["time"], wanted)
    if converted:
        bars["time"] = zones.on_server(bars["time"], length, Clock.named(settings.server_timezone), origin)
        origin.notes.append(f"Times are converted to the server's clock, {settings.server_timezone}.")
    if not of_ticks:
        bars = cleaning.without_copies(cleaning.without_filler(bars, origin), origin)
        bars = cleaning.without_padding(bars, length, wanted, origin)
    if length == DAY:
        bars["time"] = zones.days_of(bars["time"], origin)
    cleaning.check_length(bars["time"], length, settings.timeframe, origin)
    if bounds:
        _check_symbol(bars, origin, symbol, *bounds)
    if not own_zone and (hour := unexpected_rollover(bars["time"], length, settings.server_timezone)) is not None:
        origin.notes.append(
            f"The week opens at {hour:02}:00, so these times are not on {settings.server_timezone}. Set "
            "market.timezone to the file's zone, or market.server_timezone if it is your server's."
        )
    return HistoryFile(
        symbol=symbol,
        source=origin.source,
        bars=resampled(bars, length),
        seconds=length,
        digits=numbers.digits(bars, written),
        rows=rows,
        missing=("spread",) * bool(np.isnan(bars["spread"]).all()) + ("volume",) * (not bars["volume"].any()),
        notes=tuple(origin.notes),
        ticks=of_ticks,
        synthetic=settings.synthetic,
    )


def _check_symbol(bars: Bars, origin: Origin, symbol: str, low: float, high: float) -> None:
    def cause(row: int) -> str:
        price = bars["close"][row]
        scale = round(math.log10(price / math.sqrt(low * high)))
        fix = "Name the symbol as SYMBOL=FILE."
        if abs(scale) > 1 and low < bars["low"].min() / 10.0**scale and bars["high"].max() / 10.0**scale < high:
            fix = (
                f"If they are, the prices look {10 ** abs(scale):,} times too {'large' if scale > 0 else 'small'}: "
                "use the original file. If not, name the symbol as SYMBOL=FILE."
            )
        return f"prices near {price:.10g} cannot be {symbol}'s, which lie between {low:,.10g} and {high:,.10g}. {fix}"

    origin.refuse((bars["low"] < low) | (bars["high"] > high), cause)
