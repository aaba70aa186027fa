"""Saves the terminal's closed bars and terms for replay, adding to what was saved before."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from bot.brokers.mt5.broker import Mt5Broker
from bot.brokers.mt5.symbols import rate_pairs
from bot.brokers.port import Unavailable, patiently
from bot.config.market import MarketSettings
from bot.data.history.reading import rows_of
from bot.data.history.tables import read_sheet
from bot.data.saved_terms import Saved, read_saved, terms_path
from bot.market.bars import BAR, TIMEFRAMES
from bot.market.gaps import padded, padding_note
from bot.market.terms import Terms
from kernels.errors import UserError
from kernels.files import replacing
from strategies.base import Bars

COLUMNS = ["time", "open", "high", "low", "close", "tick_volume", "spread"]
PATIENCE = 10.0
MOST_FINER = 5 * 10**6


class Download(NamedTuple):
    path: Path
    bars: Bars
    """All that the file now holds."""
    added: int
    terms: Terms
    limited: bool
    """The terminal's bar limit kept older bars out of reach."""
    notes: list[str]


def fetch(
    broker: Mt5Broker, symbol: str, timeframe: str, out: Path, most: int, *, finer: bool
) -> tuple[Download, list[Download]]:
    """The symbol's bars, and those that go with them: the pairs that convert its profit, and perhaps its M1 bars."""
    one_file = out.suffix.lower() == ".csv"

    def place(name: str, frame: str) -> Path:
        return (out.parent if one_file else out) / (re.sub(r'[<>:"/\\|?*=]', "_", name) + f"_{frame}.csv")

    try:
        terms = patiently(lambda: broker.stated_terms(symbol), PATIENCE)
        converts = not terms.inverse and terms.profit_currency != terms.currency
        pairs = rate_pairs(broker.terminal, terms.profit_currency, terms.currency) if converts else []
        files = tuple(place(pair, timeframe).name for pair in pairs)
        own = _download(broker, symbol, timeframe, out if one_file else place(symbol, timeframe), most, files)
        others = [_download(broker, pair, timeframe, place(pair, timeframe), most, rates_only=True) for pair in pairs]
        if finer and timeframe != "M1":
            most = min(most * TIMEFRAMES[timeframe] // 60, MOST_FINER)
            others.append(_download(broker, symbol, "M1", place(symbol, "M1"), most, files))
    except Unavailable as error:
        raise UserError(f"{symbol} could not be fetched. {error}") from None
    if converts and not pairs:
        own.notes.append(
            f"The broker has no pair for {terms.profit_currency}, so today's rate converts all its profit."
        )
    return own, others


def _download(
    broker: Mt5Broker,
    symbol: str,
    timeframe: str,
    path: Path,
    most: int,
    rate_files: tuple[str, ...] = (),
    *,
    rates_only: bool = False,
) -> Download:
    terminal, account = broker.terminal.check()
    terms, chart = patiently(lambda: broker.stated_terms(symbol), PATIENCE), broker.chart(symbol, timeframe)
    earlier = _earlier(path, terms, account["server"], chart.seconds)
    fresh = patiently(lambda: chart.bars(most + 1), PATIENCE)[:-1]
    limited, padding = terminal["maxbars"] - 2 <= len(fresh) < most, padded(fresh["time"], chart.seconds)
    notes = [padding_note(fresh["time"][padding])] if padding.any() else []
    if not len(fresh := fresh[~padding]):
        raise UserError(f"The terminal has no closed bars of {symbol}: open its chart, and try again")
    if len(earlier) and (saved := read_saved(path)):
        rates_only &= saved.rates_only  # one that was asked for by name stays so
    # Where both have a bar, the broker's present word counts.
    bars = np.concatenate([fresh, earlier])
    bars = bars[np.unique(bars["time"], return_index=True)[1]]
    table = pd.DataFrame(bars).set_axis(COLUMNS, axis=1).round(terms.digits)
    table = table.astype({"time": "datetime64[s]", "tick_volume": "int64", "spread": "int64"})
    # The terms land first: bars without them would be replayed on typical terms, and could not be extended.
    with replacing(path) as draft, replacing(terms_path(path)) as terms_draft:
        table.to_csv(draft, index=False, lineterminator="\n", date_format="%Y-%m-%d %H:%M:%S")
        terms_draft.write_text(Saved(terms, account["server"], rate_files, rates_only).text(), encoding="utf-8")
    return Download(path, bars, len(bars) - len(earlier), terms, limited, notes)


def _earlier(path: Path, terms: Terms, server: str, seconds: int) -> Bars:
    """Only a file that `fetch` wrote is added to: rewriting any other could lose what it holds."""
    if not path.exists():
        return np.empty(0, BAR)
    saved, elsewhere = read_saved(path), "choose another place with --out"
    if saved is None:
        raise UserError(f"{path} was not written by fetch: {elsewhere}")
    if (saved.terms.symbol, saved.terms.digits, saved.server) != (terms.symbol, terms.digits, server):
        held = f"{saved.terms.symbol} with {saved.terms.digits} digits from {saved.server}"
        raise UserError(f"{path} holds {held}: {elsewhere}")
    try:
        sheet = read_sheet(path)
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            same_columns = file.readline().rstrip().split(",") == COLUMNS
        bars, _ = rows_of(sheet, MarketSettings())
        unchanged = same_columns and not sheet.origin.notes and not np.isnan(bars["spread"]).any()
    except UserError:
        unchanged = False
    if not unchanged:
        raise UserError(f"{path} has been changed since it was fetched: restore it, or {elsewhere}")
    if len(bars) > 2 and np.diff(bars["time"]).min() != seconds:
        raise UserError(f"{path} holds bars of another timeframe: {elsewhere}")
    return bars
