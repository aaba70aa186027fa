"""A symbol's terms of trade."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Terms:
    """All that money arithmetic needs to know of a symbol on one account, with the configured costs applied."""

    symbol: str
    digits: int
    point: float
    contract_size: float
    volume_min: float
    volume_step: float
    volume_max: float
    stops_level: int
    """Least distance of a stop from the closing price, in points."""
