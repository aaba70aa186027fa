"""The one cycle, which live trading and replay both tick: account, limits, decisions, orders, learning."""

import time
from collections.abc import Callable, Collection, Mapping

from bot.brokers.port import Broker, Quote, Unavailable
from bot.config import Config
from bot.engine.account import Bookkeeper
from bot.engine.limits import LossLimits
from bot.engine.recorder import Recorder
from bot.engine.symbol_trader import SymbolTrader
from strategies.base import Strategy


class Cycle:
    def __init__(
        self,
        config: Config,
        broker: Broker,
        strategies: Mapping[str, Strategy],
        journal: Recorder,
        *,
        afresh: bool = False,
        eager: bool = False,
        survives: type[Exception] = Unavailable,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """An error of the kind `survives` in one symbol is noted in `troubles`, and the others go on.

        With `eager`, learning starts before the orders rather than after them, to the same result. That suits a
        simulator, whose orders are then worked out while the device is busy.
        """
        self.config, self.broker, self.journal, self._survives = config, broker, journal, survives
        self.statement = Bookkeeper(broker, journal, config.live.magic, config.live.settle_seconds, clock)
        self.guard = LossLimits(config, journal, afresh)
        self._eager = eager
        self.desks: dict[str, SymbolTrader] = {}
        self.troubles: dict[str, Exception] = {}
        self.close_out = ""
        """A cause from outside, out of `CLOSE_OUTS`, to close all our positions."""
        self.no_entry = ""
        """A reason from outside to open none."""
        for symbol, strategy in strategies.items():
            self.seat(symbol, strategy)

    def seat(self, symbol: str, strategy: Strategy) -> None:
        self.desks[symbol] = SymbolTrader(
            symbol, strategy, self.config, self.statement, self.guard, self.journal, self._eager
        )

    def poll(self, deciding: Collection[str]) -> None:
        """Checks the limits and settles orders in every symbol, and decides in those named that have a new bar."""
        statement = self.statement
        self.troubles = troubles = {}
        quotes: list[tuple[SymbolTrader, Quote]] = []
        now = 0
        for symbol, desk in self.desks.items():
            try:
                quote = self.broker.quote(symbol)
            except self._survives as trouble:
                troubles[symbol] = trouble
            else:
                quotes.append((desk, quote))
                now = quote.time if quote.time > now else now
        statement.now = now or statement.now
        try:
            statement.read()
        except Unavailable:
            statement.interrupt()
            raise
        self.guard.check(statement)
        if statement.blind:
            raise Unavailable(statement.blind)
        close_out = self.guard.marks.halt or self.close_out
        if close_out:
            # A symbol whose bars cannot be read may still take an order.
            quotes += [(d, Quote(now, 0.0, 0.0, d.stance.bar, 0.0)) for s, d in self.desks.items() if s in troubles]
        for desk, quote in quotes:
            try:
                desk.poll(quote, close_out, self.no_entry, desk.symbol in deciding)
            except self._survives as trouble:
                troubles[desk.symbol] = trouble
        # Learning comes last, so that it delays no order, and after the commit, so that a restart can repeat it.
        for desk, _ in quotes:
            if (experience := desk.experience) is not None:
                desk.experience = None
                self.journal.commit()
                try:
                    desk.strategy.learn(experience)
                except self._survives as trouble:
                    troubles[desk.symbol] = trouble
