"""Tells a plan that makes no sense at any price. What depends on the quote is judged when the order is due."""

from collections.abc import Sequence
from math import inf

from kernels.errors import UserError
from strategies.base import Plan


class BadPlan(UserError):
    """It ends a replay. The live bot skips the bar."""


def flaw(plans: Sequence[Plan], held: int, last_close: float) -> str | None:
    """What is wrong with them, if anything is. `held` is in units."""
    if len(plans) > 1:
        long_and_short = len(plans) == 2 and plans[0].units * plans[1].units < 0
        if not long_and_short or any(plan.entry is None for plan in plans):
            return "a bracket is one long and one short plan, each with an entry price"
    return next(filter(None, (_flaw(plan, held, last_close) for plan in plans if plan.units)), None)


def _flaw(plan: Plan, held: int, last_close: float) -> str | None:
    for name, price in ("stop", plan.stop), ("target", plan.target), ("entry", plan.entry):
        if price is not None and not 0 < price < inf:
            return f"its {name} is {price}, which is not a price"
    if plan.units * held > 0:
        return None  # a level that the price has passed closes the position
    basis, start = ("last close", last_close) if plan.entry is None else ("entry", plan.entry)
    side, wins, loses = ("long", "above", "below") if plan.units > 0 else ("short", "below", "above")
    if plan.stop is not None and (plan.stop - start) * plan.units > 0:
        return f"the stop of a {side}, {plan.stop:.10g}, lies {wins} the {basis}, {start:.10g}"
    if plan.target is not None and (plan.target - start) * plan.units < 0:
        return f"the target of a {side}, {plan.target:.10g}, lies {loses} the {basis}, {start:.10g}"
    return None
