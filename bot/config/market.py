"""Which bars are traded."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints, ValidationInfo, field_validator

from bot.market.bars import BAR, TIMEFRAMES
from bot.market.clock import Clock
from kernels.settings import Settings

SERVER = "server"
PER_SYMBOL = {"timezone", "date_order", "columns"}
"""The settings that tell how a file is read, which may differ by symbol."""
Symbol = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=31)]


class MarketSettings(Settings):
    symbols: tuple[Symbol, ...] = Field(("EURUSD",), min_length=1, max_length=100)
    """As the broker spells them."""
    timeframe: str = "H1"
    timezone: str | None = None
    """Of a history file that is not on the server's clock and does not stamp its zone. "server" overrules a label
    of UTC."""
    server_timezone: str = "America/New_York+7"
    """The server's clock, to which other zones are converted."""
    date_order: Literal["day-first", "month-first"] | None = None
    """For a history file whose dates could be either."""
    columns: tuple[Annotated[str, StringConstraints(min_length=1)], ...] = Field((), max_length=100)
    """Headings of further columns of numbers in a history file, for the learners to use."""
    synthetic: bool = False
    """The prices are generated on purpose. Results are labelled so, and need not be ones that a real market gives."""

    @field_validator("symbols")
    @classmethod
    def _each_once(cls, symbols: tuple[str, ...]) -> tuple[str, ...]:
        if len({symbol.upper() for symbol in symbols}) < len(symbols):
            raise ValueError("a symbol is listed twice")
        return symbols

    @field_validator("columns")
    @classmethod
    def _further_columns(cls, columns: tuple[str, ...]) -> tuple[str, ...]:
        names = [name.casefold() for name in (*columns, *(BAR.names or ()), "date", "bid", "ask")]
        if len(set(names)) < len(names):
            raise ValueError("a column is listed twice, or is one that every history has")
        return columns

    @field_validator("timeframe")
    @classmethod
    def _known_timeframe(cls, timeframe: str) -> str:
        if timeframe.upper() not in TIMEFRAMES:
            raise ValueError(f"{timeframe!r} is not one of {', '.join(TIMEFRAMES)}")
        return timeframe.upper()

    @field_validator("timezone", "server_timezone")
    @classmethod
    def _known_zone(cls, name: str | None, field: ValidationInfo) -> str | None:
        if name is not None and (name, field.field_name) != (SERVER, "timezone"):
            Clock.named(name)
        return name
