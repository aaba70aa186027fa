"""Looks after one symbol's learner, live and in replay: first training, checkpoints, recovery, retraining, rollback."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import NamedTuple

from bot.brokers.port import Unavailable
from bot.engine.cycle import Cycle
from bot.engine.records import Event, EventKind
from bot.engine.state import KeptModel, Lineage
from bot.market.market import Market
from bot.market.money import DAY
from bot.models import training
from bot.models.background import Start
from bot.models.checkpoints import Checkpoints, teach
from bot.models.retraining import contest, first_model
from kernels.errors import UserError
from strategies.learner import Learner

SCREENS = "_screens"
"""Among the symbols' folders, whose names hold no underscore."""
FEWEST_BARS = 10
"""That the current model must have decided before it is challenged."""


class Care(NamedTuple):
    """What differs between live trading and a replay."""

    folder: Path
    """For the checkpoints of all symbols."""
    history: Callable[[], Sequence[Market]]
    """Gives the closed bars of all the symbols that have any, to train on."""
    start_job: Start
    seed: int
    checkup_bars: int
    checkpoint_bars: int


class Upkeep:
    def __init__(self, cycle: Cycle, symbol: str, care: Care) -> None:
        self.symbol, self.config = symbol, cycle.config.for_symbol(symbol)
        self._whole_config = cycle.config
        self.checkpoints = Checkpoints(self.config, symbol, care.folder)
        self.lineage = cycle.journal.state.lineages.setdefault(symbol, Lineage())
        self.job: Future | None = None
        self._care, self._journal, self._books = care, cycle.journal, cycle.books
        self._decider = cycle.traders[symbol].decider
        self._wish = self._decider.wish
        self._tended_bar, self._unsaved_bars = self._wish.bar, 0
        self._challenged = 0

    @property
    def learner(self) -> Learner | None:
        strategy = self._decider.strategy
        return strategy if isinstance(strategy, Learner) else None

    def take_up(self, configured: Learner | None) -> None:
        """Goes on with the model in charge, unless the configuration now asks for another."""
        path, models = self.config.model, self.lineage.models
        if configured and path:
            source = hashlib.sha256(training.model_file(path, self.symbol).read_bytes()).hexdigest()
            if not (models and models[-1].source == source and self._restore()):
                self.install(configured, f"loaded from {path}", source)
        elif not (models and models[-1].strategy == self.config.strategy and self._restore()):
            self._decider.dismiss()

    def tend(self) -> None:
        """Between polls, when the orders are out."""
        if self.job and self.job.done():
            self._collect(self.job)
        learner = self.learner
        if learner is None:
            if self.job is None:
                company = self._company(self.config.strategy)
                bars = len(company.market(self.symbol).bars)
                self._tell(EventKind.TRAINING, strategy=self.config.strategy, bars=bars)
                self._launch(first_model, company)
        elif self._wish.bar != self._tended_bar:
            self._tended_bar = self._wish.bar
            if learner.learns:
                self._check_up(learner)
            if self.config.retrain.every_days and self.job is None and self.learner:
                self._retrain_if_due(learner)

    def install(self, learner: Learner, why: str, source: str = "", revives: KeptModel | None = None) -> None:
        """Puts a model in charge from the next bar on. It may be an earlier one, which it `revives`."""
        models = self.lineage.models
        number = models[-1].number + 1 if models else 1
        kept = KeptModel(
            number=number,
            since=self._wish.bar,
            strategy=learner.card.strategy,
            source=source,
            trained=revives.trained if revives else learner.card.last_bar,
            before=revives.before if revives else number - 1,
        )
        self.checkpoints.clear(number)
        self.checkpoints.save(learner, number, kept.since)
        models.append(kept)
        del models[: -self.config.retrain.keep_models]
        self.lineage.waiting_since = None
        self._replace_with(learner, number)
        self._tell(EventKind.NEW_MODEL, number=number, why=why)
        self._tidy()

    def save_anew(self) -> None:
        """After its files have been deleted."""
        if self.learner:
            self._save(self.learner)

    def roll_back(self) -> None:
        earlier = self.lineage.predecessor()
        found = self.checkpoints.latest(earlier.number) if earlier else None
        if earlier and found:
            source = self.lineage.models[-1].source
            self.install(found.learner, f"a rollback to model {earlier.number}", source, revives=earlier)
        else:
            self._warn("There is no earlier model to roll back to")
            self._restore()

    def _restore(self) -> bool:
        """The last checkpoint and the journalled experiences after it give the same learner, bit for bit."""
        *older, current = self.lineage.models
        found = self.checkpoints.latest(current.number)
        if damaged := self.checkpoints.names_after(current.number, found.time if found else -1):
            self._warn(f"Checkpoint {', '.join(damaged)} is damaged: going on with the last good model")
        elif not found:
            self._warn(f"Model {current.number} is missing: going on with the last good model")
        if found:
            experiences = self._journal.experiences(self.symbol, current.number, found.time)
            teach(found.learner, experiences)
            self._decider.use_model(found.learner, current.number)
            self._unsaved_bars = len(experiences)
            if not found.learner.healthy():
                self._recover()
            return True
        for earlier in reversed(older):
            if earlier.strategy == current.strategy and (found := self.checkpoints.latest(earlier.number)):
                why = f"model {earlier.number} was the last good one"
                self.install(found.learner, why, current.source, revives=earlier)
                return True
        return False

    def _replace_with(self, learner: Learner, number: int) -> None:
        self._decider.dismiss()
        self._decider.use_model(learner, number)
        self._unsaved_bars = 0

    def _check_up(self, learner: Learner) -> None:
        self._unsaved_bars += 1
        if self._unsaved_bars % self._care.checkup_bars:
            return
        if not learner.healthy():
            self._recover()
        elif self._unsaved_bars >= self._care.checkpoint_bars:
            self._save(learner)

    def _save(self, learner: Learner) -> None:
        """A checkpoint must never be ahead of the journal."""
        if self._journal.commit():
            self._unsaved_bars = 0
            self.checkpoints.save(learner, self._wish.model, self._wish.bar)
            self._tidy()

    def _recover(self) -> None:
        """What was learnt since the last checkpoint is dropped: learning it again would end the same way."""
        if found := self.checkpoints.latest(self._wish.model):
            self._replace_with(found.learner, self._wish.model)
            self._warn("Online learning diverged: going on with the last good model")
            self._save(found.learner)
        else:
            self._decider.dismiss()
            self._warn("Online learning diverged and no checkpoint is sound: training a new model")

    def _retrain_if_due(self, learner: Learner) -> None:
        settings, now = self.config.retrain, self._wish.bar
        if self.lineage.waiting_since is None:
            self.lineage.waiting_since = now
        if now - self.lineage.waiting_since < settings.every_days * DAY or not self._journal.commit():
            return
        *closed, _still_open = self._journal.decisions(self.symbol, settings.holdback_bars + 1)
        wanted = {decision.time: decision.wanted for decision in closed if decision.model == self._wish.model}
        if len(wanted) >= FEWEST_BARS:
            self._launch(contest, self._company(learner.card.strategy), wanted)

    def _company(self, strategy: str) -> training.Company:
        """The simulated account is like the real one, and starts with its limits out of the way."""
        account, config = self._books.account, self._whole_config.using(strategy)
        markets = self._care.history()
        if all(market.symbol != self.symbol for market in markets):
            raise Unavailable("its history cannot be read yet")
        simulator = config.simulator.model_copy(update={"balance": account.equity, "hedging": account.hedging})
        risk = config.risk.model_copy(update={"account_size": None})
        config = config.model_copy(update={"simulator": simulator, "risk": risk})
        return training.Company(config, markets, self._care.folder / SCREENS)

    def _launch(self, work: Callable, company: training.Company, *more: object) -> None:
        self.checkpoints.folder.mkdir(parents=True, exist_ok=True)
        self._challenged = self._wish.model
        self.job = self._care.start_job(work, company, self.symbol, self._care.seed, self.checkpoints.candidate, *more)
        if self.job.done():
            self._collect(self.job)

    def _collect(self, job: Future) -> None:
        self.job = None
        if self.learner:
            self.lineage.waiting_since = self._wish.bar
        try:
            accepted, why = job.result()
        except UserError as error:
            if self.learner is None:
                raise
            accepted, why = False, f"retraining failed: {error}"
        if accepted and self._challenged == self._wish.model:
            source = self.lineage.models[-1].source if self.learner else ""
            self.install(training.load(self.config, self.symbol, self.checkpoints.candidate), why, source)
        else:
            self._tell(EventKind.MODEL_STAYS, number=self._wish.model, why=why)
        self.checkpoints.candidate.unlink(missing_ok=True)

    def _tidy(self) -> None:
        if self._journal.commit():
            self.checkpoints.tidy([model.number for model in self.lineage.models])

    def _warn(self, text: str) -> None:
        self._tell(EventKind.WARNING, text=text)

    def _tell(self, kind: EventKind, **facts: object) -> None:
        self._journal.add(Event(self._books.now or self._wish.bar, kind, facts, self.symbol))
