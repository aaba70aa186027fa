"""Settings of the brokers."""

from pathlib import Path

from pydantic import Field

from bot.market.terms import SwapUnit
from kernels.settings import Settings

CURRENCY = "^[A-Z]{3,4}$"


class Costs(Settings):
    """A value left out comes from the symbol's terms."""

    commission: float | None = Field(None, ge=0, le=1e7)
    """In the account's currency, per lot and round trip."""
    slippage_points: float | None = Field(None, ge=0, le=1e6)
    """Lost on every fill."""
    min_spread_points: float | None = Field(None, ge=0, le=1e6)
    """A bar's spread counts as at least this."""
    swap_long: float | None = Field(None, ge=-1e7, le=1e7)
    """A cost is negative."""
    swap_short: float | None = Field(None, ge=-1e7, le=1e7)
    swap_unit: SwapUnit = "points"
    """Of the two swaps, where they are set here."""
    triple_swap_day: int | None = Field(None, ge=1, le=7)
    """1 is Monday. 7 is none: every night is charged once, at weekends too."""
    digits: int | None = Field(None, ge=0, le=8)
    contract_size: float | None = Field(None, gt=0, le=1e9)
    volume_min: float | None = Field(None, ge=1e-8, le=1e6)
    volume_step: float | None = Field(None, ge=1e-8, le=1e6)
    volume_max: float | None = Field(None, ge=1e-8, le=1e9)
    stops_level: int | None = Field(None, ge=0, le=10**7)
    freeze_level: int | None = Field(None, ge=0, le=10**7)
    tick_size: float | None = Field(None, ge=1e-8, le=1e6)
    """Prices are multiples of this."""
    tick_value: float | None = Field(None, gt=0, le=1e9)
    """For a future: what one tick makes on one lot, in the profit currency."""
    margin_per_lot: float | None = Field(None, gt=0, le=1e12)
    """For a future: its initial margin, in the profit currency."""
    profit_currency: str | None = Field(None, pattern=CURRENCY)
    conversion_rate: float | None = Field(None, gt=0, le=1e7)
    """What one unit of the profit currency is worth in the account's, where no history gives it."""


class Simulator(Settings):
    balance: float = Field(10_000, gt=0, le=1e12)
    currency: str | None = Field(None, pattern=CURRENCY)
    """Left out: that of the account that the history was fetched from, else USD."""
    leverage: float | None = Field(None, ge=1, le=1e6)
    """Left out: as fetched, else the symbol's typical one."""
    hedging: bool = True
    """False is a netting account, with one position per symbol."""
    stop_out_percent: float = Field(50, ge=0, le=100)
    """The margin level under which the broker closes positions."""


class TerminalSettings(Settings):
    python: tuple[str, ...] = ()
    """The command that starts a Python with the MetaTrader5 package. Left out: the bot's own."""
    timeout_seconds: float = Field(30, ge=0.05, le=3600)
    """A call that takes longer is given up, and the link to the terminal made anew."""
    allow_real: bool = False
    path: Path | None = None
    """terminal64.exe, where several are installed."""
    login: int | None = Field(None, gt=0, lt=2**63)
    """Left out: the account that the terminal is logged in to. The password is read from MT5_PASSWORD."""
    server: str | None = None
    deviation_points: int = Field(20, ge=0, le=10**6)
    """How far the price may move before a broker with instant execution requotes."""
