"""Saves the terminal's closed bars and terms for replay, adding to what was saved before."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from bot.brokers.mt5.broker import Mt5Broker
from bot.brokers.port import patiently
from bot.config.market import MarketSettings
from bot.data.history.reading import rows_of
from bot.data.history.tables import read_sheet
from bot.data.saved_terms import Saved, read_saved, terms_path
from bot.market.bars import BAR
from bot.market.terms import Terms
from kernels.errors import UserError
from kernels.files import replacing
from strategies.base import Bars

COLUMNS = ["time", "open", "high", "low", "close", "tick_volume", "spread"]
PATIENCE = 10.0


class Download(NamedTuple):
    bars: Bars
    """All that the file now holds."""
    added: int
    terms: Terms
    limited: bool
    """The terminal's bar limit kept older bars out of reach."""


def download(broker: Mt5Broker, symbol: str, path: Path, most: int) -> Download:
    terminal, account = broker.terminal.check()
    terms = patiently(lambda: broker.stated_terms(symbol), PATIENCE)
    earlier = _earlier(path, terms, account["server"], broker.chart(symbol).seconds)
    fresh = patiently(lambda: broker.bars(symbol, most), PATIENCE)
    if not len(fresh):
        raise UserError(f"The terminal has no closed bars of {symbol}: open its chart, and try again")
    # Where both have a bar, the broker's present word counts.
    bars = np.concatenate([fresh, earlier])
    bars = bars[np.unique(bars["time"], return_index=True)[1]]
    table = pd.DataFrame(bars).set_axis(COLUMNS, axis=1).round(terms.digits)
    table = table.astype({"time": "datetime64[s]", "tick_volume": "int64", "spread": "int64"})
    # The terms land first: bars without them would be replayed on typical terms, and could not be extended.
    with replacing(path) as draft, replacing(terms_path(path)) as terms_draft:
        table.to_csv(draft, index=False, lineterminator="\n", date_format="%Y-%m-%d %H:%M:%S")
        terms_draft.write_text(Saved(terms, account["server"]).text(), encoding="utf-8")
    return Download(bars, len(bars) - len(earlier), terms, terminal["maxbars"] - 2 <= len(fresh) < most)


def _earlier(path: Path, terms: Terms, server: str, seconds: int) -> Bars:
    """Only a file that `fetch` wrote is added to: rewriting any other could lose what it holds."""
    if not path.exists():
        return np.empty(0, BAR)
    saved, elsewhere = read_saved(path), "choose another place with --out"
    if saved is None:
        raise UserError(f"{path} was not written by fetch: {elsewhere}")
    if (saved[0].symbol, saved[0].digits, saved[1]) != (terms.symbol, terms.digits, server):
        raise UserError(f"{path} holds {saved[0].symbol} with {saved[0].digits} digits from {saved[1]}: {elsewhere}")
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
