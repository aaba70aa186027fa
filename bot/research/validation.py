"""The walk-forward test from start to finish."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bot.config import Config
from bot.journal.run import Run
from bot.journal.wording import obstacle_text
from bot.market.bars import iso
from bot.market.market import Market, opening_times
from bot.models.training import LEARNERS, Progress, accounts, prepare
from bot.research import cluster, trials, verdict
from bot.research.baselines import HOLD, baselines
from bot.research.legs import walked
from bot.research.summary import by_symbol, results, summarise
from bot.research.verdict import Check, LuckTests
from bot.research.walk import Fold, Leg, Outcome, Study, join, plan
from strategies.base import Strategy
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
    evidence: LuckTests
    checks: list[Check]
    cautions: list[str]
    cards: list[Card]
    """A learner's models, fold by fold."""
    trained: bool
    """Only then is it known that the strategy had not seen the bars. A rule's author may have."""
    synthetic: bool

    @property
    def verdict(self) -> Literal["edge", "no edge"]:
        return "edge" if all(check.passed for check in self.checks) else "no edge"

    @property
    def conclusion(self) -> str:
        return self._outcome() + " These prices are synthetic: that says nothing of a real market." * self.synthetic

    @property
    def reach(self) -> str:
        """What a verdict of "no edge" does not rule out."""
        return (
            f"In {self.evidence.days:,} trading days, only a Sharpe ratio of about "
            f"{self.evidence.smallest_sharpe:.1f} or more could have been told from luck."
        )

    @property
    def learnt(self) -> list[str]:
        """By the last fold's models, which have seen most."""
        return accounts(list({card.symbol: card for card in self.cards}.values()))

    def _outcome(self) -> str:
        bars = "bars it had not seen" if self.trained else "these bars"
        if self.verdict == "edge":
            doubt = "" if self.trained else " If it was written or tuned with them in view, only later bars can tell."
            return f"On {bars}, it beat costs and luck at the {verdict.LEVEL:.0%} level.{doubt}"
        if not len(self.run.trades):
            barred = Counter(each.obstacle for each in self.run.decided if each.wanted and each.obstacle)
            if barred:
                return f"It wanted to trade but never could: {obstacle_text(barred.most_common(1)[0][0])}."
            return "It found nothing worth trading and stayed flat."
        if self.run.net_profit <= 0:
            return f"It made no profit on {bars}. Do not trade it."
        return f"It made a profit on {bars}, but not one to trust with money."

    def figures(self) -> dict[str, Any]:
        """Everything but the runs' tables, ready for JSON."""
        return {
            "verdict": self.verdict,
            "conclusion": self.conclusion,
            "reasons": [check._asdict() for check in self.checks],
            "cautions": self.cautions,
            "strategy": self.strategy,
            "seed": self.seed,
            "trained": self.trained,
            "synthetic": self.synthetic,
            **summarise(self.run)._asdict(),
            **self.evidence._asdict(),
            "symbols": {symbol: result._asdict() for symbol, result in by_symbol(self.run).items()},
            "learnt": self.learnt,
            "baselines": {name: summarise(run)._asdict() for name, run in self.baselines.items()},
            "folds": self.folds.to_dict("records"),
            "seeds": self.seeds.to_dict("records"),
        }


def validate(
    config: Config,
    markets: Sequence[Market],
    seed: int = 0,
    *,
    scheduler: str | None = None,
    progress: Progress | None = None,
    train: Callable[..., Strategy] | None = None,
    tuned: Mapping[Fold, Config] = {},
    search: trials.Search | None = None,
) -> Finding:
    """Tests the configured strategies on one account, training a learner anew for every fold. It can resume.

    `train` stands in for the learner's training, and is called like `prepare`. A `search` brings its
    folds, each with the settings that it `tuned` on the bars before.
    """
    study, folds, seeds = _plan(config, markets, seed, train, tuned)
    rivals = [Leg(fold, seed, at_random=True) for fold in folds]
    legs = rivals + [Leg(fold, each) for fold in folds for each in seeds]
    with walked(study, legs, scheduler, progress) as outcomes:
        walks = {each: [outcomes[Leg(fold, each)] for fold in folds] for each in seeds}
        return _judge(study, folds, walks, [outcomes[leg] for leg in rivals], search)


