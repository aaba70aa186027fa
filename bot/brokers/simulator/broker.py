"""A broker that plays history back: several symbols on one account.

while symbols := broker.advance():       # new bars open; swap is charged and gaps are settled
    ...                                  # the cycle acts
    while broker.play(floor, ceiling):   # the bars play out, pausing where equity passes a bound
        ...                              # the guard acts
"""

from collections.abc import Sequence
from math import inf

import numpy as np

from bot.brokers.port import Account, Deal, Order, Position, Quote, Receipt, Unavailable
from bot.brokers.simulator.feed import Feed
from bot.brokers.simulator.ledger import Holding, Ledger
from bot.config.broker import Simulator
from bot.market import money
from bot.market.market import Market
from bot.market.terms import Terms
from kernels.errors import UserError
from strategies.base import Bars

CLOSE = 3.0
"""Progress through a bar at its close; 1 and 2 are its extremes."""
MARKET_CLOSED = Receipt("refused", "market closed", "later")
NO_POSITION = Receipt("refused", "position already closed", "now")
TOO_MUCH = Receipt("refused", "close volume too large", "now")
BAD_VOLUME = Receipt("refused", "invalid volume")
BAD_STOP = Receipt("refused", "invalid stops", "now")
NO_MONEY = Receipt("refused", "not enough money")

_new = tuple.__new__  # a third of the cost of calling a NamedTuple


