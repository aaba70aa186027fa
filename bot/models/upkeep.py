"""Looks after one symbol's learner: first training, checkpoints, recovery, retraining and rollback."""

import hashlib
from collections.abc import Callable
from concurrent.futures import Future

from bot.config import Config
from bot.engine.records import Event
from bot.engine.state import ModelTerm, predecessor
from bot.engine.symbol_trader import SymbolTrader
from bot.market.market import Market
from bot.market.money import DAY
from bot.models import training
from bot.models.background import Start
from bot.models.checkpoints import Checkpoints, teach
from bot.models.retraining import contest, first_model
from kernels.errors import UserError
from strategies.learner import Learner

FEWEST_BARS = 10
"""That the current model must have decided before it is challenged."""


class Upkeep:
    def __init__(
        self,
        config: Config,
        desk: SymbolTrader,
        shelf: Checkpoints,
        history: Callable[[], Market],
        start: Start,
        seed: int = 0,
    ) -> None:
        """`history` gives the closed bars to train on."""
        self.config, self.desk, self.shelf = config.for_symbol(desk.symbol), desk, shelf
        self.journal, self.stance, self._history, self._start, self._seed = (
            desk.journal,
            desk.stance,
            history,
            start,
            seed,
        )
        self.reigns = self.journal.memory.reigns.setdefault(desk.symbol, [])
        self.learner: Learner | None = None
        self.job: Future | None = None
        self.checkup_bars, self.checkpoint_bars = 1, config.live.checkpoint_bars
        self._bar, self._unsaved = self.stance.bar, 0

    def open(self) -> None:
        """Goes on with the model in charge, unless the configuration now asks for another."""
        model, reign = self.config.model, self.reigns[-1] if self.reigns else None
        if model is None:
            if not (reign and reign.strategy == self.config.strategy and self._restore(reign)):
                self.stance.follows = False
            return
        source = hashlib.sha256(model.read_bytes()).hexdigest()
        if not (reign and reign.source == source and self._restore(reign)):
            self.install(training.load(self.config, self.desk.symbol, model), f"loaded from {model}", source)

    def tend(self) -> None:
        """Between polls, when the orders are out."""
        if self.job and self.job.done():
            self._collect(self.job)
        if self.learner is None:
            if self.job is None:
                market = self._history()
                self._note("training", f"Training {self.config.strategy} on the terminal's {len(market.bars):,} bars")
                self._launch(first_model, self.config.strategy, market)
        elif self.stance.bar != self._bar:
            self._bar = self.stance.bar
            if self.learner.learns:
                self._checkpoint(self.learner)
            if self.config.retrain.every_days and self.job is None:
                self._retrain_if_due(self.learner)

    def install(self, learner: Learner, why: str, source: str = "", heir_of: ModelTerm | None = None) -> None:
        """Puts a model in charge from the next bar on. `heir_of` is the earlier reign that it takes up again."""
        last = self.reigns[-1] if self.reigns else None
        number, since = last.number + 1 if last else 1, self.stance.bar
        trained, before = (heir_of.trained, heir_of.before) if heir_of else (learner.card.last_bar, number - 1)
        self.shelf.clear(number)
        self.shelf.put(learner, number, since)
        self.reigns.append(ModelTerm(number, since, learner.card.strategy, source, trained, before))
        del self.reigns[: -self.config.retrain.keep_models]
        self.journal.memory.retrained.pop(self.desk.symbol, None)
        self._seat(learner, number, follows=False)
        self._note("model", f"Model {number} takes over: {why}")
        self._tidy()

    def roll_back(self) -> None:
        earlier = predecessor(self.reigns)
        found = earlier and self.shelf.latest(earlier.number, [])
        if earlier and found:
            self.install(found[0], f"a rollback to model {earlier.number}", self.reigns[-1].source, earlier)
        else:
            self._note("warning", "There is no earlier model to roll back to")

    def _restore(self, reign: ModelTerm) -> bool:
        """The last checkpoint and the journalled experiences after it give the same learner, bit for bit."""
        damaged: list[str] = []
        found = self.shelf.latest(reign.number, damaged)
        if damaged or not found:
            what = f"Checkpoint {', '.join(damaged)} is damaged" if damaged else f"Model {reign.number} is missing"
            self._note("warning", f"{what}: going on with the last good model")
        if found:
            learner, time = found
            experiences = self.journal.experiences(self.desk.symbol, reign.number, time)
            teach(learner, experiences)
            self._seat(learner, reign.number, follows=self.stance.model == reign.number)
            self._unsaved = len(experiences)
            if not learner.healthy():
                self._recover()
            return True
        for earlier in reversed(self.reigns[:-1]):
            if earlier.strategy == reign.strategy and (found := self.shelf.latest(earlier.number, [])):
                self.install(found[0], f"model {earlier.number} was the last good one", reign.source, earlier)
                return True
        return False

    def _seat(self, learner: Learner, number: int, follows: bool) -> None:
        self.learner = self.desk.strategy = learner
        self.stance.model, self._unsaved = number, 0
        self.stance.follows &= follows

    def _checkpoint(self, learner: Learner) -> None:
        self._unsaved += 1
        if self._unsaved % self.checkup_bars:
            return
        if not learner.healthy():
            self._recover()
        # A checkpoint must never be ahead of the journal.
        elif self._unsaved >= self.checkpoint_bars and self.journal.commit():
            self._unsaved = 0
            self.shelf.put(learner, self.stance.model, self.stance.bar)
            self._tidy()

    def _recover(self) -> None:
        """What was learnt since the last checkpoint is dropped: learning it again would end the same way."""
        found = self.shelf.latest(self.stance.model, [])
        if found is None:
            self.learner = None
            self._note("warning", "Online learning diverged and no checkpoint is sound: training a new model")
            return
        self._seat(found[0], self.stance.model, follows=False)
        self._note("warning", "Online learning diverged: going on with the last good model")
        if self.journal.commit():
            self.shelf.put(found[0], self.stance.model, self.stance.bar)
            self._tidy()

    def _retrain_if_due(self, learner: Learner) -> None:
        settings, symbol, now = self.config.retrain, self.desk.symbol, self.stance.bar
        waited = now - self.journal.memory.retrained.setdefault(symbol, now)
        if waited < settings.every_days * DAY or not self.journal.commit():
            return
        decisions = self.journal.decisions(symbol, settings.holdback_bars + 1)[:-1]  # the last bar is still open
        wanted = {decision.time: decision.wanted for decision in decisions if decision.model == self.stance.model}
        if len(wanted) >= FEWEST_BARS:
            self._launch(contest, learner.card.strategy, self._history(), wanted)

    def _launch(self, work: Callable, strategy: str, market: Market, *more: object) -> None:
        """The simulated account is like the real one, and starts with its limits out of the way."""
        account, config = self.desk.statement.account, self.config
        simulator = config.simulator.model_copy(update={"balance": account.equity, "hedging": account.hedging})
        risk = config.risk.model_copy(update={"account_size": None})
        config = config.model_copy(update={"strategy": strategy, "model": None, "simulator": simulator, "risk": risk})
        self.shelf.folder.mkdir(parents=True, exist_ok=True)
        self._against = self.stance.model
        self.job = self._start(work, config, market, self._seed, self.shelf.candidate, *more)
        if self.job.done():
            self._collect(self.job)

    def _collect(self, job: Future) -> None:
        self.job = None
        if self.learner:
            self.journal.memory.retrained[self.desk.symbol] = self.stance.bar
        try:
            accepted, why = job.result()
        except UserError as error:
            if self.learner is None:
                raise
            accepted, why = False, f"retraining failed: {error}"
        if accepted and self._against == self.stance.model:
            source = self.reigns[-1].source if self.learner else ""
            self.install(training.load(self.config, self.desk.symbol, self.shelf.candidate), why, source)
        else:
            self._note("retraining", f"Model {self.stance.model} stays: {why}")
        self.shelf.candidate.unlink(missing_ok=True)

    def _tidy(self) -> None:
        if self.journal.commit():
            self.shelf.tidy(self.reigns)

    def _note(self, kind: str, text: str) -> None:
        self.journal.add(Event(self.desk.statement.now or self.stance.bar, kind, text, self.desk.symbol))
