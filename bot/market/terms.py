"""A symbol's terms of trade."""

from dataclasses import dataclass
from typing import Literal

SwapUnit = Literal["points", "money", "percent", "percent of entry"]
"""Points a night; the account's currency per lot and night; or a yearly percentage, over 360 days, of each night's
price or of the entry's."""
EVERY_NIGHT = 7
"""In place of a triple day: weekends are charged too, and no night threefold."""


@dataclass(frozen=True, slots=True)
class Terms:
    """All that money arithmetic needs to know of a symbol on one account, with the configured costs applied."""

    symbol: str
    digits: int
    point: float
    contract_size: float
    volume_min: float = 0.01
    volume_step: float = 0.01
    volume_max: float = 100.0
    stops_level: int = 0
    """Least distance of a stop from the closing price, in points."""
    tick_points: int = 1
    """Prices are multiples of this many points."""
    currency: str = "USD"
    """The account's."""
    conversion_rate: float = 1.0
    """What one unit of the currency that profit arises in is worth in the account's currency."""
    inverse: bool = False
    """The account's currency is the symbol's base, as with USDJPY in dollars: profit is divided by the price."""
    leverage: float = 100.0
    commission: float = 0.0
    """Per lot and round trip, charged on entry."""
    slippage_points: float = 0.0
    min_spread_points: float = 0.0
    swap_long: float = 0.0
    """A cost is negative."""
    swap_short: float = 0.0
    triple_swap_day: int = 3
    """The day whose night counts threefold. Sunday is 0, as in the terminal. It may also be `EVERY_NIGHT`."""
    swap_long_unit: SwapUnit = "points"
    swap_short_unit: SwapUnit = "points"
    freeze_level: int = 0
    """Within this many points of a level that rests at the broker, its position or order cannot be touched."""
    profit_currency: str = ""
    """Empty if it is not known."""
    tick_value: float = 0.0
    """What one tick makes on one lot, in the profit currency, as futures state it. 0 goes by the contract size."""
    margin_per_lot: float = 0.0
    """In the profit currency, as futures state it. 0 is the position's value divided by the leverage."""

    @property
    def tick_size(self) -> float:
        return self.point * self.tick_points
