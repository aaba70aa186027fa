"""A history that is ready to be traded."""

from typing import NamedTuple

from bot.market.terms import Terms
from strategies.base import Bars


class Market(NamedTuple):
    symbol: str
    bars: Bars
    terms: Terms
    source: str
    """Where the bars come from, for the user's eyes."""
    synthetic: bool = False
    notes: tuple[str, ...] = ()
    """What the user should know of how the bars were read."""
