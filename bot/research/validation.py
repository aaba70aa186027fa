"""The walk-forward test from start to finish."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from filelock import FileLock, Timeout
from pydantic import ValidationError

from bot.config import Config
from bot.config.broker import Terminal
from bot.config.trading import Notify
from bot.market.bars import iso
from bot.market.market import Market
from bot.research import cluster, trials, verdict
from bot.research.baselines import HOLD, baselines
from bot.research.summary import results, summarise
from bot.research.verdict import Check, Evidence
from bot.research.walk import Fold, Leg, Outcome, join, plan, walk
from bot.trading.replay import replay
from bot.trading.run import Run
from bot.training import Progress
from kernels.errors import UserError
from kernels.files import replacing
from strategies.baselines import Random
from strategies.learner import Card

RANDOM = "random trading"


@dataclass(frozen=True)
class Finding:
    """What a walk-forward test found. All but `seeds` is of the seed with the middle net profit."""

    strategy: str
    seed: int
    run: Run
    baselines: dict[str, Run]
    folds: pd.DataFrame
    seeds: pd.DataFrame
    evidence: Evidence
    checks: list[Check]
    cautions: list[str]
    cards: list[Card]
    """A learner's models, fold by fold."""

    @property
    def verdict(self) -> Literal["edge", "no edge"]:
        return "edge" if all(check.passed for check in self.checks) else "no edge"

    @property
    def conclusion(self) -> str:
        if self.verdict == "edge":
            return f"On bars it had not seen, it beat costs and luck at the {verdict.LEVEL:.0%} level."
        if not len(self.run.trades):
            return "It found nothing worth trading and stayed flat."
        if self.run.net_profit <= 0:
            return "It made no profit on bars it had not seen. Do not trade it."
        return "It made a profit on bars it had not seen, but not one to trust with money."

    def figures(self) -> dict[str, Any]:
        """Everything but the runs' tables, ready for JSON."""
        return {
            "verdict": self.verdict,
            "conclusion": self.conclusion,
            "reasons": [check._asdict() for check in self.checks],
            "cautions": self.cautions,
            "strategy": self.strategy,
            "seed": self.seed,
            **summarise(self.run)._asdict(),
            **self.evidence._asdict(),
            "baselines": {name: summarise(run)._asdict() for name, run in self.baselines.items()},
            "folds": self.folds.to_dict("records"),
            "seeds": self.seeds.to_dict("records"),
        }


def validate(
    config: Config, market: Market, seed: int = 0, *, scheduler: str | None = None, progress: Progress | None = None
) -> Finding:
    """Tests the configured strategy, training a learner anew for every fold. An interrupted call resumes."""
    # Passwords and notification addresses have no business on a cluster.
    config = config.for_symbol(market.symbol).model_copy(
        update={"model": None, "terminal": Terminal(), "notify": Notify()}
    )
    folds = plan(len(market.bars), config.validation)
    seeds = range(seed, seed + (config.validation.seeds if config.strategy in trials.SEEDED else 1))
    legs = [Leg(fold, each) for fold in folds for each in seeds]
    job = trials.digest(
        trials.settings_digest(config, market.symbol, seed),
        *(config.compute, market.terms, hashlib.sha256(market.bars.tobytes()).hexdigest()),
    )
    outcomes = _walk_all(config, market, legs, trials.folder(config) / job, scheduler, progress or (lambda *_: None))

    walks = {each: [outcomes[Leg(fold, each)] for fold in folds] for each in seeds}
    runs = {each: join(config, market, walked) for each, walked in walks.items()}
    middle = sorted(seeds, key=lambda each: runs[each].net_profit)[(len(seeds) - 1) // 2]
    run = runs[middle]
    rivals = baselines(config, [market], run)
    rivals[RANDOM] = replay(config, [market], {market.symbol: Random(seed)}, run.decided[0].time, afresh=True)
    by_fold = pd.DataFrame(
        _fold_row(market, fold, join(config, market, [outcome]), rivals)
        for fold, outcome in zip(folds, walks[middle], strict=True)
    )
    by_seed = pd.DataFrame(
        {"seed": each, **summarise(runs[each])._asdict(), "folds": [outcome.net_profit for outcome in walks[each]]}
        for each in seeds
    )
    evidence = verdict.weigh(run, market, trials.record(config, market, seed))
    nets = by_fold["net_profit"].tolist()
    checks = verdict.checks(run, rivals[HOLD], nets, evidence)
    cautions = verdict.cautions(run, nets, by_seed["net_profit"].tolist(), evidence)
    cards = [outcome.card for outcome in walks[middle] if outcome.card]
    return Finding(config.strategy, middle, run, rivals, by_fold, by_seed, evidence, checks, cautions, cards)


def _fold_row(market: Market, fold: Fold, run: Run, rivals: dict[str, Run]) -> dict[str, Any]:
    trained, first, last = (iso(market.bars["time"][place]) for place in (fold.trained - 1, fold.start, fold.end - 1))
    theirs = {
        key: round(float(results(rivals[name]).loc[first:last].sum()), 2)  # type: ignore[misc]
        for key, name in (("hold", HOLD), ("random", RANDOM))
    }
    return {"trained_to": trained, "first": first, "last": last, **summarise(run)._asdict(), **theirs}


def _walk_all(
    config: Config, market: Market, legs: list[Leg], folder: Path, scheduler: str | None, progress: Progress
) -> dict[Leg, Outcome]:
    """Each finished leg is kept in the folder until all are done."""
    paths = {leg: folder / f"{leg.fold.start}-{leg.seed}.json" for leg in legs}
    outcomes: dict[Leg, Outcome] = {}

    def tell(under_way: float = 0) -> None:
        progress(round(sum(leg.fold.end for leg in outcomes) + under_way), sum(leg.fold.end for leg in legs))

    def here(leg: Leg) -> Outcome:
        model = paths[leg].with_suffix(".safetensors")
        return walk(config, market, leg, model, lambda done, total: tell(leg.fold.trained * done / max(total, 1)))

    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder.with_suffix(".lock"), timeout=0):
            for leg, path in paths.items():
                with suppress(FileNotFoundError, ValidationError):
                    outcomes[leg] = Outcome.model_validate_json(path.read_bytes())
            tell()
            left = [leg for leg in legs if leg not in outcomes]
            for leg, outcome in (
                _spread(scheduler, config, market, left) if scheduler else zip(left, map(here, left), strict=True)
            ):
                with replacing(paths[leg]) as draft:
                    draft.write_text(outcome.model_dump_json(), "utf-8")
                outcomes[leg] = outcome
                tell()
            shutil.rmtree(folder)
    except Timeout:
        raise UserError("The same validation is already running.") from None
    return outcomes


def _spread(scheduler: str, config: Config, market: Market, legs: list[Leg]) -> Iterator[tuple[Leg, Outcome]]:
    with cluster.connect(scheduler) as workers:
        # The longest go first, so that the workers finish together.
        yield from workers.map(_walk_there, workers.share((config, market)), legs[::-1])


def _walk_there(shared: tuple[Config, Market], leg: Leg) -> Outcome:
    return walk(*shared, leg)