def middle_walk(
    config: Config, markets: Sequence[Market], seed: int, progress: Progress | None, tuned: Mapping[Fold, Config]
) -> tuple[Run, bool]:
    """The run that `validate` would judge, and whether it was trained or tuned on earlier bars."""
    study, folds, seeds = _plan(config, markets, seed, None, tuned)
    with walked(study, [Leg(fold, each) for fold in folds for each in seeds], None, progress) as outcomes:
        runs = {each: join(config, markets, [outcomes[Leg(fold, each)] for fold in folds]) for each in seeds}
    return runs[_middle(runs)], folds[0].trained > 0


def _plan(
    config: Config,
    markets: Sequence[Market],
    seed: int,
    train: Callable[..., Strategy] | None,
    tuned: Mapping[Fold, Config],
) -> tuple[Study, list[Fold], range]:
    config.check_tables([market.symbol for market in markets])
    config, names = _without_models(cluster.without_secrets(config)), _strategies(config, markets)
    trains = train is not None or any(name in LEARNERS for name in names)
    folds = list(tuned) or plan(len(opening_times(markets)), config.validation, trains=trains)
    seeds = range(seed, seed + (config.validation.seeds if any(map(trials.is_seeded, names)) else 1))
    return Study(config, markets, train or prepare, tuned), folds, seeds


def _middle(runs: Mapping[int, Run]) -> int:
    """The mean of the seeds would be smoother than any model that a user can trade, so the middle one stands."""
    return sorted(runs, key=lambda seed: runs[seed].net_profit)[(len(runs) - 1) // 2]


def _strategies(config: Config, markets: Sequence[Market]) -> list[str]:
    return list(dict.fromkeys(config.for_symbol(market.symbol).strategy for market in markets))


def _without_models(config: Config) -> Config:
    symbols = {name: own.model_copy(update={"model": None}) for name, own in config.symbols.items()}
    return config.model_copy(update={"model": None, "symbols": symbols})


def _judge(
    study: Study,
    folds: list[Fold],
    walks: dict[int, list[Outcome]],
    luck: list[Outcome],
    search: trials.Search | None,
) -> Finding:
    config, markets = study.config, study.markets
    runs = {seed: join(config, markets, outcomes) for seed, outcomes in walks.items()}
    first, middle = min(runs), _middle(runs)
    run = runs[middle]
    rivals = baselines(config, markets, run) | {RANDOM: join(config, markets, luck)}
    by_fold = pd.DataFrame(
        _fold_row(study.times, fold, join(config, markets, [outcome]), rivals)
        for fold, outcome in zip(folds, walks[middle], strict=True)
    )
    by_seed = pd.DataFrame(
        {"seed": seed, **summarise(runs[seed])._asdict(), "folds": [outcome.net_profit for outcome in outcomes]}
        for seed, outcomes in walks.items()
    )
    evidence = verdict.weigh(run, markets, config.market, trials.record(config, markets, first, search))
    nets = by_fold["net_profit"].tolist()
    return Finding(
        strategy=" + ".join(_strategies(config, markets)),
        seed=middle,
        run=run,
        baselines=rivals,
        folds=by_fold,
        seeds=by_seed,
        evidence=evidence,
        checks=verdict.checks(run, rivals[HOLD], nets, evidence) + verdict.realism(run, markets, evidence),
        cautions=verdict.cautions(run, nets, by_seed["net_profit"].tolist(), evidence),
        cards=[card for outcome in walks[middle] for card in outcome.cards],
        trained=folds[0].trained > 0,
        synthetic=any(market.synthetic for market in markets),
    )


def _fold_row(times: NDArray[np.int64], fold: Fold, run: Run, rivals: dict[str, Run]) -> dict[str, Any]:
    trained = iso(times[fold.trained - 1]) if fold.trained else ""
    first, last = iso(times[fold.start]), iso(times[fold.end - 1])
    theirs = {
        key: round(float(results(rivals[name]).loc[first:last].sum()), 2)
        for key, name in (("hold", HOLD), ("random", RANDOM))
    }
    return {"trained_to": trained, "first": first, "last": last, **summarise(run)._asdict(), **theirs}