class SimulatedBroker:
    def __init__(
        self, markets: Sequence[Market], settings: Simulator, start: int | None = None, end: int | None = None
    ) -> None:
        """Plays the bars from `start` up to but without `end`; earlier ones are there to be read."""
        currencies = {market.terms.currency for market in markets}
        if len(currencies) > 1:
            raise UserError(f"The symbols' terms are in {' and '.join(sorted(currencies))}: set simulator.currency")
        self.feeds = {market.symbol: Feed(market, start, end) for market in markets}
        self.ledger = Ledger(float(settings.balance))
        self.times = sorted({time for feed in self.feeds.values() for time in feed.times})
        """Every time at which a bar will open."""
        self.time = 0
        self._upcoming = iter(self.times)
        self._opened, self._progress = 0, CLOSE
        self._seconds = min(int(np.diff(market.bars["time"]).min(initial=3600)) for market in markets)
        self._currency, self._hedging, self._stop_out = currencies.pop(), settings.hedging, settings.stop_out_percent

    def advance(self) -> list[str]:
        """Opens the next bars and names their symbols. At the end it names none, and the last close can be traded."""
        while self._progress < CLOSE:
            self.play()
        time = next(self._upcoming, None)
        if time is None:
            for feed in self.feeds.values():
                feed.trading = feed.place >= 0
            return []
        symbols = []
        for symbol, feed in self.feeds.items():
            if feed.open(time):
                symbols.append(symbol)
        before, self.time, self._opened, self._progress = self.time, time, time, 0.0
        if holdings := self.ledger.holdings:
            if before // money.DAY != time // money.DAY:
                for held in holdings:
                    held.swap = money.cents(
                        held.swap + money.swap(held.feed.terms, held.lots, held.feed.bid, before, time)
                    )
            if self._triggered(-inf):
                self._settle()
        return symbols

    def play(self, floor: float = -inf, ceiling: float = inf) -> bool:
        """Plays on to the close, or pauses and returns True.

        It pauses at the first price that takes equity down to the floor, and at each extreme and close
        where equity is above the ceiling: that is where a trader who watched every tick would act.
        """
        if self._uneventful(floor, ceiling):
            self._progress, self.time = CLOSE, self._opened + self._seconds - 1
            for feed in self.feeds.values():
                if feed.trading:
                    feed.bid, feed.time = feed.row[3], self.time
            return False
        if self.ledger.equity() <= floor:
            floor = -inf
        while self._progress < CLOSE:
            early, late = self._progress, self._progress // 1 + 1
            self._move(late)
            if self._triggered(floor):
                self._find_trigger(early, late, floor)
                self._settle()
            equity = self.ledger.equity()
            if equity <= floor or (equity > ceiling and self._progress == late):
                return True
        return False

    def _uneventful(self, floor: float, ceiling: float) -> bool:
        """Whether no stop or bound is in reach even if every position meets its worst, or its best, at once."""
        ledger = self.ledger
        worst = best = ledger.balance
        if not ledger.holdings:
            return best <= ceiling
        for held in ledger.holdings:
            feed = held.feed
            bad, good = feed.row[1:3] if feed.trading else (feed.bid, feed.bid)
            if (bad > good) == (held.lots > 0.0):
                bad, good = good, bad
            if held.stopped(bad):
                return False
            worst += held.profit(bad) + held.swap
            if ceiling < inf:
                best += held.profit(good) + held.swap
        return worst > floor + 0.005 and best <= ceiling and worst * 100 > ledger.margin * self._stop_out

    def _move(self, progress: float) -> None:
        self._progress, self.time = progress, self._opened + int(progress / CLOSE * (self._seconds - 1))
        for feed in self.feeds.values():
            if feed.trading:
                feed.move(progress)
                feed.time = self.time

    def _triggered(self, floor: float) -> bool:
        for held in self.ledger.holdings:
            if held.feed.trading and held.stopped(held.feed.bid):
                return True
        equity = self.ledger.equity()
        return equity <= floor or equity * 100 < self.ledger.margin * self._stop_out

    def _find_trigger(self, early: float, late: float, floor: float) -> None:
        """Moves to the first price on this leg at which something happens, by bisection down to one point."""
        feeds = [feed for feed in self.feeds.values() if feed.trading]
        points = max(abs(feed.row[1] - feed.row[2]) / feed.terms.point for feed in feeds)
        if any(held.feed.trading for held in self.ledger.holdings):
            while (late - early) * points > 0.9:
                self._move(middle := (early + late) / 2)
                early, late = (early, middle) if self._triggered(floor) else (middle, late)
        self._move(late)

    def _settle(self) -> None:
        """Closes what has reached its stop, then the biggest losers while the margin level is too low."""
        ledger = self.ledger
        for held in [held for held in ledger.holdings if held.feed.trading and held.stopped(held.feed.bid)]:
            ledger.fill(held.feed, held, -held.lots, 0.0, held.magic, self.time, "stop")
        while ledger.equity() * 100 < ledger.margin * self._stop_out:
            closable = [held for held in ledger.holdings if held.feed.trading]
            if not closable:
                break
            held = min(closable, key=lambda held: held.profit(held.feed.bid))
            ledger.fill(held.feed, held, -held.lots, 0.0, held.magic, self.time, "stop-out")

    def account(self) -> Account:
        books = self.ledger
        figures = 0, "simulator", self._currency, False, self._hedging, books.balance, books.equity(), books.margin, 0.0
        return _new(Account, figures)

    def terms(self, symbol: str) -> Terms:
        return self.feeds[symbol].terms

    def quote(self, symbol: str) -> Quote:
        feed = self.feeds[symbol]
        if feed.place < 0:
            raise Unavailable(f"{symbol} has no price yet")
        return _new(Quote, (feed.time, feed.bid, feed.bid + feed.spread, feed.times[feed.place], feed.row[0]))

    def bars(self, symbol: str, count: int) -> Bars:
        feed = self.feeds[symbol]
        if feed.place < 0:
            raise Unavailable(f"{symbol} has no price yet")
        end = feed.first + feed.place
        return feed.bars[end - count if end > count else 0 : end]

    def positions(self) -> list[Position]:
        positions = []
        for held in self.ledger.holdings:
            symbol, profit = held.feed.terms.symbol, held.profit(held.feed.bid)
            figures = held.id, symbol, held.magic, held.lots, held.price, held.time, held.stop, profit, held.swap
            positions.append(_new(Position, (*figures, 0.0)))
        return positions

    def deals(self, since: int) -> list[Deal]:
        deals = self.ledger.deals
        first = len(deals)
        while first and deals[first - 1].time >= since:
            first -= 1
        return deals[first:]

    def in_flight(self, symbol: str, magic: int) -> bool:
        return False

    def send(self, order: Order) -> Receipt:
        feed, held = self.feeds[order.symbol], None
        for holding in self.ledger.holdings:
            if holding.feed is feed and (holding.id == order.closes or not (order.closes or self._hedging)):
                held = holding
        if refusal := self._refusal(order, feed, held):
            return refusal
        cause = "program" if order.magic else "manual"
        deal = self.ledger.fill(feed, held, order.lots, order.stop, order.magic, self.time, cause)
        return _new(Receipt, ("done", "", "never", order.lots, deal.order))

    def _refusal(self, order: Order, feed: Feed, held: Holding | None) -> Receipt | None:
        terms, lots = feed.terms, order.lots
        if not feed.trading:
            return MARKET_CLOSED
        if order.closes and held is None:
            return NO_POSITION
        if held and lots == -held.lots:
            return None
        if not lots or abs(money.round_lots(terms, lots) - lots) > 1e-9:
            return BAD_VOLUME
        reduces = held is not None and held.lots * lots < 0 and abs(lots) < abs(held.lots)
        if reduces or order.closes:
            return None if reduces else TOO_MUCH
        ask = feed.bid + feed.spread
        room = (feed.bid - order.stop if lots > 0 else order.stop - ask) / terms.point
        if order.stop and not (order.stop > 0 and room > max(terms.stops_level, 1) - 1e-6):
            return BAD_STOP
        # A reversal frees the old position's margin, and needs it only for what is left over.
        freed, lots = (held.margin, lots + held.lots) if held and held.lots * lots < 0 else (0.0, lots)
        needed = money.margin(terms, lots, ask if lots > 0 else feed.bid) - money.commission(terms, lots)
        return NO_MONEY if needed > self.ledger.equity() - self.ledger.margin + freed else None
