"""A symbol's training bars, laid out so that all terms can be tried at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from strategies.base import Floats, Vector
from strategies.screen import clues, conditions
from strategies.screen.chart import DAY, Chart, Places, average
from strategies.screen.clues import Clue
from strategies.screen.conditions import Dates, Days, Hours, Regime, Term

CONSTANT = Clue("constant", shape="plain")
ABOUT_OTHERS = ("other", "against", "basket", "against basket")
SURPRISE = 2.0
"""Times the size expected of it. A larger surprise counts as this much, since a few wild bars would drown the rest."""
SHARES = {"clue": 0.5, "clue at hours": 0.1, "clue in state": 0.1, "hours": 0.1, "days": 0.1, "days at hours": 0.1}
"""How likely each form of term is held to be, before any bar is seen."""


def _evenly(families: Sequence[Sequence[object]]) -> Floats:
    """Chances that are equal between the families, and within each."""
    return np.concatenate([np.full(len(family), 1 / len(family) / len(families)) for family in families])


class Candidates:
    """Every term that is tried, in four grids: clues, own clues by hours, own clues by states, and days by hours."""

    def __init__(self, seconds: int, bars: int, window: int, symbols: Sequence[str], columns: Sequence[str]) -> None:
        families, states = clues.catalogue(seconds, bars, window, symbols, columns), conditions.states(window, columns)
        days = conditions.kinds_of_days()
        self.clues = [clue for family in families for clue in family]
        self.own = sum(clue.kind not in ABOUT_OTHERS for clue in self.clues)
        self.states = [state for family in states for state in family]
        self.gates = np.flatnonzero([state.is_gate for state in self.states])
        self.sessions = conditions.sessions(seconds, (1, 2, 4, 6, 8, 10, 12, 16))
        self.hours = [Hours(), *conditions.sessions(seconds, range(1, 13))]
        self.days = [Days(), *(each for family in days for each in family)]
        self._either = [*self.states, *(self.states[gate]._replace(opposite=True) for gate in self.gates)]

        of_clue, of_state = _evenly(families), _evenly(states)
        of_own, of_state = of_clue[: self.own, None], np.r_[of_state, of_state[self.gates]]
        of_hours = np.full(len(self.hours) - 1, 1 / max(len(self.hours) - 1, 1))
        calendar = np.empty((len(self.days), len(self.hours)))
        calendar[0, 0], calendar[0, 1:] = SHARES["clue"] * of_clue.min(), SHARES["hours"] * of_hours
        calendar[1:, 0] = SHARES["days"] * _evenly(days)
        calendar[1:, 1:] = SHARES["days at hours"] * np.outer(_evenly(days), of_hours)
        grids = [
            SHARES["clue"] * of_clue[:, None],
            SHARES["clue at hours"] * of_own * np.ones(len(self.sessions)) / max(len(self.sessions), 1),
            SHARES["clue in state"] * of_own * of_state / of_state.sum(),
            calendar,
        ]
        self._shapes, self._starts = [grid.shape for grid in grids], np.cumsum([0, *(grid.size for grid in grids)])
        chances = np.concatenate([grid.ravel() for grid in grids])
        self.log_chances = np.log(chances / chances.sum()).astype(np.float32)
        rows = [np.repeat(np.arange(rows), columns) for rows, columns in self._shapes[:3]]
        self.clue_of = np.concatenate([*rows, np.full(calendar.size, len(self.clues))])
        """Each term's place among the clues; one past the last for the constant."""

    def term(self, place: int) -> Term:
        grid = int(self._starts.searchsorted(place, "right")) - 1
        row, column = divmod(int(place - self._starts[grid]), self._shapes[grid][1])
        match grid:
            case 0:
                return Term(self.clues[row])
            case 1:
                return Term(self.clues[row], hours=self.sessions[column])
            case 2:
                return Term(self.clues[row], state=self._either[column])
        return Term(CONSTANT, hours=self.hours[column], days=self.days[row])


