"""A search from start to finish: tune before each fold, trade the choice on it, and judge the whole procedure."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from bot.config import Config
from bot.market.bars import iso
from bot.market.market import Market, opening_times
from bot.models import training
from bot.models.lookahead import Unfair
from bot.models.signals import Vectorised
from bot.models.training import Company, Stage, no_progress
from bot.research import cluster, trials
from bot.research.replay import replay
from bot.research.search.batches import Batches
from bot.research.search.heat import heat_maps
from bot.research.search.ranking import MOST_ERRORS, Ranker
from bot.research.search.result import Choice, Failure, SearchResult
from bot.research.search.space import applied, as_toml, in_words, space_of
from bot.research.search.sweep import Blocks, Sweep
from bot.research.summary import Summary, summarise
from bot.research.validation import Finding, validate
from bot.research.walk import Fold, plan
from kernels.errors import UserError

WHOLE_GRID, BUDGET = 1_000_000, 20_000
"""The largest grid that is tried whole, and how many settings of a larger one are tried."""
SLOW_WHOLE_GRID, SLOW_BUDGET = 2000, 1000
"""The same, where each takes a pass of `decide` or a replay."""
MOST_BUDGET = 2_000_000
MOST_MARKS = 50_000_000
"""Settings times blocks of the history."""
MOST_STRIKES = 20


class Optimized(NamedTuple):
    finding: Finding
    tuning: SearchResult

    def headline(self) -> dict[str, Any]:
        return {name: getattr(self.tuning, name) for name in ("best", "tried", "overfit_probability")}

    def figures(self) -> dict[str, Any]:
        """Ready for JSON."""
        tuning = self.tuning
        tables: dict[str, Any] = {"choices": tuning.choices, "heat_maps": tuning.heat_maps, "failures": tuning.failures}
        rows = {name: [row._asdict() for row in table] for name, table in tables.items()}
        return self.finding.figures() | tuning._asdict() | rows


class Choices(NamedTuple):
    result: SearchResult
    tuned: dict[Fold, Config]
    """What each fold is to be traded with."""


class Optimizer:
    """Refuses a search that makes no sense as soon as it is made."""

    def __init__(
        self,
        config: Config,
        markets: Sequence[Market],
        over: Mapping[str, Iterable[Any]] = {},
        *,
        seed: int = 0,
        budget: int | None = None,
    ) -> None:
        config.check_tables([market.symbol for market in markets])
        names = list(dict.fromkeys(config.for_symbol(market.symbol).strategy for market in markets))
        if names[1:] or names[0] in training.LEARNERS:
            raise UserError(
                "A search tunes one strategy that is not a learner: name your file with --strategy FILE.py."
            )
        if budget is not None and not 2 <= budget <= MOST_BUDGET:
            raise UserError(f"The budget must be from 2 to {MOST_BUDGET:,} settings.")
        self._config, self._markets, self._seed = cluster.without_secrets(config), markets, seed
        own = config.for_symbol(markets[0].symbol)
        self._strategy = training.fixed(own.strategy, seed, own.parameters)
        self.space = space_of(config, Path(own.strategy).name, self._strategy.parameters, over)
        self._times = times = opening_times(markets)
        self.folds = plan(len(times), config.validation, trains=True)
        self.blocks = Blocks(times, [int(times[fold.trained]) for fold in self.folds])
        self.ranker = Ranker(self._config, markets, self.space, self.blocks.cuts, seed)
        self._vectorised = isinstance(self._strategy, Vectorised)
        self.replays = not self.ranker.fits_device
        """Whether each setting takes a replay, rather than a place on the device."""
        with suppress(UserError):  # it is reported with the other settings that fail
            self.replays = self.ranker.needs_replays(self.space.size // 2)
        self.budget = min(budget or self._usual_budget(), self.space.size)
        if self.budget * len(self.blocks.cuts) > MOST_MARKS:
            most = MOST_MARKS // len(self.blocks.cuts)
            raise UserError(f"With {len(self.folds)} folds, at most {most:,} settings fit: give a smaller --budget.")
        self._trade = cache(self._trade_once)
        self._digest = trials.source_digest(own.strategy)

    def run(self, scheduler: str | None = None, stage: Stage = no_progress) -> Optimized:
        result, tuned = self.choices(scheduler, stage)
        over = {axis.name: axis.values for axis in self.space.axes}
        search = trials.Search(source=self._digest, over=over, budget=self.budget, tried=result.tried)
        with stage("Trading each choice on the next fold") as progress:
            finding = validate(self._plain(), self._markets, self._seed, progress=progress, tuned=tuned, search=search)
        return Optimized(finding, result)

    def choices(self, scheduler: str | None = None, stage: Stage = no_progress) -> Choices:
        self._refuse_unfair(self._config)
        with stage(f"Trying {self.budget:,} of {self.space.size:,} settings") as progress:
            with self._batches(scheduler, progress) as batches:
                sweep = Sweep(self.space, self.blocks, batches, self.budget, self._seed)
            result = self._tuning(sweep)
        batches.forget()
        chosen = (applied(self._config, each.settings) for each in result.choices)
        return Choices(result, dict(zip(self.folds, chosen, strict=True)))

    def _plain(self) -> Config:
        """The same whatever values the searched names have in the configuration, such as those of an earlier search."""
        return applied(self._config, self.space.setting(0))

    def _usual_budget(self) -> int:
        space = self.space
        passes = space.size if self.replays else 0 if self._vectorised else space.size // space.per_signals
        if passes > SLOW_WHOLE_GRID:
            return SLOW_BUDGET
        return space.size if space.size <= WHOLE_GRID else BUDGET

    def _batches(self, scheduler: str | None, progress: Any) -> Batches:
        config, done = self._plain(), 0

        def advance(settings: int) -> None:
            nonlocal done
            done += settings
            if progress:
                progress(done, self.budget)

        settings, data = (
            trials.settings_digest(config, self._markets, self._seed),
            Company(config, self._markets).digest,
        )
        folder = trials.folder(config) / trials.digest(settings, data.hex(), self.space.axes, self._seed)
        advance(0)
        return Batches(
            self.ranker, folder, vectorised=self._vectorised, replays=self.replays, scheduler=scheduler, advance=advance
        )

    def _refuse_unfair(self, config: Config) -> None:
        for market in self._markets if self._vectorised else ():
            try:
                self.ranker.strategy(config, market).preview(market.bars)
            except Unfair:
                raise
            except UserError:
                continue  # a setting that fails ends no search

    def _tuning(self, sweep: Sweep) -> SearchResult:
        choices = [self._choice(sweep, number, fold) for number, fold in enumerate(self.folds)]
        (best, _), _ = sweep.choose(len(self.folds))
        setting = self.space.setting(best)
        self._refuse_unfair(applied(self._config, setting))
        marks = sweep.marks
        return SearchResult(
            best=setting,
            tried=len(marks.places),
            possible=self.space.size,
            overfit_probability=sweep.overfit_probability(),
            choices=choices,
            heat_maps=heat_maps(self.space, marks.places, sweep.scores(len(self.folds)), best),
            failures=[Failure(self.space.setting(place), error) for place, error in marks.errors.items()][:MOST_ERRORS],
            failed=sweep.failed,
            paste=as_toml(self._config, setting),
        )

    def _choice(self, sweep: Sweep, number: int, fold: Fold) -> Choice:
        for _ in range(MOST_STRIKES):
            (plateau, score), (peak, peak_score) = sweep.choose(number)
            traded, untraded = self._trade(sweep, plateau, fold), self._trade(sweep, peak, fold)
            if traded and untraded:
                return Choice(
                    first=iso(self._times[fold.start]),
                    last=iso(self._times[fold.end - 1]),
                    settings=self.space.setting(plateau),
                    in_sample_sharpe=score,
                    sharpe=traded.sharpe,
                    net_profit=traded.net_profit,
                    peak=self.space.setting(peak),
                    peak_in_sample_sharpe=peak_score,
                    peak_sharpe=untraded.sharpe,
                    peak_net_profit=untraded.net_profit,
                )
        raise UserError(f"The best {MOST_STRIKES} settings all failed. The last: {[*sweep.marks.errors.values()][-1]}")

    def _trade_once(self, sweep: Sweep, place: int, fold: Fold) -> Summary | None:
        """None for a setting that fails, which is then out of the search."""
        setting = self.space.setting(place)
        config, (start, last) = applied(self._config, setting), self._times[[fold.start, fold.end - 1]].tolist()
        markets = [market for market in self._markets if len(market.between(start, last + 1).bars)]
        try:
            strategies = {market.symbol: self.ranker.strategy(config, market) for market in markets}
            return summarise(replay(config, markets, strategies, start, last + 1, seed=self._seed, afresh=True))
        except Unfair as refusal:
            raise Unfair(f"With {in_words(setting)}, {refusal}") from None
        except UserError as error:
            sweep.strike(place, str(error))
            return None
