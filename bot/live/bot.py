"""The live bot, one poll at a time: the owner's orders, the cycle, the models, and the news."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bot.brokers.port import Account, Broker, Unavailable
from bot.config import Config
from bot.engine.cycle import Cycle
from bot.engine.recorder import Record
from bot.engine.records import Event, Fill
from bot.engine.symbol_trader import CLOSE_OUTS, WAITING
from bot.journal.database import Journal
from bot.journal.folder import StateFolder
from bot.live.alerts import CONNECTION, Alerts
from bot.live.logs import log
from bot.live.notifier import Notifier
from bot.live.status import snapshot
from bot.market.market import Market
from bot.models import training
from bot.models.background import Start, in_background
from bot.models.checkpoints import Checkpoints
from bot.models.upkeep import Upkeep
from kernels.errors import UserError
from strategies.baselines import BASELINES

STATUS_SECONDS = 0.5
RETRY_SECONDS = 300
"""Before a model's upkeep is tried again after an error."""
PRUNE_POLLS = 1000


class LiveBot:
    def __init__(
        self,
        config: Config,
        broker: Broker,
        folder: StateFolder,
        journal: Journal,
        notifier: Notifier,
        *,
        start: Start = in_background,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """Until `load_strategies`, it decides nothing, but guards and closes."""
        self.config, self.broker, self.folder, self.journal = config, broker, folder, journal
        self.cycle = Cycle(config, broker, {}, journal, survives=Exception, clock=clock)
        self.announcer = Alerts(notifier, config.notify.trades, clock)
        self.keepers: dict[str, Upkeep] = {}
        self.troubles: dict[str, Exception] = {}
        self.resting: set[str] = set()
        """Symbols that are to decide no further bar."""
        self.worked = False
        """Whether any symbol has been through a poll without trouble."""
        self._start, self._clock = start, clock
        self._fixed: set[str] = set()
        self._synthetic: list[str] = []
        self._failed: dict[str, tuple[float, Exception]] = {}
        self._polls, self._status_due = 0, 0.0
        for symbol in config.market.symbols:
            self._seat(symbol)
        memory = journal.memory
        for key, then, now in (
            ("market.timeframe", memory.timeframe, config.market.timeframe),
            ("live.magic", memory.magic, config.live.magic),
        ):
            if memory.accounts.began and then != now:
                fix = "close its positions with `flatten`, then " * bool(memory.accounts.open)
                raise UserError(f"{folder.path} holds the state for {key} = {then}: {fix}use another live.state_dir.")
        memory.timeframe, memory.magic = config.market.timeframe, config.live.magic

    def load_strategies(self, seed: int) -> None:
        """A model is only looked at here. It enters the state once `connect` has seen whose account this is."""
        for symbol in self.config.market.symbols:
            config, desk = self.config.for_symbol(symbol), self.cycle.desks[symbol]
            if config.model or config.strategy in training.LEARNERS:
                shelf = Checkpoints(config, symbol, self.folder.models)
                self.keepers[symbol] = Upkeep(config, desk, shelf, partial(self._history, symbol), self._start, seed)
                if config.model and training.load(config, symbol, config.model).card.synthetic:
                    self._synthetic.append(symbol)
            else:
                desk.strategy, stance = training.fixed(config.strategy, seed), desk.stance
                stance.follows &= (stance.model, stance.strategy, stance.seed) == (0, config.strategy, seed)
                stance.model, stance.strategy, stance.seed = 0, config.strategy, seed
                self._fixed.add(symbol)

    def connect(self) -> Account:
        """The broker holds on to the account that it first sees, so this is checked once."""
        account, accounts = self.broker.account(), self.journal.memory.accounts
        if accounts.began and (accounts.login, accounts.server) != (account.login, account.server):
            raise UserError(
                f"{self.folder.path} belongs to account {accounts.login} on {accounts.server}, and the terminal is on "
                f"{account.login} on {account.server}: switch back, or use another live.state_dir."
            )
        self._open_models(account.real)
        kind = f"{'REAL' if account.real else 'demo'}, {'hedging' if account.hedging else 'netting'}"
        log(f"Account {account.login} on {account.server} ({kind}), equity {account.equity:,.2f} {account.currency}")
        if (size := self.config.risk.account_size) and not size / 2 < account.equity < 2 * size:
            text = f"The loss limits are shares of risk.account_size = {size:,.0f}, but equity is {account.equity:,.2f}"
            self.announcer.say(text, "WARNING")
        if halt := self.journal.memory.marks.halt:
            log(f"Still {CLOSE_OUTS[halt]}", "WARNING")
        return account

    def poll(self) -> None:
        """Raises nothing that the next poll could get over."""
        journal = self.journal
        troubles: dict[str, Exception] = {}
        try:
            self._trade()
        except Unavailable as trouble:
            troubles = {symbol: error for symbol, error in self.cycle.troubles.items() if isinstance(error, UserError)}
            if troubles.keys() != self.cycle.desks.keys():
                troubles[CONNECTION] = trouble
        except Exception as error:
            troubles["The cycle"] = error
        else:
            self.worked |= bool(self.deciding() - self.cycle.troubles.keys())
            troubles = self._tend() | self.cycle.troubles
            self.announcer.notifier.beat()
        if journal.news or self._clock() >= self._status_due:
            self.note_status()
        if not journal.commit():
            troubles["The journal"] = UserError(f"{journal.failure}; nothing is opened until it can be written")
        elif self._polls % PRUNE_POLLS == 0:
            journal.prune(self.config.live.keep_bars)
        self._polls += 1
        news, journal.news, self.troubles = journal.news, [], troubles
        if self.folder.dry:
            news = [record for record in news if not _is_the_real_bots(record)]
        self.announcer.news(news, journal.status)
        self.announcer.trouble(troubles)

    def note_status(self) -> None:
        self.journal.status = self.journal.status | snapshot(self.cycle, self.announcer.troubles)
        self._status_due = self._clock() + STATUS_SECONDS

    def deciding(self) -> set[str]:
        """A model that the owner has rolled back decides no further bar."""
        fit = {symbol for symbol, k in self.keepers.items() if k.learner and not self.folder.rollback(symbol).exists()}
        return (self._fixed | fit) - self.resting

    def at_rest(self) -> bool:
        """Whether no order is waiting for the broker."""
        waiting = (
            not d.stance.done and d.decision and d.decision.obstacle == WAITING for d in self.cycle.desks.values()
        )
        return self.cycle.statement.sure and not (self.journal.memory.accounts.unsettled or any(waiting))

    def _open_models(self, real: bool) -> None:
        if real and self.keepers and self.config.evd.explore:
            raise UserError("evd.explore trades for the sake of learning, and is refused on a real-money account.")
        for symbol, keeper in self.keepers.items():
            in_charge = keeper.stance.model
            if not (real and symbol in self._synthetic):
                keeper.open()
            if not keeper.learner or keeper.stance.model != in_charge:
                self._drop_rollback(symbol)
            if real and (symbol in self._synthetic or (keeper.learner and keeper.learner.card.synthetic)):
                raise UserError(
                    f"The model for {symbol} was trained on a synthetic market, and is refused on a real-money "
                    "account: name one that was trained on real prices."
                )

        for symbol in self._fixed:
            self._drop_rollback(symbol)

    def _drop_rollback(self, symbol: str) -> None:
        if (order := self.folder.rollback(symbol)).exists():
            self.announcer.say(f"{symbol}: the rollback is dropped, since its model is no longer in charge", "WARNING")
            order.unlink()

    def _trade(self) -> None:
        cycle, folder = self.cycle, self.folder
        flatten, paused = folder.flatten.exists(), folder.paused.exists()
        cycle.close_out = "flatten" if flatten else ""
        if paused != bool(cycle.no_entry):
            self.announcer.say("Paused: no position is opened until `resume`" if paused else "The pause is over")
            cycle.no_entry = "paused" if paused else ""
        for symbol, keeper in self.keepers.items():
            keeper.stance.follows &= not folder.rollback(symbol).exists()
        if folder.resume.exists() and not self._resume():
            return
        cycle.poll(self.deciding())
        if unlisted := cycle.statement.ours.keys() - cycle.desks.keys():
            for symbol in unlisted:
                text = "Not in market.symbols: its position keeps its stop, and is closed only by a limit or `flatten`"
                self.journal.add(Event(cycle.statement.now, "warning", text, symbol))
                self._seat(symbol)
                cycle.desks[symbol].stance.done, cycle.desks[symbol].stance.follows = True, False
            troubles = cycle.troubles
            cycle.poll(())
            cycle.troubles |= troubles
        if flatten and not cycle.statement.ours and self.at_rest():
            self._done(folder.flatten)

    def _resume(self) -> bool:
        """Lifts the halt that the owner knew of, but none that this look at the account brings. False is "wait"."""
        cycle, marks = self.cycle, self.journal.memory.marks

        def halt() -> tuple[str, int]:
            return marks.halt, marks.day_end if marks.halt == "daily" else 0

        known = halt()
        try:
            cycle.poll(())
        finally:
            if outdated := not marks.halt or halt() != known:
                self._done(self.folder.resume)
        if not outdated and cycle.statement.sure:
            cycle.guard.lift(cycle.statement.now, cycle.statement.account.equity)
            self._done(self.folder.resume)
        return outdated or cycle.statement.sure

    def _tend(self) -> dict[str, Exception]:
        for symbol in self.config.market.symbols:
            if symbol in self._failed and self._clock() < self._failed[symbol][0]:
                continue
            self._failed.pop(symbol, None)
            try:
                if keeper := self.keepers.get(symbol):
                    if self.folder.rollback(symbol).exists():
                        keeper.roll_back()
                        self._done(self.folder.rollback(symbol))
                    keeper.tend()
                self.cycle.statement.terms(symbol)  # for `audit` and `report` to find in the journal
            except Exception as error:
                # A learner that trades is watched on every bar, whatever else fails.
                untrained = symbol in self.keepers and not self.keepers[symbol].learner
                pause = RETRY_SECONDS if untrained and not isinstance(error, Unavailable) else 0
                self._failed[symbol] = self._clock() + pause, error
        return {symbol: error for symbol, (_, error) in self._failed.items()}

    def _done(self, order: Path) -> None:
        """Whoever waits for the order's file to go finds the journal up to date."""
        self.note_status()
        self.journal.commit()
        order.unlink(missing_ok=True)

    def _history(self, symbol: str) -> Market:
        bars = self.broker.bars(symbol, self.config.live.history_bars)
        return Market(symbol, bars, self.broker.terms(symbol), "the terminal")

    def _seat(self, symbol: str) -> None:
        self.cycle.seat(symbol, BASELINES["flat"](0))  # never asked: the symbol is not among those deciding


def _is_the_real_bots(record: Record) -> bool:
    """A dry run sees the real bot's deals, and would warn about them."""
    return isinstance(record, Fill) or (isinstance(record, Event) and record.kind == "warning")
