"""Prices that are each possible, but that no market printed. A learner would find a sure profit in them."""

import math

import numpy as np

from bot.data.history.sheet import PRICES, Mask
from bot.market.bars import iso
from bot.market.terms import Terms
from kernels.errors import UserError
from strategies.base import Bars, Floats

HAND_MADE_BARS, HAND_MADE_TURNS = 1000, 30
"""With fewer bars or changes of direction, prices may be typed by hand. They cannot win a verdict either."""
BLOCK = 200
"""Bars that are judged together, since a file may be put together from several sources."""
LAGGING = "bars open back toward the last one's open, as Heikin-Ashi, interpolated or shifted prices do"


def check_genuine(bars: Bars, terms: Terms, source: str) -> list[str]:
    """Refuses such prices, or gives a note where there are few."""
    spread = max(float(np.median(bars["spread"])), terms.min_spread_points, terms.tick_points)
    step = terms.point * 10 ** max(2, math.floor(math.log10(2 * spread)) + 1)
    rounded = f"prices are rounded to {step:g} or coarser, but {terms.symbol} has {terms.digits} decimals"
    notes, blocks = [], np.arange(len(bars)) // BLOCK
    for flaw, signs, share in (rounded, _on_step(bars, step), 0.9), (LAGGING, _lags(bars, spread * terms.point), 0.15):
        if len(flawed := bars[(np.bincount(blocks, signs) > share * BLOCK)[blocks]]):
            notes.append(f"From {iso(flawed['time'][0])} to {iso(flawed['time'][-1])}, {flaw}.")
            moves = np.diff(flawed["close"])
            if len(flawed) >= HAND_MADE_BARS and np.diff(moves[moves != 0] > 0).sum() >= HAND_MADE_TURNS:
                raise UserError(f"{source}: {notes[-1]} That would pass for an edge: use the broker's original bars.")
    return notes


def _on_step(bars: Bars, step: float) -> Mask:
    return np.logical_and.reduce([np.abs(bars[role] / step - (bars[role] / step).round()) < 1e-3 for role in PRICES])


def _lags(bars: Bars, spread: float) -> Floats:
    """1 for a wide gap that leads back to where the last bar began, and -1 for one that leads on. Real ones cancel."""
    earlier, later = bars[:-1], bars[1:]
    gaps = later["open"] - earlier["close"]
    wide = np.abs(gaps) > np.maximum((later["high"] - later["low"]) / 4, spread)
    return np.r_[0, wide * np.sign(gaps * (earlier["open"] - earlier["close"]))]
