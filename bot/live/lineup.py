"""Which strategy is in charge of each symbol of the live bot."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from math import inf

from bot.brokers.port import Unavailable
from bot.config import Config
from bot.engine.cycle import Cycle
from bot.engine.records import Event, EventKind
from bot.journal.folder import StateFolder
from bot.market.bars import TIMEFRAMES
from bot.market.gaps import padded, padding_note
from bot.market.market import Market
from bot.models import training
from bot.models.background import Start
from bot.models.upkeep import Care, Upkeep
from kernels.errors import UserError
from strategies.base import Strategy
from strategies.learner import Learner

RETRY_SECONDS = 300
"""Before a first training is tried again after an error."""

Strategies = Mapping[str, Strategy | None]
"""By symbol. None is a learner for which no model is configured."""


def load_strategies(config: Config, seed: int) -> Strategies:
    """Needs no terminal, so a mistake in a file shows at once."""

    def load(symbol: str) -> Strategy | None:
        own = config.for_symbol(symbol)
        if own.model:
            return training.load(own, symbol, own.model)
        return None if own.strategy in training.LEARNERS else training.fixed(own.strategy, seed, own.parameters)

    return {symbol: load(symbol) for symbol in config.market.symbols}


class Lineup:
    def __init__(
        self, cycle: Cycle, folder: StateFolder, strategies: Strategies, real_money: bool, start_job: Start, seed: int
    ) -> None:
        self._cycle, self._folder, self._config = cycle, folder, cycle.config
        self._symbols = list(strategies)
        self._failures: dict[str, Exception] = {}
        self._retry_at: dict[str, float] = {}
        self._read: list[Market] = []
        self.upkeeps: dict[str, Upkeep] = {}
        checkpoint_bars = cycle.config.live.checkpoint_bars
        care = Care(folder.models, self._histories, start_job, seed, checkup_bars=1, checkpoint_bars=checkpoint_bars)
        for symbol, strategy in strategies.items():
            if strategy is None or isinstance(strategy, Learner):
                self._take_up_model(Upkeep(cycle, symbol, care), strategy, real_money)
            else:
                cycle.traders[symbol].decider.use_strategy(strategy, self._config.for_symbol(symbol).strategy, seed)
                self._drop_rollback(symbol)

    def in_charge(self) -> set[str]:
        """The symbols that have a strategy to ask."""
        return {symbol for symbol in self._symbols if self._cycle.traders[symbol].decider.strategy}

    def is_training(self) -> bool:
        return any(upkeep.job for upkeep in self.upkeeps.values())

    def roll_back(self, done: Callable[..., None]) -> None:
        """Before the cycle, so that a model that the owner has rolled back decides no further bar."""
        for symbol, upkeep in self.upkeeps.items():
            if (order := self._folder.rollback(symbol)).exists():
                self._cycle.traders[symbol].decider.dismiss()
                try:
                    upkeep.roll_back()
                except OSError:
                    continue  # as on a full disk: the order stands, and the cycle must still run
                done(order)

    def tend(self) -> dict[str, Exception]:
        """After the cycle. Returns what is wrong, by symbol."""
        books = self._cycle.books
        for symbol in self._symbols:
            if books.stopwatch() < self._retry_at.get(symbol, -inf):
                continue
            self._failures.pop(symbol, None)
            upkeep = self.upkeeps.get(symbol)
            try:
                if upkeep and (upkeep.learner or not self._folder.rollback(symbol).exists()):
                    upkeep.tend()
                books.terms(symbol)  # for `audit` and `report` to find in the journal
            except Exception as error:
                self._failures[symbol] = error
                # A learner that trades is watched on every bar, whatever else fails.
                if upkeep and not upkeep.learner and not isinstance(error, Unavailable):
                    self._retry_at[symbol] = books.stopwatch() + RETRY_SECONDS
        self._read = []
        return dict(self._failures)

    def _take_up_model(self, upkeep: Upkeep, configured: Learner | None, real_money: bool) -> None:
        symbol, wish = upkeep.symbol, self._cycle.traders[upkeep.symbol].wish
        if real_money:
            if self._config.evd.explore:
                raise UserError("evd.explore trades for the sake of learning, and is refused on a real-money account.")
            _refuse_synthetic(symbol, configured)  # before it enters the state, where a rollback could find it
        was_in_charge = wish.model
        upkeep.take_up(configured)
        if not upkeep.learner or wish.model != was_in_charge:
            self._drop_rollback(symbol)
        if real_money:
            _refuse_synthetic(symbol, upkeep.learner)
        self.upkeeps[symbol] = upkeep

    def _drop_rollback(self, symbol: str) -> None:
        if (order := self._folder.rollback(symbol)).exists():
            text = "the rollback is dropped, since its model is no longer in charge"
            self._cycle.journal.add(Event(0, EventKind.WARNING, {"text": text}, symbol))
            order.unlink()

    def _histories(self) -> list[Market]:
        """Read once for all the trainings that one poll starts. A symbol that is late is left out."""
        if not self._read:
            for symbol in self._symbols:
                with suppress(Unavailable, UserError):
                    self._read.append(self._history(symbol))
        return self._read

    def _history(self, symbol: str) -> Market:
        broker = self._cycle.broker
        bars = broker.bars(symbol, self._config.live.history_bars)
        if (padding := padded(bars["time"], TIMEFRAMES[self._config.market.timeframe])).any():
            note = {"text": padding_note(bars["time"][padding])}
            self._cycle.journal.add(Event(self._cycle.books.now, EventKind.WARNING, note, symbol))
        synthetic = self._config.market.synthetic
        return Market(symbol, bars[~padding], broker.terms(symbol), "the terminal", synthetic=synthetic)


def _refuse_synthetic(symbol: str, learner: Learner | None) -> None:
    if learner and learner.card.synthetic:
        raise UserError(
            f"The model for {symbol} was trained on a synthetic market, and is refused on a real-money "
            "account: name one that was trained on real prices."
        )
