"""Which bars are traded."""

from kernels.settings import Settings


class MarketSettings(Settings):
    symbols: tuple[str, ...] = ("EURUSD",)
    timeframe: str = "H1"
    timezone: str | None = None
