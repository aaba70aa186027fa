"""Whether a function of a whole history gives, for each bar, what it would have given when that bar closed."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from kernels.errors import UserError
from strategies.base import Bars, Floats

Columns = Mapping[str, Floats]
"""Named arrays with a value for every bar."""

PROBES = 128
"""Bars on which a value changes, and as many others. Trying every bar would take the square of the time."""
LONG_CUTS = 8
SHORTEST = 500
"""A function need not cope with fewer bars."""
MOST_RETRIES = 2000
"""In the search for an earlier bar that shows the same fault."""
TOLERANCE = 1e-6


class Mismatch(NamedTuple):
    name: str
    place: int
    whole: float
    """The value from the whole history."""
    cut: float
    looks_ahead: bool
    """If not, it remembers more bars than the window holds."""


def first_mismatch(compute: Callable[[Bars], Columns], bars: Bars, window: int) -> Mismatch | None:
    """Cuts the history short at a sample of bars, and there also leaves out all but the last `window` bars."""
    check = _Check(compute, bars, window)
    first = min(SHORTEST, len(bars) // 2)
    for end in _spread(np.arange(first + 1, len(bars)), LONG_CUTS):
        if peek := check.cut_at(end):
            return check.earliest(peek)
    changes = check.changes[check.changes >= first]
    for place in sorted({*_spread(changes, PROBES), *_spread(np.arange(first, len(bars)), PROBES)}):
        if mismatch := check.in_window(place):
            if peek := check.cut_at(place + 1):
                return check.earliest(peek)
            # Two running means that are exactly equal differ by rounding, which depends on where they began.
            if _Check(compute, _without_ties(bars[: place + 1]), window).in_window(place):
                return mismatch
    return None


class _Check:
    def __init__(self, compute: Callable[[Bars], Columns], bars: Bars, window: int) -> None:
        self._compute, self._bars, self._window = compute, bars, window
        self._whole = compute(bars)
        self._slack = {name: TOLERANCE * _usual_size(values) for name, values in self._whole.items()}
        self.changes = np.unique(np.fromiter(self._changes(), int))
        """Where a look ahead shows, if it is rare."""

    def cut_at(self, end: int) -> Mismatch | None:
        return self._compare(self._compute(self._bars[:end]), 0, end, looks_ahead=True)

    def in_window(self, place: int) -> Mismatch | None:
        recent = self._compute(self._bars[max(place + 1 - self._window, 0) : place + 1])
        return self._compare(recent, place, place + 1, looks_ahead=False)

    def earliest(self, peek: Mismatch) -> Mismatch:
        later_changes = self.changes[self.changes >= MOST_RETRIES][: MOST_RETRIES // 10]
        for place in [*range(MOST_RETRIES), *later_changes.tolist()]:
            if place >= peek.place:
                break
            with suppress(UserError):  # too few bars for the function
                if earlier := self.cut_at(place + 1):
                    return earlier
        return peek

    def _compare(self, columns: Columns, start: int, end: int, looks_ahead: bool) -> Mismatch | None:
        """The columns end at `end`."""
        found = []
        for name, values in self._whole.items():
            whole, cut = values[start:end], columns.get(name, np.full(end, np.nan))[start - end :]
            same = np.isclose(cut, whole, rtol=TOLERANCE, atol=self._slack[name], equal_nan=True)
            if not same.all():
                at = int(same.argmin())
                found.append(Mismatch(name, start + at, float(whole[at]), float(cut[at]), looks_ahead))
        return min(found, key=lambda mismatch: mismatch.place, default=None)

    def _changes(self) -> Iterator[int]:
        for values in self._whole.values():
            known = np.nan_to_num(values)
            places = np.flatnonzero(known[1:] != known[:-1]) + 1
            # A column that changes all the time, such as a price, would crowd out the others' rare changes.
            if len(places) < len(values) / 2:
                yield from places.tolist()


def _spread(places: np.ndarray, count: int) -> list[int]:
    """Drawn by lot, since even steps could fall on the same hour of each day."""
    return sorted(np.random.default_rng(0).choice(places, min(count, len(places)), replace=False).tolist())


def _usual_size(values: Floats) -> float:
    known = np.abs(values[np.isfinite(values)])
    return float(np.median(known)) if len(known) else 0.0


def _without_ties(bars: Bars) -> Bars:
    shaken, factors = bars.copy(), 1 + 1e-8 * np.random.default_rng(0).normal(size=len(bars))
    for price in "open", "high", "low", "close":
        shaken[price] *= factors
    return shaken
