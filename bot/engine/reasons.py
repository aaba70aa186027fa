"""Why the position is not the one that the strategy wants. `bot.journal.wording` puts these into words."""

from enum import StrEnum
from typing import NamedTuple


class CloseOut(StrEnum):
    """A cause to hold nothing, whatever the strategy wants and at any hour."""

    DAILY = "daily"
    DRAWDOWN = "drawdown"
    PROFIT = "profit"
    WEEKEND = "weekend"
    FLATTEN = "flatten"
    END = "end"


HALTS = (CloseOut.DAILY, CloseOut.DRAWDOWN, CloseOut.PROFIT)


class Exit(StrEnum):
    """A cause to close one position at the market."""

    STOP = "stop"
    TARGET = "target"
    """The price has passed the level, which the broker does not have."""
    TIME = "time"
    UNPROTECTED = "unprotected"
    UNWANTED = "unwanted"
    """It came from an order that should have been gone, such as the other side of a bracket."""


class SizeRule(StrEnum):
    """A rule that can make a position smaller than wanted."""

    MAX_UNITS = "max_units"
    LARGEST_ORDER = "largest_order"
    ROOM = "room"
    TOTAL_LOTS = "total_lots"
    LEVERAGE = "leverage"
    MARGIN = "margin"


class Cut(NamedTuple):
    rule: SizeRule
    size: float
    """What the rule left: units for `MAX_UNITS`, else lots."""


class Blocked(StrEnum):
    WAITING = "waiting"
    REFUSED = "refused"
    CLOSED_OUT = "closed_out"
    QUIET_HOURS = "quiet_hours"
    NEWS = "news"
    NO_CALENDAR = "no_calendar"
    BAR_PASSED = "bar_passed"
    STRATEGY_REPLACED = "strategy_replaced"
    PAUSED = "paused"
    STALE = "stale"
    WIDE_SPREAD = "wide_spread"
    UNUSUAL_SPREAD = "unusual_spread"
    SOMEONE_ELSES = "someone_elses"
    IN_DOUBT = "in_doubt"
    TOO_MANY_REQUESTS = "too_many_requests"
    COOLDOWN = "cooldown"
    TOO_FEW_BARS = "too_few_bars"
    BAD_PLAN = "bad_plan"
    LEVEL_TOO_NEAR = "level_too_near"
    UNDER_MINIMUM = "under_minimum"
    REST_UNDER_MINIMUM = "rest_under_minimum"
    NO_FIT = "no_fit"
    NOTED = "noted"
    """Journal format 1 kept only words, which are the detail."""


class Obstacle(NamedTuple):
    kind: Blocked
    detail: str | float = ""
    """The broker's reason for a refusal, the rule or level that applies, or the figure that was missed."""


WAITING = Obstacle(Blocked.WAITING)
"""For the broker to show what became of an order."""


class Errand(StrEnum):
    """What a request is for."""

    CLOSE = "close"
    PROTECT = "protect"
    CANCEL = "cancel"
    ENTER = "enter"


class Danger(NamedTuple):
    """A request that would protect the account, and that keeps failing."""

    errand: Errand
    reason: str
    """The broker's. Empty if it takes the request and does nothing."""
