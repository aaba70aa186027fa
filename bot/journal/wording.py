"""The cycle's obstacles, cuts and events, in words."""

from collections.abc import Mapping

from bot.engine.reasons import Blocked, CloseOut, Cut, Danger, Errand, Obstacle, SizeRule
from bot.engine.records import Decision, Event, EventKind

CLOSE_OUTS: Mapping[str, str] = {
    CloseOut.DAILY: "halted by the daily loss limit",
    CloseOut.DRAWDOWN: "halted by the drawdown limit",
    CloseOut.PROFIT: "halted at the profit target",
    CloseOut.WEEKEND: "flat for the weekend",
    CloseOut.FLATTEN: "told to flatten",
    CloseOut.END: "the history ends",
}
SIZE_RULES: Mapping[str, str] = {
    SizeRule.MAX_UNITS: "risk.max_units",
    SizeRule.LARGEST_ORDER: "the broker's largest order",
    SizeRule.ROOM: "the room left to the loss limits",
    SizeRule.TOTAL_LOTS: "risk.max_total_lots",
    SizeRule.LEVERAGE: "risk.max_leverage",
    SizeRule.MARGIN: "the free margin",
}
_OBSTACLES = {
    Blocked.WAITING: "waiting for the broker to confirm",
    Blocked.REFUSED: "order refused: {}",
    Blocked.CLOSED_OUT: "{}",
    Blocked.QUIET_HOURS: "quiet hours",
    Blocked.NEWS: "news: {}",
    Blocked.NO_CALENDAR: "the news calendar does not cover this time",
    Blocked.BAR_PASSED: "the bar has passed",
    Blocked.STRATEGY_REPLACED: "the strategy that wanted it is no longer in charge",
    Blocked.PAUSED: "paused",
    Blocked.STALE: "the signal is stale",
    Blocked.WIDE_SPREAD: "the spread is over {:g} points",
    Blocked.UNUSUAL_SPREAD: "the spread is far wider than usual",
    Blocked.IN_DOUBT: "an earlier order may still fill",
    Blocked.TOO_MANY_REQUESTS: "what is left of risk.max_requests_per_day is kept for exits",
    Blocked.BAD_PLAN: "the plan makes no sense: {}",
    Blocked.LEVEL_TOO_NEAR: "the plan's {} is inside the spread, already passed, or nearer than the broker allows",
    Blocked.SOMEONE_ELSES: "someone else holds this symbol on a netting account",
    Blocked.COOLDOWN: "cooling down after an exit that was not by signal",
    Blocked.TOO_FEW_BARS: "too few bars to place a stop",
    Blocked.UNDER_MINIMUM: "the size is under the minimum of {:g} lots",
    Blocked.REST_UNDER_MINIMUM: "the rest is under the minimum lot",
    Blocked.NO_FIT: "no entry fits {}",
    Blocked.NOTED: "{}",
}
_DETAILS = {Blocked.CLOSED_OUT: CLOSE_OUTS, Blocked.NO_FIT: SIZE_RULES}

