"""What the journal holds. Times are seconds on the server's clock; lots are signed, positive for a buy."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from bot.engine.reasons import Cut, Obstacle


@dataclass(slots=True)
class Decision:
    """What a strategy wanted on one bar, and what came of it."""

    symbol: str
    time: int
    """Opening time of the bar on which the order fills."""
    wanted: int
    reason: str
    """The strategy's own words."""
    before: float
    """Lots held before acting."""
    position: float
    """Lots held after acting."""
    result: float
    """What all our trades, open and closed, had made before acting."""
    spread: float
    """Ask minus bid."""
    detail: dict[str, Any] | None = None
    experience: bytes | None = None
    model: int = 0
    """Which of the symbol's models decided."""
    obstacle: Obstacle | None = None
    """Why the position is not the wanted one."""
    cuts: tuple[Cut, ...] = ()
    stop: float = 0.0
    target: float = 0.0
    """The position's, at the broker, after acting. 0 is none."""
    resting: tuple[tuple[float, float], ...] = ()
    """The lots and the price of each order that rested on this bar."""


@dataclass(slots=True)
class Intent:
    """An order, written down before it is sent."""

    id: int
    symbol: str
    time: int
    lots: float
    stop: float
    closes: int
    cause: str
    before: float
    """Our lots in the symbol when it was sent."""
    bid: float
    ask: float
    """Both are 0 for an exit that could not wait for a quote."""
    outcome: str = "unknown"
    """Then "done", "refused", or "lost" if the broker never showed a trace of it.

    A stop or limit order is "resting", and then "done", "cancelled", or "gone" if it expired or was deleted.
    """
    reason: str = ""
    filled: float = 0.0
    """By the broker's receipt."""
    booked: float = 0.0
    """By the deals seen so far."""
    target: float = 0.0
    price: float = 0.0
    """At which it rests. 0 for an order at the market, like the next two."""
    expires: int = 0
    ticket: int = 0
    ended: int = 0
    doubt_until: int = 0
    """What has not filled may still do so until then."""
    why: str = ""
    """The strategy's own words."""


class Fill(NamedTuple):
    """A broker's deal on one of our positions. Its money is signed as the broker signs it."""

    id: int
    position: int
    symbol: str
    time: int
    opens: bool
    cause: str
    lots: float
    price: float
    stop: float
    profit: float
    commission: float
    swap: float
    spread: float
    """What the spread cost; it is already in the profit. So is the slippage."""
    slippage: float
    intent: int
    """0 if we did not order it."""
    target: float = 0.0
    why: str = ""
    """The strategy's own words, if it asked for this."""
    result: float = 0.0
    """Of all the position's deals up to this one."""


class EventKind(StrEnum):
    DAILY_HALT = "daily"
    DRAWDOWN_HALT = "drawdown"
    PROFIT_HALT = "profit"
    HALT_LIFTED = "resume"
    NEW_DAY_LIFTS_HALT = "new_day"
    DAY_ENDED = "day"
    FUNDS = "funds"
    CREDIT = "credit"
    SETTINGS = "settings"
    PARAMETERS = "parameters"
    TRAINING = "training"
    NEW_MODEL = "model"
    MODEL_STAYS = "retraining"
    WARNING = "warning"
    """From outside the cycle, in words of its own."""
    DEALS_DISAGREE = "deals_disagree"
    ORDER_LOST = "order_lost"
    HANDED_OVER = "handed_over"
    JOINED_THEIRS = "joined_theirs"
    STOP_LOST = "stop_lost"
    UNWANTED_FILL = "unwanted_fill"
    PLAN_SKIPPED = "plan_skipped"
    HELD_OVER_WEEKEND = "held_over_weekend"
    NOT_OUR_ORDER = "not_our_order"
    UNLISTED_SYMBOL = "unlisted_symbol"


class Event(NamedTuple):
    """Something that the owner should hear of."""

    time: int
    kind: EventKind
    facts: dict[str, Any]
    """The figures that its kind is told with."""
    symbol: str = ""


Record = Decision | Intent | Fill | Event
