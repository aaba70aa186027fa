"""Walks every fold with every seed, here or on a cluster, and keeps each finished leg so that a rerun resumes."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import ValidationError

from bot.models.strategy_file import BUILT_IN
from bot.models.training import Company, Progress, prepare
from bot.research import cluster, cores, trials
from bot.research.walk import Leg, Outcome, Study, walk
from kernels.errors import UserError
from kernels.files import replacing


@contextmanager
def walked(
    study: Study, legs: Sequence[Leg], scheduler: str | None, progress: Progress | None
) -> Iterator[dict[Leg, Outcome]]:
    """What was kept is deleted once the block has ended well."""
    config, data = study.config, Company(study.config, study.markets).digest.hex()
    settings = trials.settings_digest(config, study.markets, legs[0].seed)
    folder = trials.folder(config) / trials.digest(settings, config.compute, data, list(study.tuned.values()))
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder.with_suffix(".lock"), timeout=0):
            yield _finish(study, legs, folder, scheduler, progress or (lambda done, total: None))
            shutil.rmtree(folder)
    except Timeout:
        raise UserError("The same validation is already running.") from None


def _finish(
    study: Study, legs: Sequence[Leg], folder: Path, scheduler: str | None, progress: Progress
) -> dict[Leg, Outcome]:
    outcomes: dict[Leg, Outcome] = {}
    # A user's file may read other files, and there is no telling whether those have changed since.
    if all(study.config.for_symbol(market.symbol).strategy in BUILT_IN for market in study.markets):
        for leg in legs:
            with suppress(FileNotFoundError, ValidationError):
                outcomes[leg] = _kept(folder, leg)

    def tell(bars_under_way: float = 0) -> None:
        progress(round(sum(leg.bars for leg in outcomes) + bars_under_way), sum(leg.bars for leg in legs))

    def training(leg: Leg, done: int, total: int) -> None:
        tell(leg.fold.trained * done / max(total, 1) if len(study.markets) == 1 else 0)

    def here(some: Sequence[Leg]) -> None:
        for leg in some:
            outcomes[leg] = walk(study, leg, folder, partial(training, leg))
            _keep(folder, leg, outcomes[leg])
            tell()

    tell()
    # The longest go first, so that all finish together.
    left = sorted((leg for leg in legs if leg not in outcomes), key=lambda leg: (-leg.fold.start, leg.at_random))
    if scheduler:
        for leg, outcomes[leg] in _on_cluster(study, left, scheduler):
            _keep(folder, leg, outcomes[leg])
            tell()
        return outcomes
    shares = _shares(left) if study.train is prepare else [left]  # a stand-in may keep state in this process
    for some, _ in cores.on_every_core(_in_helper, (study, folder), shares, here):
        outcomes |= {leg: _kept(folder, leg) for leg in some if leg not in outcomes}
        tell()
    return outcomes


def _shares(legs: Sequence[Leg]) -> list[list[Leg]]:
    """A fold's seeds share their screen, so they stay together unless there are cores to spare."""
    by_fold = [list(own) for _, own in groupby(legs, lambda leg: leg.fold)]
    return by_fold if len(by_fold) > cores.helpers() else [[leg] for leg in legs]


def _in_helper(shared: tuple[Study, Path], legs: Sequence[Leg]) -> None:
    study, folder = shared
    for leg in legs:
        _keep(folder, leg, walk(study, leg, folder))


def _keep(folder: Path, leg: Leg, outcome: Outcome) -> None:
    with replacing(folder / f"{leg.name}.json") as draft:
        draft.write_text(outcome.model_dump_json(), "utf-8")


def _kept(folder: Path, leg: Leg) -> Outcome:
    return Outcome.model_validate_json((folder / f"{leg.name}.json").read_bytes())


def _on_cluster(study: Study, legs: list[Leg], scheduler: str) -> Iterator[tuple[Leg, Outcome]]:
    with cluster.connect(scheduler) as workers:
        yield from workers.map(_on_worker, workers.share((study, cluster.Luggage.of(study.config))), legs)


def _on_worker(shared: tuple[Study, cluster.Luggage], leg: Leg) -> Outcome:
    study, luggage = shared
    with luggage.unpacked() as relocated:
        tuned = {fold: relocated(config) for fold, config in study.tuned.items()}
        return walk(replace(study, config=relocated(study.config), tuned=tuned), leg)