_NEWS = {
    EventKind.HALT_LIFTED: "The {limit} halt is lifted, at equity {equity:,.2f}",
    EventKind.NEW_DAY_LIFTS_HALT: "A new day lifts the daily halt",
    EventKind.DAY_ENDED: "The day ended {change:+,.2f}, with equity at {equity:,.2f}",
    EventKind.CREDIT: "The broker's credit has changed by {amount:+,.2f}. It counts toward no limit",
    EventKind.SETTINGS: "The settings are now those that the bot was started with",
    EventKind.TRAINING: "Training {strategy} on the terminal's {bars:,} bars",
    EventKind.NEW_MODEL: "Model {number} takes over: {why}",
    EventKind.MODEL_STAYS: "Model {number} stays: {why}",
}
WARNINGS = {
    EventKind.WARNING: "{text}",
    EventKind.DEALS_DISAGREE: "We hold {held:g} lots, but the deals add up to {booked:g}",
    EventKind.ORDER_LOST: "The broker shows no trace of order {order}",
    EventKind.HANDED_OVER: "Someone else has traded into our position. It is theirs now, and is left alone",
    EventKind.JOINED_THEIRS: "Our order has gone into someone else's position, which is left alone: see to it by hand",
    EventKind.STOP_LOST: "The broker shows {shown}, so the stop is being set to {stop} again",
    EventKind.UNWANTED_FILL: "A resting order of {lots:+g} lots filled before it could be cancelled, and is undone",
    EventKind.PLAN_SKIPPED: "{strategy}: a plan was not sent, since {cause}",
    EventKind.HELD_OVER_WEEKEND: "The market shut earlier than usual, so a position was held over the weekend",
    EventKind.NOT_OUR_ORDER: "An entry that we did not order has our magic number, {magic}: is another bot using it?",
    EventKind.UNLISTED_SYMBOL: (
        "Not in market.symbols: its position keeps its stop, and is closed only by a limit or `flatten`"
    ),
}
HALT_EVENTS = (EventKind.DAILY_HALT, EventKind.DRAWDOWN_HALT, EventKind.PROFIT_HALT)


_ERRANDS = {
    Errand.CLOSE: "its position cannot be closed",
    Errand.PROTECT: "its stop or target cannot be set",
    Errand.CANCEL: "its resting order cannot be cancelled",
}


def danger_text(danger: Danger) -> str:
    return f"{_ERRANDS[danger.errand]}: {danger.reason or 'the broker takes the request and does nothing'}"


def explanation(decision: Decision) -> str:
    """The strategy's reason, and then whatever changed the outcome."""
    if not (decision.obstacle or decision.cuts):
        return decision.reason
    parts = [decision.reason, *map(_cut_text, decision.cuts)]
    return "; ".join([*parts, obstacle_text(decision.obstacle)] if decision.obstacle else parts)


def obstacle_text(obstacle: Obstacle | None) -> str:
    if obstacle is None:
        return ""
    names = _DETAILS.get(obstacle.kind)
    return _OBSTACLES[obstacle.kind].format(names[str(obstacle.detail)] if names else obstacle.detail)


def event_text(event: Event) -> str:
    facts = event.facts
    if "text" in facts:  # as in every event of journal format 1
        return facts["text"]
    if event.kind == EventKind.PROFIT_HALT:
        return f"Halted: equity {facts['equity']:,.2f} reached the profit target of {facts['floor']:,.2f}"
    if event.kind == EventKind.STOP_LOST:
        facts = facts | {"shown": f"a looser stop, {facts['shown']}" if facts["shown"] else "no stop"}
    if event.kind == EventKind.PLAN_SKIPPED:
        facts = facts | {"cause": obstacle_text(Obstacle(*facts["cause"]))}
    if event.kind in HALT_EVENTS:
        verb = "leaves no room for an entry before" if facts["exhausted"] else "reached"
        limit = f"the {event.kind} limit of {facts['floor']:,.2f}, counted from {facts['base']:,.2f}"
        return f"Halted: equity {facts['equity']:,.2f} {verb} {limit}"
    if event.kind == EventKind.PARAMETERS:
        values = ", ".join(f"{name} = {value}" for name, value in facts["values"].items())
        return f"The strategy's parameters are now: {values or 'none'}"
    if event.kind == EventKind.FUNDS:
        kind = "deposit" if facts["amount"] > 0 else "withdrawal"
        return f"A {kind} of {abs(facts['amount']):,.2f} counts as no result"
    return (_NEWS.get(event.kind) or WARNINGS[event.kind]).format(**facts)


def _cut_text(cut: Cut) -> str:
    rule = SIZE_RULES[cut.rule]
    return (
        f"{rule} caps it at {cut.size:g}" if cut.rule == SizeRule.MAX_UNITS else f"cut to {cut.size:g} lots by {rule}"
    )