class Rhythm(NamedTuple):
    """How large a symbol's moves are by the hour, against its volatility. It is 0 where no order may be sent."""

    sizes: list[float]

    @classmethod
    def of(cls, hours: Places, moves: Floats) -> Rhythm:
        counts, prior = np.bincount(hours, minlength=24), 20
        sums = np.bincount(hours, 1.4 * np.abs(moves).clip(max=10), minlength=24)
        return cls(((sums + prior) / (counts + prior) * (counts > 0)).tolist())

    def expected(self, chart: Chart) -> Floats:
        """The size of the coming move: larger at busy hours, and after a wild day."""
        by_hour = np.array([size or 1.0 for size in self.sizes])
        last = np.abs(chart.move(1)).clip(max=6) / by_hour[chart.times // 3600 % 24]
        return by_hour[chart.hour] * (0.4 + 0.6 * 1.4 * average(last, 24))


class Sample:
    def __init__(self, chart: Chart, rows: Places, moves: Floats, candidates: Candidates) -> None:
        """`moves` are what followed the bars `rows`, in units of volatility."""
        self.chart, self.rows, self.moves, self._candidates = chart, rows, moves, candidates
        self.times = chart.coming[rows]
        self.rhythm = Rhythm.of(chart.hour[rows], moves)
        self.sizes = self.rhythm.expected(chart)[rows]
        """A move that is expected to be small says more of a drift than one that is expected to be large."""

        self.clues = np.empty((len(candidates.clues), len(rows)), np.float32)
        self._place = {clue: place for place, clue in enumerate(candidates.clues)}
        measured, measure = None, moves
        for clue in sorted(candidates.clues):
            if clue[:3] != measured:
                measured, measure = clue[:3], clue.measure(chart)[rows].astype(np.float32)
            self.clues[self._place[clue]] = clue.shaped(measure)
        self._states = np.stack([state.values(chart)[rows].astype(np.float32) for state in candidates.states])
        self._hour, day = chart.hour[rows], self.times // DAY
        days, self._day = np.unique(day, return_inverse=True)
        self._at_hour = (self._hour == np.arange(24)[:, None]).astype(np.float32)
        self._dates = dates = Dates.of(days * DAY)
        self._on_days = np.array([each.hold(dates) for each in candidates.days], np.float32)
        self._sessions, self._hours = (
            np.array([hours.hold(np.arange(24)) for hours in each], np.float32).reshape(-1, 24).T
            for each in (candidates.sessions, candidates.hours)
        )
        self.noise = self._sums(self.clues**2, self._states**2, self.pull(moves) ** 2).clip(min=0)
        """The variance that chance alone gives each of the `scores`."""

    def pull(self, surprises: Floats) -> Vector:
        """How much each bar's surprise says of a drift."""
        return ((surprises / self.sizes).clip(-SURPRISE, SURPRISE) / self.sizes).astype(np.float32)

    def scores(self, pulls: Vector) -> Vector:
        """For each candidate, the sum of its values times the pulls."""
        return self._sums(self.clues, self._states, pulls)

    def values(self, term: Term) -> Vector:
        values = self.clues[self._place[term.clue]] if term.clue != CONSTANT else np.float32(1)
        if term.state != Regime():
            state = self._states[self._candidates.states.index(term.state._replace(opposite=False))]
            values = values * (1 - state if term.state.opposite else state)
        held: NDArray[np.bool_] = term.hours.hold(np.arange(24))[self._hour] & term.days.hold(self._dates)[self._day]
        return values * held

    def _sums(self, clues: Vector, states: Vector, weights: Vector) -> Vector:
        own = clues[: self._candidates.own]
        alone = clues @ weights
        by_hour, in_state = own @ (self._at_hour * weights).T, own @ (states * weights).T
        outside = alone[: len(own), None] - in_state[:, self._candidates.gates]
        cells = np.bincount(24 * self._day + self._hour, weights, 24 * self._on_days.shape[1]).astype(np.float32)
        calendar = self._on_days @ cells.reshape(-1, 24) @ self._hours
        grids = alone, by_hour @ self._sessions, np.hstack([in_state, outside]), calendar
        return np.concatenate([grid.ravel() for grid in grids])
