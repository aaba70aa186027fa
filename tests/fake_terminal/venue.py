"""The market's clock, and what the broker does unasked as prices move and days end."""

from datetime import UTC, datetime
from math import inf

from tests.fake_terminal.codes import DAY, DealType, Reason
from tests.fake_terminal.contract import cents
from tests.fake_terminal.ledger import DUST, Ledger
from tests.fake_terminal.tape import LEGS, Tape


class Venue:
    def __init__(self, markets, settings, start, switches):
        self._switches, self.stop_out_percent = switches, settings.stop_out_percent
        self.tapes = {market.symbol: Tape(market, switches) for market in markets}
        self.currency = markets[0].terms.currency
        times = sorted({time for market in markets for time in market.bars["time"].tolist()})
        self.times = [time for time in times if start is None or time >= start]
        """Every time at which a bar will open."""
        self.time = 0
        self.ledger = Ledger(switches)
        self.ledger.book(DealType.BALANCE, float(settings.balance), times[0])
        self._upcoming = iter(self.times)
        self._seconds = min(tape.seconds for tape in self.tapes.values())
        self._first_tick, self._span, self._progress = 0, 0, LEGS

    def advance(self):
        """Plays the bar out and opens the next. False at the end of the history, whose last prices can be traded."""
        while self.tick():
            pass
        time, tapes = next(self._upcoming, None), self.tapes.values()
        if time is None:
            for tape in tapes:
                tape.in_session = tape.place >= 0
            return False
        delay = self._switches.session_delay * any(tape.resumes_at(time) for tape in tapes)
        for tape in tapes:
            tape.open(time, delay)
        before, self._first_tick, self._span = self.time, time + delay, self._seconds - 1 - delay
        self._move(0.0)
        if before and before // DAY < time // DAY:
            self._pass_nights(range(before // DAY, time // DAY))
        self.settle()
        return True

    def tick(self, until=inf):
        """On to the bar's next extreme or its close, or only to that time or to the fill of a pending order."""
        if self._progress == LEGS or until <= self.time:
            return False
        goal = min(self._progress // 1 + 1, (until + 0.5 - self._first_tick) / self._span * LEGS)
        while self._progress < goal:
            self._move_to_event(goal)
            if self.settle():
                break
        return True

    def settle(self):
        """Acts on all that the present prices call for. True if a pending order was filled."""
        ledger = self.ledger
        ledger.orders[:] = [order for order in ledger.orders if not self._expired(order)]
        self._close_at_levels()
        reached = self._orders_reached()
        for order in reached:
            ledger.orders.remove(order)
            if ledger.affords(order, held := ledger.netted(order.tape)):
                ledger.fill(order, held, self.time, slips=not order.is_limit)
        self._close_at_levels()  # a gap can pass an order and its stop at once
        while self._short_of_margin():
            ledger.close(min(self._closable(), key=lambda held: held.profit), Reason.STOP_OUT, self.time)
        return bool(reached)

    def _move(self, progress):
        self._progress, self.time = progress, self._first_tick + int(progress / LEGS * self._span)
        for tape in self.tapes.values():
            if tape.trading:
                tape.move(progress, self.time)

    def _move_to_event(self, late):
        """Stops at the first price on the way at which the broker has something to do, found to within a point."""
        early = self._progress
        self._move(late)
        if self._eventful():
            points = max((tape.range_points for tape in self.tapes.values() if tape.trading), default=0)
            while (late - early) * points > 0.9:
                self._move(middle := (early + late) / 2)
                early, late = (early, middle) if self._eventful() else (middle, late)
            self._move(late)

    def _eventful(self):
        at_level = any(held.level_reached() for held in self._closable())
        expiry = any(map(self._expired, self.ledger.orders))
        return at_level or expiry or self._orders_reached() or self._short_of_margin()

    def _closable(self):
        return [held for held in self.ledger.holdings if held.tape.trading]

    def _expired(self, order):
        return 0 < order.expires <= self.time

    def _orders_reached(self):
        return [order for order in self.ledger.orders if order.tape.trading and order.distance() <= DUST]

    def _short_of_margin(self):
        return self._closable() and self.ledger.equity * 100 < self.ledger.margin * self.stop_out_percent

    def _close_at_levels(self):
        for held in self._closable():
            if reason := held.level_reached():
                self.ledger.close(held, reason, self.time)

    def _pass_nights(self, days):
        ledger = self.ledger
        for held in ledger.holdings:
            self._roll_over(held, days)
        ledger.orders[:] = [order for order in ledger.orders if not order.tape.contract.order_gtc_mode]
        months = {datetime.fromtimestamp(day * DAY, UTC).month for day in (days.start, days.stop)}
        if len(months) > 1 or self._switches.commission_deal not in (
            DealType.MONTHLY_COMMISSION,
            DealType.MONTHLY_AGENT,
        ):
            ledger.book_commission(self.time)

    def _roll_over(self, held, days):
        contract = held.tape.contract
        held.swap = cents(held.swap + sum(contract.swap(held.lots, held.price, held.tape.bid, day) for day in days))
        if contract.order_gtc_mode == 1:
            held.stop = held.target = 0.0
        if contract.swap_mode in (7, 8):
            gain = contract.swap_rate(held.lots) * contract.terms.point * sum(map(contract.nights, days))
            self.ledger.reopen(held, Reason.ROLLOVER, self.time, shift=-gain if held.lots > 0 else gain)
        elif self._switches.nightly_reopening:
            self.ledger.reopen(held, self._switches.nightly_reopening, self.time)
