"""All that kept a strategy from trading as it wanted to, summed up for the reader of a result."""

from collections import Counter
from collections.abc import Iterator, Sequence

from bot.engine.reasons import HALTS, Blocked, CloseOut, Obstacle
from bot.engine.records import EventKind
from bot.journal.run import Run
from bot.journal.wording import SIZE_RULES, WARNINGS, event_text, obstacle_text
from bot.market.bars import iso

ROUTINE = {
    Obstacle(Blocked.QUIET_HOURS),
    Obstacle(Blocked.COOLDOWN),
    Obstacle(Blocked.TOO_FEW_BARS),
    *(Obstacle(Blocked.CLOSED_OUT, cause) for cause in (*HALTS, CloseOut.WEEKEND)),
}


def hindrances(run: Run) -> Iterator[str]:
    if daily := [event for event in run.events if event.kind == EventKind.DAILY_HALT]:
        yield f"Days halted by the daily loss limit: {len(daily)}, the first on {iso(daily[0].time)[:10]}."
    for event in run.events:
        if event.kind in (EventKind.DRAWDOWN_HALT, EventKind.PROFIT_HALT):
            yield f"{event_text(event)}, at {iso(event.time)}. Nothing was traded after that."
    if run.doubtful:
        yield (
            f"For {run.doubtful:,} of the {len(run.trades):,} trades, a bar could have gone either way and was counted "
            "against them. Finer bars or ticks settle that: give them with --also."
        )
    blocked = [(_gist(d.obstacle), d.time) for d in run.decided if d.obstacle and d.obstacle not in ROUTINE]
    for obstacle, count, first in _counted(blocked):
        if obstacle.kind != Blocked.LEVEL_TOO_NEAR:  # which is among the warnings, with the strategy's name
            cause = obstacle_text(obstacle)
            yield f"On {count:,} bars, the first at {first}, the wanted position was not taken: {cause}."
    for rule, count in Counter(decision.cuts[0].rule for decision in run.decided if decision.cuts).most_common():
        yield f"On {count:,} bars the position was cut down by {SIZE_RULES[rule]}."
    warnings = [(f"{event.symbol}: {event_text(event)}", event.time) for event in run.events if event.kind in WARNINGS]
    for text, count, first in _counted(warnings):
        yield f"{text} ({count:,} times, the first at {first})." if count > 1 else f"{text} (at {first})."


def _gist(obstacle: Obstacle) -> Obstacle:
    return Obstacle(Blocked.NEWS, "a release was near") if obstacle.kind == Blocked.NEWS else obstacle


def _counted[Kind](cases: Sequence[tuple[Kind, int]]) -> Iterator[tuple[Kind, int, str]]:
    """Each kind of case, the commonest first, with its number and its first time."""
    first = dict(reversed(cases))
    for kind, count in Counter(kind for kind, _ in cases).most_common():
        yield kind, count, iso(first[kind])
