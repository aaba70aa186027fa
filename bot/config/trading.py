"""Settings of the cycle and of live trading."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from bot.market.clock import Clock
from kernels.settings import Settings

Hour = Annotated[int, Field(ge=0, le=23)]


class Risk(Settings):
    lots: float | None = Field(None, gt=0, le=10_000)
    """The size of an entry. With neither this nor `percent`, it is the symbol's minimum."""
    percent: float | None = Field(None, gt=0, le=100)
    """Sizes an entry to lose this share of equity at its stop."""
    stop_atr: float = Field(3, ge=0, le=1000)
    """Distance of the stop-loss in ATRs; 0 is none."""
    target_atr: float = Field(0, ge=0, le=1000)
    """Distance of the take-profit in ATRs; 0 is none, as for the next three."""
    trail_atr: float = Field(0, ge=0, le=1000)
    """On each bar, the stop moves up to this many ATRs from the last close."""
    break_even_atr: float = Field(0, ge=0, le=1000)
    """Once a bar closes this many ATRs in profit, the stop moves to the entry price."""
    max_bars: int = Field(0, ge=0, le=1000)
    """A position is closed after this many bars."""
    max_units: int = Field(5, ge=1, le=1000)
    """How many entries a stacking strategy may pile up."""
    quiet_hours: tuple[Hour, ...] = (0, 1)
    """Server hours in which a strategy cannot change its position."""
    cooldown_bars: int = Field(4, ge=0, le=100_000)
    """After a stop, a target or a time exit, that side stays shut for this many bars or until the signal changes."""
    max_spread_points: float | None = Field(None, gt=0)
    """No entry while the spread is wider. Left out, orders by signal wait while it is five times the usual."""
    weekend_flat_hour: Hour | None = None
    """From this server hour on Friday, or before the market shuts, nothing is held until Monday."""
    calendar: str | None = None
    """A file or a URL of economic events. Around those of high impact, no order is sent by signal."""
    news_minutes: float = Field(15, ge=0, le=1440)
    """Before and after each."""

    daily_loss_percent: float = Field(2, ge=0, le=100)
    """0 is no limit."""
    daily_base: Literal["equity", "balance", "higher"] = "equity"
    """What the day's loss is counted from, as it stood at the reset."""
    reset_hour: Hour = 0
    reset_timezone: str | None = None
    """The zone of `reset_hour`, such as "Europe/Prague". Left out, it is the server's clock."""
    max_drawdown_percent: float = Field(10, ge=0, le=100)
    """0 is no limit."""
    drawdown: Literal["trailing", "fixed"] = "trailing"
    """Counted from the highest equity, or from the starting one."""
    account_size: float | None = Field(None, gt=0)
    """A prop firm's starting capital. Both percentages are then of this amount, and the drawdown starts from it."""
    max_total_lots: float | None = Field(None, gt=0)
    """No entry takes the lots open on the account, in all symbols and manual ones included, above this."""
    max_leverage: float = Field(20, ge=0, le=100_000)
    """No entry takes the worth of the bot's positions above this many times equity; 0 is no limit."""
    profit_target_percent: float = Field(0, ge=0, le=100_000)
    """Once equity has gained this much, the bot closes out and halts; 0 is no target."""
    max_requests_per_day: int = Field(2000, ge=0, le=10_000_000)
    """To the broker, of which a quarter may fall in one hour; 0 is no limit."""

    def without_limits(self) -> Self:
        """With nothing that halts the account or caps its positions."""
        off = dict.fromkeys(("daily_loss_percent", "max_drawdown_percent", "profit_target_percent", "max_leverage"), 0)
        return self.model_copy(update=off | {"account_size": None, "max_total_lots": None})

    @field_validator("reset_timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        if name is not None:
            Clock.named(name)
        return name

    @model_validator(mode="after")
    def _one_way_of_sizing(self) -> Self:
        if self.percent and self.lots:
            raise ValueError("set either lots or percent, not both")
        if self.percent and not self.stop_atr:
            raise ValueError("percent sizes an entry by its stop, so stop_atr cannot be 0")
        return self


ACCOUNT_WIDE = (
    *("daily_loss_percent", "daily_base", "reset_hour", "reset_timezone"),
    *("max_drawdown_percent", "drawdown", "account_size", "max_total_lots"),
    *("max_leverage", "profit_target_percent", "max_requests_per_day", "calendar"),
)
"""The keys of `Risk` that one symbol cannot override."""


class Live(Settings):
    poll_seconds: float = Field(1, ge=0.001, le=600)
    state_dir: Path = Path("state")
    magic: int = Field(3038, ge=1, lt=2**63)
    """Marks our orders. 0 marks the user's own."""
    stale_percent: float = Field(50, gt=0, le=100)
    """Once this much of a bar has passed, its signal opens nothing."""
    settle_seconds: float = Field(3, gt=0, le=600)
    """The least wait for the broker to show an order of unknown outcome."""
    history_bars: int = Field(30_000, ge=100, le=5_000_000)
    """The most bars of the terminal's history to train on."""
    checkpoint_bars: int = Field(24, ge=1, le=1000)
    """A model that learns is saved this often."""
    keep_bars: int = Field(20_000, ge=100, le=10_000_000)
    """Decisions per symbol that the journal keeps."""


class Notify(Settings):
    urls: tuple[SecretStr, ...] = ()
    """Apprise addresses, such as "tgram://TOKEN/CHAT"."""
    trades: bool = True
    """Whether each entry and exit is told, besides halts, trouble and the daily summary."""
    gap_seconds: float = Field(30, ge=0, le=3600)
    """After a burst of five messages, news is gathered into one message in this time. A halt never waits."""
    heartbeat_url: SecretStr | None = None
    """Is fetched regularly for as long as the bot reaches its broker."""
    heartbeat_seconds: float = Field(60, ge=0.01, le=86_400)

    @field_validator("heartbeat_url")
    @classmethod
    def _on_the_web(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("http://", "https://")):
            raise ValueError("must start with https:// or http://")
        return url


class Retrain(Settings):
    every_days: float = Field(0, ge=0, le=3650)
    """On the market's clock; 0 is never."""
    holdback_bars: int = Field(500, ge=10, le=100_000)
    """The most of the current model's latest bars on which a new one must beat it, without training on them."""
    keep_models: int = Field(5, ge=2, le=1000)
