"""Moves in a history that no account could have traded. A profit that comes from them is no edge."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bot.market.bars import iso
from bot.market.rollover import DAY, HOUR, Times, rollovers
from strategies.base import Bars, Floats

ROLLOVER_HOURS = 3
"""The bid sinks in the hour before the rollover. In two more it recovers, at a spread that no account is offered."""
SPIKE = 8
"""Usual moves that make a spike, if the next bar takes three quarters of it back."""
REAL_CARRY = 0.03
"""No real history that was measured has a higher correlation between one move and the next."""
STANDARD_ERRORS = 4
FEWEST_MOVES = 200
PARTS = (1, 2, 4, 8, 16)
"""A history is also judged in so many parts, since it may be put together from several sources."""


class Smoothing(NamedTuple):
    first: int
    last: int
    """Opening times of the bars."""
    correlation: float
    limit: float

    def __str__(self) -> str:
        return (
            f"From {iso(self.first)[:10]} to {iso(self.last)[:10]} each move carries on into the next, with a "
            f"correlation of {self.correlation:.2f} where real prices stay under {self.limit:.2f}. "
            "These look smoothed, averaged or generated."
        )


def into_rollover(times: Times, seconds: int, server_timezone: str) -> Times:
    """For each bar, the seconds since the last of the `ROLLOVER_HOURS` began."""
    return (times - rollovers(times, seconds, server_timezone) + HOUR) % DAY


def at_rollover(times: Times, seconds: int, server_timezone: str) -> NDArray[np.bool_]:
    return into_rollover(times, seconds, server_timezone) < ROLLOVER_HOURS * HOUR


def trades_rollover(times: Times, seconds: int, server_timezone: str, orders: Times) -> bool:
    """Whether an order was sent in those hours. One at their very start comes before the bid sinks."""
    places = times.searchsorted(orders, "right") - 1
    into = (into_rollover(times, seconds, server_timezone)[places] + orders - times[places]) % DAY
    return bool(((into > 0) & (into < ROLLOVER_HOURS * HOUR)).any())


def at_spikes(bars: Bars) -> NDArray[np.bool_]:
    """The bars into and out of an open that looks like a bad tick."""
    opens = pd.Series(bars["open"])
    move, left = opens.diff().abs(), opens.diff(2).abs().shift(-1)
    spike = (move > SPIKE * _usual(move)) & (left < move / 4)
    return (spike | spike.shift(-1, fill_value=False)).to_numpy()


def smoothing(bars: Bars) -> Smoothing | None:
    """The longest stretch whose moves follow on from each other more than any market's do, if there is one."""
    moves = np.column_stack([_tamed(bars[price]) for price in ("open", "close")])
    for parts in PARTS:
        if len(moves) < parts * FEWEST_MOVES:
            break
        for times, stretch in zip(np.array_split(bars["time"][1:], parts), np.array_split(moves, parts), strict=True):
            correlation = max(map(_carry, stretch.T))
            limit = REAL_CARRY + STANDARD_ERRORS / math.sqrt(len(stretch))
            if correlation > limit:
                return Smoothing(first=int(times[0]), last=int(times[-1]), correlation=correlation, limit=limit)
    return None


def _usual(sizes: pd.Series) -> pd.Series:
    return sizes.rolling(101, 1, center=True).median()


def _tamed(prices: Floats) -> Floats:
    """Moves in units of the usual one, and capped, so that no crash or wild month decides."""
    moves = pd.Series(np.diff(prices))
    return (moves / _usual(moves.abs())).clip(-3, 3).fillna(0).to_numpy()


def _carry(moves: Floats) -> float:
    """The correlation of each move with the next."""
    centred = moves - moves.mean()
    return float(centred[1:] @ centred[:-1] / (centred @ centred or 1))
