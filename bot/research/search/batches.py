"""Shares the ranking out in batches, and keeps each finished one so that a search resumes after a kill."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from copy import copy
from functools import cached_property
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from bot.research import cluster, cores
from bot.research.search.ranking import Ranker, Scorecard
from bot.research.search.space import Places
from kernels.files import replacing

DEVICE_STEPS = 2 * 10**9
"""Bars times settings in one batch on the device: about a second."""
SIGNAL_STEPS = 10**7
"""Bars times sets of `signals` in one batch."""
PYTHON_STEPS = 50_000
"""Bars in one batch, where each takes a call of `decide`."""
MOST_SETTINGS = 50_000


class Batches(ExitStack):
    """What was kept is deleted by `forget`."""

    def __init__(
        self,
        ranker: Ranker,
        folder: Path,
        *,
        vectorised: bool,
        replays: bool,
        scheduler: str | None,
        advance: Callable[[int], None],
    ) -> None:
        """`advance` is told how many settings each batch had."""
        super().__init__()
        self._ranker, self._folder, self._scheduler, self._advance = ranker, folder, scheduler, advance
        bars = sum(len(market.bars) for market in ranker.markets)
        self._most_settings = int(np.clip((PYTHON_STEPS if replays else DEVICE_STEPS) // bars, 1, MOST_SETTINGS))
        self._most_signals = max((SIGNAL_STEPS if vectorised else PYTHON_STEPS) // bars, 1)
        self._device_is_busy = vectorised and not replays and ranker.space.per_signals > 200
        self._begun = False

    def rank(self, places: Places) -> Scorecard:
        batches, parts = list(self._split(places)), []
        if not self._begun:
            parts.append(self._first(batches.pop(0)))
        left = []
        for batch in batches:
            if kept := self._kept(batch):
                parts.append(kept)
                self._advance(len(batch))
            else:
                left.append(batch)
        parts += map(self._keep, self._ranked(left))
        return Scorecard.joined(parts)

    def forget(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _split(self, places: Places) -> Iterator[Places]:
        sets = np.unique(places // self._ranker.space.per_signals, return_inverse=True)[1]
        start = 0
        while start < len(places):
            end = min(start + self._most_settings, int(sets.searchsorted(sets[start] + self._most_signals)))
            yield places[start:end]
            start = end

    def _first(self, batch: Places) -> Scorecard:
        """Always done anew: a strategy may read other files, and this tells whether they have changed."""
        self._begun, marks = True, self._ranker.rank(batch)
        if (kept := self._kept(batch)) and not np.array_equal(kept.sums, marks.sums, equal_nan=True):
            self.forget()
        return self._keep(marks)

    def _ranked(self, batches: Sequence[Places]) -> Iterator[Scorecard]:
        if self._scheduler:
            workers, shared = self._workers
            return (marks for _, marks in workers.map(_there, shared, batches))
        if self._device_is_busy:
            return map(self._ranker.rank, batches)
        return (marks for _, marks in cores.on_every_core(Ranker.rank, self._ranker, batches))

    @cached_property
    def _workers(self) -> tuple[cluster.Cluster, cluster.Shared]:
        assert self._scheduler
        workers = self.enter_context(cluster.connect(self._scheduler))
        return workers, workers.share((self._ranker, cluster.Luggage.of(self._ranker.config)))

    def _path(self, batch: Places) -> Path:
        return self._folder / f"{hashlib.sha256(batch.tobytes()).hexdigest()[:24]}.npz"

    def _keep(self, marks: Scorecard) -> Scorecard:
        with replacing(self._path(marks.places)) as draft, draft.open("wb") as file:
            np.savez(file, sums=marks.sums, errors=json.dumps(list(marks.errors.items())))
        self._advance(len(marks.places))
        return marks

    def _kept(self, batch: Places) -> Scorecard | None:
        try:
            with np.load(self._path(batch)) as file:
                return Scorecard(batch, file["sums"], dict(json.loads(str(file["errors"]))))
        except FileNotFoundError, BadZipFile, EOFError, ValueError:
            return None


def _there(shared: tuple[Ranker, cluster.Luggage], batch: Places) -> Scorecard:
    ranker, luggage = shared
    with luggage.unpacked() as relocated:
        own = copy(ranker)
        own.config = relocated(ranker.config)
        return own.rank(batch)
