"""The one cycle, which live trading and replay both tick: account, limits, decisions, orders, learning."""

import time
from collections.abc import Callable, Collection, Iterable

from bot.brokers.port import Broker, Quote, Unavailable
from bot.config import Config
from bot.engine.account import Bookkeeper
from bot.engine.limits import LossLimits
from bot.engine.reasons import CloseOut
from bot.engine.recorder import Recorder
from bot.engine.symbol_trader import SymbolTrader


class Cycle:
    def __init__(
        self,
        config: Config,
        broker: Broker,
        symbols: Iterable[str],
        journal: Recorder,
        *,
        afresh: bool = False,
        learns_first: bool = False,
        survives: type[Exception] = Unavailable,
        stopwatch: Callable[[], float] = time.monotonic,
    ) -> None:
        """An error of the kind `survives` in one symbol is noted in `troubles`, and the others go on.

        With `learns_first`, learning starts before the orders rather than after them, to the same result. That suits
        a simulator, whose orders are then worked out while the device is busy.
        """
        self.config, self.broker, self.journal = config, broker, journal
        self._learns_first, self._survives = learns_first, survives
        self.books = Bookkeeper(broker, journal, config.live.magic, config.live.settle_seconds, stopwatch)
        self.limits = LossLimits(config, self.books, journal, afresh)
        self.troubles: dict[str, Exception] = {}
        """By symbol, from the last poll."""
        self.traders: dict[str, SymbolTrader] = {}
        for symbol in symbols:
            self.add_symbol(symbol)

    def add_symbol(self, symbol: str) -> SymbolTrader:
        trader = SymbolTrader(symbol, self.config, self.books, self.limits, self.journal, self._learns_first)
        self.traders[symbol] = trader
        return trader

    def poll(self, deciding: Collection[str] = (), close_out: CloseOut | None = None, paused: bool = False) -> None:
        """Checks the limits and settles orders in every symbol, and decides in those named that have a new bar."""
        books = self.books
        self.troubles = troubles = {}
        quotes: list[tuple[SymbolTrader, Quote]] = []
        latest_tick = 0
        for symbol, trader in self.traders.items():
            try:
                quote = self.broker.quote(symbol)
            except self._survives as trouble:
                troubles[symbol] = trouble
            else:
                quotes.append((trader, quote))
                latest_tick = quote.time if quote.time > latest_tick else latest_tick
        books.read(latest_tick)
        self.limits.check()
        if books.blind:
            raise Unavailable(books.blind)
        close_out = self.limits.marks.halt or close_out
        if close_out:
            # A symbol whose price cannot be read may still take an order.
            for symbol in troubles:
                trader = self.traders[symbol]
                quotes.append((trader, Quote(time=latest_tick, bid=0.0, ask=0.0, bar=trader.wish.bar, open=0.0)))
        for trader, quote in quotes:
            try:
                trader.poll(quote, close_out, paused, trader.symbol in deciding)
            except self._survives as trouble:
                troubles[trader.symbol] = trouble
        # Learning comes last, so that it delays no order.
        for trader, _ in quotes:
            if trader.decider.lesson is not None:
                try:
                    trader.decider.learn()
                except self._survives as trouble:
                    troubles[trader.symbol] = trouble

    def at_rest(self) -> bool:
        """Whether no order is waiting for the broker."""
        waiting = self.journal.state.orders.unsettled or any(trader.is_waiting() for trader in self.traders.values())
        return self.books.sure and not waiting
