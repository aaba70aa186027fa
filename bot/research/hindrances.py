"""All that kept a strategy from trading as it wanted to, summed up for the reader of a result."""

from collections import Counter
from collections.abc import Iterator

from bot.engine.reasons import Blocked, CloseOut, Obstacle
from bot.engine.records import EventKind
from bot.journal.run import Run
from bot.journal.wording import SIZE_RULES, WARNINGS, event_text, obstacle_text
from bot.market.bars import iso

ROUTINE = {
    Obstacle(Blocked.QUIET_HOURS),
    Obstacle(Blocked.COOLDOWN),
    Obstacle(Blocked.TOO_FEW_BARS),
    *(Obstacle(Blocked.CLOSED_OUT, cause) for cause in (CloseOut.DAILY, CloseOut.DRAWDOWN, CloseOut.WEEKEND)),
}


def hindrances(run: Run) -> Iterator[str]:
    if daily := [event for event in run.events if event.kind == EventKind.DAILY_HALT]:
        yield f"Days halted by the daily loss limit: {len(daily)}, the first on {iso(daily[0].time)[:10]}."
    for event in run.events:
        if event.kind == EventKind.DRAWDOWN_HALT:
            yield f"{event_text(event)}, at {iso(event.time)}. Nothing was traded after that."
    if run.doubtful:
        yield (
            f"For {run.doubtful:,} of the {len(run.trades):,} trades, a bar could have gone either way and was counted "
            "against them. Finer bars or ticks settle that: give them with --also."
        )
    blocked = [decision for decision in run.decided if decision.obstacle and decision.obstacle not in ROUTINE]
    for obstacle, count in Counter(decision.obstacle for decision in blocked).most_common():
        first = iso(next(decision.time for decision in blocked if decision.obstacle == obstacle))
        yield f"On {count:,} bars, the first at {first}, the wanted position was not taken: {obstacle_text(obstacle)}."
    for rule, count in Counter(decision.cuts[0].rule for decision in run.decided if decision.cuts).most_common():
        yield f"On {count:,} bars the position was cut down by {SIZE_RULES[rule]}."
    warnings = Counter(f"{event.symbol}: {event_text(event)}" for event in run.events if event.kind in WARNINGS)
    for text, count in warnings.items():
        yield f"{text} ({count:,} times)." if count > 1 else f"{text}."
