"""A user's `signals(bars)`, which answers for a whole history at once."""

from collections.abc import Callable
from math import isnan
from typing import Any

import numpy as np

from bot.market.bars import iso
from bot.models.lookahead import refuse_unfair
from bot.text import printable
from kernels.errors import UserError
from strategies.base import NO_CHANGES_KNOWN, Bars, Changes, Floats, Plan, Signal, Situation, Strategy
from strategies.causality import Columns

MEMORY, MOST_MEMORY = 5000, 50_000
"""Bars that a signal may rest on. Over 5,000, even an EMA of 500 bars forgets where it began."""
LEVELS = ("stop", "target", "entry")
MAX_UNITS = 1000
MAX_REASON = 200


class Vectorised(Strategy):
    """Checks the function on the first history that it is given, and then looks each bar's answer up."""

    def __init__(self, signals: Callable[[Bars], Any], name: str, warmup: int, memory: int) -> None:
        self._signals, self.name, self._memory = signals, name, memory
        self.warmup = warmup
        self.lookback = 2 * memory  # so that live trading, too, can check that half of them are enough
        self._reason = name
        self._columns: Columns = {}
        self._places: dict[int, int] = {}
        self._changes = NO_CHANGES_KNOWN
        self._checked = False
        self._refusal: UserError | None = None

    def preview(self, bars: Bars) -> None:
        self.check(bars)
        self._columns = self.columns(bars)
        self._places = {time: place for place, time in enumerate(bars["time"].tolist())}
        self._changes = Changes(bars["time"], self._columns["units"]) if len(self._columns) == 1 else NO_CHANGES_KNOWN

    def steady_until(self, time: int) -> int:
        return self._changes.after(time)

    def decide(self, bars: Bars, situation: Situation) -> Signal:
        columns, place = self._columns, self._places.get(bars["time"].item(-1))
        if place is None:
            if not self._checked:
                self.check(bars)
            columns, place = self.columns(bars), -1
        units = int(columns["units"].item(place))
        if len(columns) == 1 or not units:
            return Signal(units, self._reason)
        levels = {name: price for name in LEVELS if name in columns and not isnan(price := columns[name].item(place))}
        return Signal(units, self._reason, plans=(Plan(units, self._reason, **levels),))

    def check(self, bars: Bars) -> None:
        if self._refusal:
            raise self._refusal  # live trading asks again at every poll
        try:
            remedy = f"If it only needs more bars, raise MEMORY = {self._memory} in the file."
            refuse_unfair(self._answer, bars, f"{self.name}: signals", self._memory, remedy)
        except UserError as refusal:
            self._refusal = refusal
            raise
        self._checked = True

    def columns(self, bars: Bars) -> Columns:
        """The units wanted after each bar, and those of a stop, a target and an entry that it gives. Unchecked."""
        columns = self._answer(bars)
        units = columns["units"]
        if len(units) and isnan(units[0]):  # a rolling window that is not full yet
            units[np.logical_and.accumulate(np.isnan(units))] = 0
        whole = (np.abs(units) <= MAX_UNITS) & (units == np.rint(units))
        if not whole.all():
            place = whole.argmin()
            raise UserError(
                f"{self.name}: signals gave {units[place]:g} for the bar of {iso(bars['time'][place])}. "
                "It must give whole numbers: 1 is long, -1 short, 0 flat."
            )
        return columns

    def _answer(self, bars: Bars) -> dict[str, Floats]:
        answer = self._signals(bars)
        plan = answer if isinstance(answer, Plan) else Plan(answer)
        if not isinstance(plan.reason, str):
            raise UserError(f"{self.name}: the reason in the Plan of signals must be one text for all bars.")
        self._reason = printable(plan.reason[:MAX_REASON]) or self.name
        given = {"units": plan.units} | {name: level for name in LEVELS if (level := getattr(plan, name)) is not None}
        columns = {name: self._column(name, values, len(bars)) for name, values in given.items()}
        for name, column in columns.items():
            column[: self.warmup - 1] = 0 if name == "units" else np.nan
        return columns

    def _column(self, name: str, values: Any, count: int) -> Floats:
        try:
            column = np.array(values, float)
        except TypeError, ValueError:
            raise UserError(f"{self.name}: signals must give numbers as {name}, not {values!r:.60}.") from None
        if column.ndim == 0 and values is not None:
            return np.full(count, column)
        if column.shape != (count,):
            gave = "None" if values is None else " by ".join(f"{size:,}" for size in column.shape)
            raise UserError(f"{self.name}: signals must give {name} for each of the {count:,} bars, but gave {gave}.")
        return column
