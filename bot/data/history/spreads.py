"""A history's spreads, in the points of its symbol's terms."""

import numpy as np

from bot.data.history.reading import HistoryFile
from bot.data.typical import with_typical_friction
from bot.market.bars import iso
from bot.market.terms import Terms
from kernels.errors import UserError
from strategies.base import Bars

MAX_SPREAD = 0.1
"""As a share of the price."""
FEW_PIPS = 5
PRICES_TO_TELL_DIGITS = 100


def in_points(history: HistoryFile, terms: Terms) -> HistoryFile:
    """A file counts its spread in its own last digit, which is not the same at every broker, or as a price."""
    bars, notes = history.bars, history.notes
    scale = round(1 / terms.point) if history.ticks and not history.in_points else _points_per_unit(history, terms)
    if scale != 1:
        bars["spread"] = (bars["spread"] * scale).round(3)
    if scale != 1 and not history.ticks:
        note = f"Spreads are multiplied by {scale:g}: a point is {terms.point:g}."
        if scale == 10 and history.digits == terms.digits - 1:
            note += " The prices have a digit less; if a spreadsheet has rounded them, use the original file."
        notes += (note,)
    if (wide := bars["spread"] * terms.point > MAX_SPREAD * bars["close"]).any():
        bar = bars[wide.argmax()]
        raise UserError(
            f"{history.source}: a spread of {bar['spread']:g} points, at {iso(bar['time'])}, is impossible."
        )
    return history._replace(notes=notes, in_points=True)


def usual_spread(history: HistoryFile) -> float:
    """In the file's own points, or 0 if it has none."""
    stated = history.bars["spread"][history.bars["spread"] > 0]
    return float(np.median(stated)) * (10**history.digits if history.ticks else 1) if len(stated) else 0.0


def charge_missing(bars: Bars, terms: Terms, source: str) -> list[str]:
    """Fills in a spread where the file has none, and says so."""
    unknown = np.isnan(bars["spread"])
    if not unknown.any():
        return []
    usual = terms.min_spread_points or with_typical_friction(terms).min_spread_points
    if not usual:
        raise UserError(f"{source} lacks spreads: set costs.min_spread_points to {terms.symbol}'s usual spread.")
    bars["spread"][unknown] = usual
    which = "No spread in the file" if unknown.all() else f"No spread on {unknown.sum():,} bars"
    return [f"{which}: {usual:g} points are charged. costs.min_spread_points sets this."]


def borrowing(finer: Bars, bars: Bars) -> Bars:
    """Gives finer bars that lack a spread that of the bar they lie behind."""
    if (unknown := np.isnan(finer["spread"])).any():
        finer["spread"][unknown] = bars["spread"][bars["time"].searchsorted(finer["time"][unknown], "right") - 1]
    return finer


def _points_per_unit(history: HistoryFile, terms: Terms) -> float:
    bars = history.bars
    stated = bars["spread"][bars["spread"] > 0]
    if history.in_points or not len(stated):
        return 1
    if np.median(stated) < min(1, 0.01 * bars["close"].max()) and (stated % 1).any():
        return round(1 / terms.point)
    if len(np.unique(bars["close"][:: 1 + len(bars) // 10_000])) < PRICES_TO_TELL_DIGITS:
        return 1
    # Brokers differ by one digit: two or three for gold and the yen, four or five for the rest.
    if (history.digits, terms.digits) in ((3, 2), (5, 4)):
        return 0.1
    # Round prices alone prove nothing, as a spreadsheet may have rounded them.
    return 10 if (history.digits, terms.digits) in ((2, 3), (4, 5)) and np.median(stated) < FEW_PIPS else 1
