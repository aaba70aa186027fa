"""History files. `tables` finds the cells, `numbers` and `stamps` parse them, `zones` and `cleaning` make bars."""

import re
from pathlib import Path

import numpy as np

from bot.config import Config
from bot.data.catalogue import known_symbol, plausible, terms_for, with_typical_friction
from bot.data.history.doctored import check_genuine
from bot.data.history.reading import History, read_history
from bot.data.history.tables import read_sheet
from bot.data.saved_terms import read_terms
from bot.market.bars import iso
from bot.market.market import Market
from bot.market.terms import Terms
from bot.text import user_path
from kernels.errors import UserError
from strategies.base import Bars, Floats

MAX_SPREAD = 0.1
"""As a share of the price."""
FEW_PIPS = 5


def load_market(spec: str, config: Config) -> Market:
    """Reads `[SYMBOL=]FILE`."""
    return tradable(*load_history(spec, config))._replace(synthetic=config.market.synthetic)


def load_history(spec: str, config: Config) -> tuple[History, Terms, Path]:
    symbol, path = locate(spec, config)
    history, terms = read_file(path, symbol, config), terms_for(symbol, config, path)
    return in_points(history, terms), terms, path


def read_file(path: Path, symbol: str, config: Config) -> History:
    sheet = read_sheet(path)
    # What `fetch` saved is on the server's clock, whatever zone the user's other files are in.
    settings = config.market.model_copy(update={"timezone": None}) if read_terms(path) else config.market
    return read_history(sheet, settings, symbol, plausible(symbol))


def locate(spec: str, config: Config) -> tuple[str, Path]:
    """The symbol and the file. The symbol is spelt as the config spells it, where that has it."""
    named, _, file = spec.partition("=")
    if not file or re.search(r"[\\:]|/.*/", named) or Path(spec).exists():
        named, file = "", spec
    path = user_path(file)
    configured = [*config.market.symbols, *config.symbols]
    if named:
        spellings = (*configured, known_symbol(named) or named)
        return next((name for name in spellings if name.upper() == named.upper()), named), path
    if path.name and (saved := read_terms(path)):
        return saved.symbol, path
    if pair := known_symbol(path.name):
        return next((name for name in configured if known_symbol(name) == pair), pair), path
    in_name = (name for name in configured if re.search(rf"(?i)(?<![a-z]){re.escape(name)}(?![a-z\d])", path.name))
    return max(in_name, key=len, default=configured[0]), path


def in_points(history: History, terms: Terms) -> History:
    """A file counts its spread in its own last digit, which is not the same at every broker, or as a price."""
    bars, scale = history.bars, _points_per_unit(history.bars, terms)
    if scale == 1:
        return history
    bars["spread"] = (bars["spread"] * scale).round(3)
    note = f"Spreads are multiplied by {scale:g}: a point is {terms.point:g}."
    if scale == 10 and _digits(bars["close"]) == terms.digits - 1:
        note += " The prices have a digit less; if a spreadsheet has rounded them, use the original file."
    return history._replace(notes=(*history.notes, note))


def tradable(history: History, terms: Terms, source: str | Path) -> Market:
    """Charges a spread where the file has none."""
    bars, notes = history.bars, list(history.notes)
    spreads = bars["spread"]
    if (wide := spreads * terms.point > MAX_SPREAD * bars["close"]).any():
        bar = bars[wide.argmax()]
        raise UserError(f"{source}: a spread of {bar['spread']:g} points, at {iso(bar['time'])}, is impossible.")
    if (unknown := np.isnan(spreads)).any():
        usual = terms.min_spread_points or with_typical_friction(terms).min_spread_points
        if not usual:
            raise UserError(f"{source} lacks spreads: set costs.min_spread_points to {terms.symbol}'s usual spread.")
        spreads[unknown] = usual
        which = "No spread in the file" if unknown.all() else f"No spread on {unknown.sum():,} bars"
        notes.append(f"{which}: {usual:g} points are charged. costs.min_spread_points sets this.")
    notes += check_genuine(bars, terms, str(source))
    if "volume" in history.missing:
        notes.append("No volume in the file: a model trained on it cannot use volume.")
    return Market(terms.symbol, bars, terms, str(source), notes=tuple(notes))


def _points_per_unit(bars: Bars, terms: Terms) -> float:
    stated = bars["spread"][bars["spread"] > 0]
    if not len(stated):
        return 1
    if np.median(stated) < min(1, 0.01 * bars["close"].max()) and (stated % 1).any():
        return round(1 / terms.point)
    # Brokers differ by one digit: two or three for gold and the yen, four or five for the rest.
    digits = _digits(bars["close"])
    if (digits, terms.digits) in ((3, 2), (5, 4)):
        return 0.1
    # Round prices alone prove nothing, as a spreadsheet may have rounded them.
    return 10 if (digits, terms.digits) in ((2, 3), (4, 5)) and np.median(stated) < FEW_PIPS else 1


def _digits(prices: Floats) -> float:
    """The decimals that the prices use. NaN if they are too few, or too round, to tell. Single precision will do."""
    distinct = np.unique(prices[:: 1 + len(prices) // 10_000])
    exact = (digits for digits in range(9) if np.isclose(distinct, distinct.round(digits), 1e-7, 0).mean() > 0.95)
    return next(exact, np.nan) if len(distinct) >= 100 else np.nan
