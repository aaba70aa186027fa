"""Walks every fold with every seed, here or on a cluster, and keeps each finished leg so that a rerun resumes."""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout
from pydantic import ValidationError

from bot.models.strategy_file import BUILT_IN, locate, sources
from bot.models.training import Progress
from bot.research import cluster, trials
from bot.research.walk import Leg, Outcome, Study, walk
from kernels.errors import UserError
from kernels.files import replacing


@contextmanager
def walked(
    study: Study, legs: Sequence[Leg], scheduler: str | None, progress: Progress
) -> Iterator[dict[Leg, Outcome]]:
    """What was kept is deleted once the block has ended well."""
    config, market = study.config, study.market
    settings = trials.settings_digest(config, market.symbol, legs[0].seed)
    name = trials.digest(settings, config.compute, market.terms, hashlib.sha256(market.bars.tobytes()).hexdigest())
    folder = trials.folder(config) / (trials.digest(name, list(study.tuned.values())) if study.tuned else name)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder.with_suffix(".lock"), timeout=0):
            yield _finish(study, legs, folder, scheduler, progress)
            shutil.rmtree(folder)
    except Timeout:
        raise UserError("The same validation is already running.") from None


def _finish(
    study: Study, legs: Sequence[Leg], folder: Path, scheduler: str | None, progress: Progress
) -> dict[Leg, Outcome]:
    paths = {leg: folder / f"{leg.fold.start}-{leg.seed}{'-random' * leg.at_random}.json" for leg in legs}
    outcomes: dict[Leg, Outcome] = {}
    # A user's file may read other files, and there is no telling whether those have changed since.
    if study.config.strategy in BUILT_IN:
        for leg, path in paths.items():
            with suppress(FileNotFoundError, ValidationError):
                outcomes[leg] = Outcome.model_validate_json(path.read_bytes())

    def tell(bars_under_way: float = 0) -> None:
        progress(round(sum(leg.bars for leg in outcomes) + bars_under_way), sum(leg.bars for leg in legs))

    def here(leg: Leg) -> tuple[Leg, Outcome]:
        model = paths[leg].with_suffix(".safetensors")
        return leg, walk(study, leg, model, lambda done, total: tell(leg.fold.trained * done / max(total, 1)))

    tell()
    left = [leg for leg in legs if leg not in outcomes]
    for leg, outcome in _spread(study, left, scheduler) if scheduler else map(here, left):
        with replacing(paths[leg]) as draft:
            draft.write_text(outcome.model_dump_json(), "utf-8")
        outcomes[leg] = outcome
        tell()
    return outcomes


def _spread(study: Study, legs: list[Leg], scheduler: str) -> Iterator[tuple[Leg, Outcome]]:
    name = study.config.strategy
    own = None
    if name not in BUILT_IN:
        file, function = locate(name)
        own = f"{file.name}:{function}", sources(name)
    with cluster.connect(scheduler) as workers:
        # The longest go first, so that the workers finish together.
        yield from workers.map(_there, workers.share((study, own)), legs[::-1])


def _there(shared: tuple[Study, tuple[str, dict[str, bytes]] | None], leg: Leg) -> Outcome:
    """Runs on a worker, which has no copy of a strategy in the user's own file."""
    study, own = shared
    if own is None:
        return walk(study, leg)
    name, files = own
    with TemporaryDirectory() as folder:
        for path, source in files.items():
            with replacing(Path(folder, path)) as draft:
                draft.write_bytes(source)
        return walk(study._replace(config=study.config.using(str(Path(folder, name)))), leg)
