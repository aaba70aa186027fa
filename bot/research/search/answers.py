"""A strategy's answers for a whole history, where they do not depend on the position that it holds."""

from typing import Any, NoReturn

import numpy as np

from bot.models.signals import MAX_UNITS, Vectorised
from bot.models.strategy_file import Guarded
from kernels.errors import UserError
from strategies.base import Bars, Plan, Strategy
from strategies.causality import Columns


class _Peeked(BaseException):
    """No `except Exception` in a user's file can swallow it."""


class _Blindfold:
    """A situation that has only what is the same whatever is held."""

    __slots__ = "may_trade", "time"

    def __getattr__(self, name: str) -> NoReturn:
        raise _Peeked


def answers(strategy: Strategy, bars: Bars, may_trade: np.ndarray) -> Columns | None:
    """What is wanted after each bar but the last. None if only a replay can tell, or can say what is wrong."""
    if isinstance(strategy, Vectorised):
        columns = {name: column[:-1] for name, column in strategy.columns(bars).items()}
        return None if "entry" in columns else columns
    try:
        if isinstance(strategy, Guarded):
            given = strategy.script.call(_ask, strategy.function, strategy, bars, may_trade)
        else:
            strategy.preview(bars)
            given = _ask(strategy.decide, strategy, bars, may_trade)
        return _as_columns(given)
    except _Peeked, UserError, TypeError, ValueError, OverflowError:
        return None


def _ask(decide: Any, strategy: Strategy, bars: Bars, may_trade: np.ndarray) -> list[Any]:
    """The bars are not copied for each call, as they are in the replay that trades the choice."""
    shown, situation, lookback = bars.view(), _Blindfold(), strategy.lookback
    shown.flags.writeable = False
    given: list[Any] = [0] * min(strategy.warmup - 1, len(bars) - 1)
    times, free = bars["time"].tolist(), may_trade.tolist()
    for end in range(strategy.warmup, len(bars)):
        situation.time, situation.may_trade = times[end], free[end]  # type: ignore[attr-defined]
        given.append(decide(shown[end - lookback if end > lookback else 0 : end], situation))
    return given


def _as_columns(given: list[Any]) -> Columns | None:
    units = np.array([answer[0] if isinstance(answer, tuple) else answer for answer in given])
    if units.ndim != 1 or units.dtype.kind not in "biuf":
        return None
    columns = {"units": units.astype(float)}
    if not ((np.abs(columns["units"]) <= MAX_UNITS) & (columns["units"] % 1 == 0)).all():
        return None
    if plans := {place: answer for place, answer in enumerate(given) if isinstance(answer, Plan)}:
        if any(plan.entry is not None for plan in plans.values()):
            return None
        for name in "stop", "target":
            columns[name] = np.full(len(given), np.nan)
            columns[name][list(plans)] = np.array([getattr(plan, name) for plan in plans.values()], float)
    return columns
