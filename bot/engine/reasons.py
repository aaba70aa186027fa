"""Why the position is not the one that the strategy wants. `bot.journal.wording` puts these into words."""

from enum import StrEnum
from typing import NamedTuple


class CloseOut(StrEnum):
    """A cause to hold nothing, whatever the strategy wants and at any hour."""

    DAILY = "daily"
    DRAWDOWN = "drawdown"
    WEEKEND = "weekend"
    FLATTEN = "flatten"
    END = "end"


HALTS = (CloseOut.DAILY, CloseOut.DRAWDOWN)


class SizeRule(StrEnum):
    """A rule that can make a position smaller than wanted."""

    MAX_UNITS = "max_units"
    LARGEST_ORDER = "largest_order"
    ROOM = "room"
    TOTAL_LOTS = "total_lots"


class Cut(NamedTuple):
    rule: SizeRule
    size: float
    """What the rule left: units for `MAX_UNITS`, else lots."""


class Blocked(StrEnum):
    WAITING = "waiting"
    REFUSED = "refused"
    CLOSED_OUT = "closed_out"
    QUIET_HOURS = "quiet_hours"
    BAR_PASSED = "bar_passed"
    STRATEGY_REPLACED = "strategy_replaced"
    PAUSED = "paused"
    STALE = "stale"
    WIDE_SPREAD = "wide_spread"
    SOMEONE_ELSES = "someone_elses"
    COOLDOWN = "cooldown"
    TOO_FEW_BARS = "too_few_bars"
    UNDER_MINIMUM = "under_minimum"
    REST_UNDER_MINIMUM = "rest_under_minimum"
    NO_FIT = "no_fit"
    NOTED = "noted"
    """Journal format 1 kept only words, which are the detail."""


class Obstacle(NamedTuple):
    kind: Blocked
    detail: str | float = ""
    """The broker's reason for a refusal, the `CloseOut` or `SizeRule` that applies, or the figure that was missed."""


WAITING = Obstacle(Blocked.WAITING)
"""For the broker to show what became of an order."""
