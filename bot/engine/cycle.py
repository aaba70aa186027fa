"""The one cycle, which live trading and replay both tick: account, limits, decisions, orders, learning."""

import time
from collections.abc import Callable, Collection, Iterable, Mapping

from bot.brokers.port import Broker, Quote, Unavailable, Unconfirmed
from bot.config import Config
from bot.engine.account import Bookkeeper
from bot.engine.limits import LossLimits
from bot.engine.pacing import RequestBudget
from bot.engine.reasons import CloseOut
from bot.engine.recorder import Recorder
from bot.engine.symbol_trader import SymbolTrader
from bot.market.news import Calendar

NONE: Mapping[str, CloseOut] = {}


class Cycle:
    def __init__(
        self,
        config: Config,
        broker: Broker,
        symbols: Iterable[str],
        journal: Recorder,
        *,
        afresh: bool = False,
        simulated: bool = False,
        survives: type[Exception] = Unavailable,
        stopwatch: Callable[[], float] = time.monotonic,
    ) -> None:
        """An error of the kind `survives` in one symbol is noted in `troubles`, and the others go on.

        If the broker is `simulated`, a plan that makes no sense is an error. Learning also starts before the orders
        rather than after them, to the same result, so that they are worked out while the device is busy.
        """
        self.config, self.broker, self.journal = config, broker, journal
        self._simulated, self._survives = simulated, survives
        self.books = Bookkeeper(broker, journal, config.live.magic, config.live.settle_seconds, stopwatch)
        self.limits = LossLimits(config, self.books, journal, afresh)
        self.budget = RequestBudget(config.risk.max_requests_per_day, journal.state.requests)
        self.troubles: dict[str, Exception] = {}
        """By symbol, from the last poll."""
        self.traders: dict[str, SymbolTrader] = {}
        self.calendar: Calendar | None = None
        for symbol in symbols:
            self.add_symbol(symbol)

    def add_symbol(self, symbol: str) -> SymbolTrader:
        trader = SymbolTrader(symbol, self.config, self.books, self.limits, self.budget, simulated=self._simulated)
        self.traders[symbol] = trader
        return trader

    def use_calendar(self, calendar: Calendar) -> None:
        if calendar != self.calendar:
            self.calendar = calendar
            for trader in self.traders.values():
                trader.times.use_calendar(calendar)

    def poll(
        self, deciding: Collection[str] = (), close_outs: Mapping[str, CloseOut] = NONE, paused: Collection[str] = ()
    ) -> None:
        """Checks the limits and guards every symbol, and decides in those named that have a new bar."""
        books = self.books
        self.troubles = troubles = {}
        books.charts.clear()
        quotes: list[tuple[SymbolTrader, Quote]] = []
        latest_tick, prices_are_sound = 0, True
        for symbol, trader in self.traders.items():
            try:
                quote = self.broker.quote(symbol)
            except self._survives as trouble:
                troubles[symbol] = trouble
                if isinstance(trouble, Unconfirmed):
                    latest_tick, prices_are_sound = max(latest_tick, trouble.time, books.now), False
            else:
                quotes.append((trader, quote))
                latest_tick = quote.time if quote.time > latest_tick else latest_tick
        books.read(latest_tick)
        self.limits.check(prices_are_sound)
        if books.blind:
            raise Unavailable(books.blind)
        for symbol in troubles:  # a symbol whose price cannot be read may still take a request
            trader = self.traders[symbol]
            quotes.append((trader, Quote(time=books.now, bid=0.0, ask=0.0, bar=trader.wish.bar, open=0.0)))
        halt = self.limits.marks.halt
        for trader, quote in quotes:
            symbol = trader.symbol
            try:
                trader.poll(quote, halt or close_outs.get(symbol), symbol in paused, symbol in deciding)
            except self._survives as trouble:
                troubles.setdefault(symbol, trouble)
        # Learning comes last, so that it delays no order.
        for trader, _ in quotes:
            if trader.decider.lesson is not None:
                try:
                    trader.decider.learn()
                except self._survives as trouble:
                    troubles[trader.symbol] = trouble

    def wake_at(self) -> float:
        """When the clock alone will next give the cycle something to do."""
        now, wake = self.books.now, float(self.limits.marks.day_end)
        for trader in self.traders.values():
            if now < (time := trader.wake_at(now)) < wake:
                wake = time
        return wake

    def idle_until(self) -> int:
        """Up to when polls would only repeat the last decisions, unless a wish, a deal or a limit intervenes."""
        until = self.limits.marks.day_end
        for trader in self.traders.values():
            if not (until := min(until, trader.idle_until())):
                break
        return until

    def at_rest(self) -> bool:
        """Whether no order is waiting for the broker."""
        waiting = self.journal.state.orders.unsettled or any(trader.is_waiting() for trader in self.traders.values())
        return self.books.sure and self.books.sees_orders and not waiting

    def is_clear_of(self, symbols: Collection[str]) -> bool:
        """Whether we hold nothing in these, and no order of ours can still fill."""
        books = self.books
        exposed = {*books.ours, *books.resting, *self.journal.state.orders.unsettled}
        exposed |= {intent.symbol for intent in books.entries_on_the_way()}
        return books.sure and books.sees_orders and exposed.isdisjoint(symbols)
