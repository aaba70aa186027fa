"""What a broker does unasked as prices move: stops, targets, resting orders, expiry and stop-outs."""

from math import inf

from bot.brokers.simulator import routes
from bot.brokers.simulator.feed import CLOSE, Feed
from bot.brokers.simulator.ledger import Ledger
from bot.brokers.simulator.tape import Tape
from bot.brokers.simulator.trades import Waiting
from bot.market import money


class Matching:
    def __init__(self, tape: Tape, ledger: Ledger, stop_out_percent: float) -> None:
        self._tape, self._ledger, self._stop_out = tape, ledger, stop_out_percent
        self._goal = inf
        self.doubtful: set[int] = set()
        """The positions against which a candle was counted that could have gone either way."""

    def play(self, floor: float, ceiling: float, until: float, goal: float) -> bool:
        tape = self._tape
        if tape.edge >= tape.closes:
            return False
        self._goal = goal if goal < inf and self._ledger.equity() < goal else inf
        if self._goal <= ceiling:
            ceiling = self._goal - 0.005
        if until <= tape.time:
            until = inf
        if until >= tape.closes and self._uneventful(floor, ceiling):
            self._close()
            return False
        if not tape.unfolded:
            tape.unfold()
        if self._ledger.equity() <= floor:
            floor = -inf
        while tape.edge < tape.closes:
            if not tape.running and self._approach(floor, ceiling, until):
                return True
            if self._run(floor, ceiling) or (tape.time >= until and not tape.nearer_a_close(until)):
                return True
        return False

    def _close(self) -> None:
        self._tape.close()
        if self._ledger.orders:
            self.expire(self._tape.time)

    def _approach(self, floor: float, ceiling: float, until: float) -> bool:
        """Skips to the next slice in which something may happen, and starts it. True is a pause on the way."""
        tape = self._tape
        while True:
            if tape.time < tape.edge:
                tape.seek(tape.edge)
                if self.at_a_gap() or not floor < self._ledger.equity() <= ceiling:
                    return True
            end = tape.slice_end()
            if until < end and not tape.nearer_a_close(until):
                tape.wait(int(until))
                self.expire(tape.time)
                for feed in tape.trading:
                    feed.convert(tape.time)
                return True
            calm = self._calm_until(floor, ceiling, until)
            if calm == tape.closes:
                self._close()
                return False
            if calm > tape.edge:
                tape.edge = calm
                continue
            tape.set_off(end, until)
            if tape.running:
                for feed in tape.running:
                    self.expire(sum(feed.span) / 2, feed)
                return False
            tape.edge = end

    def _calm_until(self, floor: float, ceiling: float, until: float) -> int:
        """A time up to which nothing can happen, found by halving."""
        tape = self._tape
        candles = max(int(min(until, tape.closes) - tape.edge) // tape.grain, 0)
        while candles and not self._uneventful(floor, ceiling, tape.edge + candles * tape.grain):
            candles //= 2
        return tape.edge + candles * tape.grain

    def _uneventful(self, floor: float, ceiling: float, before: int = 0) -> bool:
        """Whether no level or bound is in reach, even if every position meets its worst, or its best, at once.

        It looks to the bar's close, or only at the prices `before` a time.
        """
        ledger = self._ledger
        for order in ledger.orders:
            if (feed := order.feed).trading:
                low, high, low_ask, high_ask = feed.reach_before(before) if before else feed.reach
                if order.reached(low, low_ask) or order.reached(high, high_ask):
                    return False
        worst = best = ledger.balance
        if not ledger.holdings:
            return best <= ceiling
        for held in ledger.holdings:
            feed, lots = held.feed, held.lots
            if feed.trading:
                low, high, low_ask, high_ask = feed.reach_before(before) if before else feed.reach
                bad, good = (low, high) if lots > 0.0 else (high_ask, low_ask)
                if held.stopped(bad, bad) or (held.target and held.on_target(good, good)):
                    return False
            else:
                bad = good = feed.bid if lots > 0.0 else feed.bid + feed.spread
            worst += money.profit(feed.terms, lots, held.price, bad) + held.swap
            if ceiling < inf:
                best += money.profit(feed.terms, lots, held.price, good) + held.swap
        return worst > floor + 0.005 and best <= ceiling and worst * 100 > ledger.margin * self._stop_out

    def _run(self, floor: float, ceiling: float) -> bool:
        """Plays the running candles along their routes. True is a pause."""
        tape = self._tape
        if self._ledger.orders or any(held.target for held in self._ledger.holdings):
            self._choose_routes()
        while tape.running:
            early, late = tape.progress, min(feed.turns_at for feed in tape.running)
            tape.move(late)
            if triggered := self._at_a_level() or self._at_a_bound(floor):
                self._find_trigger(early, late, floor)
            tape.stay()
            entered = triggered and self._settle(gap=False)
            equity = self._ledger.equity()
            if entered or not floor < equity < self._goal or (equity > ceiling and tape.progress == late):
                return True
        return False

    def _choose_routes(self) -> None:
        ledger = self._ledger
        for feed in self._tape.running:
            if len(feed.route) == 3:
                holdings = [held for held in ledger.holdings if held.feed is feed]
                orders = [order for order in ledger.orders if order.feed is feed]
                for trade in routes.in_doubt(feed, holdings, orders):
                    if isinstance(trade, Waiting):
                        trade.doubtful = True
                    else:
                        self.doubtful.add(trade.id)
                if (route := routes.worse_route(feed, holdings, orders)) is not feed.route:
                    feed.steer(self._tape.progress, route)

    def _at_a_level(self) -> bool:
        ledger = self._ledger
        for held in ledger.holdings:
            if (feed := held.feed).trading:
                bid, ask = feed.bid, feed.bid + feed.spread
                if held.stopped(bid, ask) or (held.target and held.on_target(bid, ask)):
                    return True
        return any(map(_due, ledger.orders))

    def _at_a_bound(self, floor: float) -> bool:
        equity = self._ledger.equity()
        return not floor < equity < self._goal or equity * 100 < self._ledger.margin * self._stop_out

    def _find_trigger(self, early: float, late: float, floor: float) -> None:
        """Moves to the first price on this leg at which something happens, by bisection down to one point."""
        tape, ledger = self._tape, self._ledger
        pace = max(feed.pace for feed in tape.running)
        if any(trade.feed in tape.running for trade in (*ledger.holdings, *ledger.orders)):
            # With one symbol on the move, equity passes no bound on the way that it is not past at the leg's end.
            bounded = len(tape.running) > 1 or self._at_a_bound(floor)
            while (late - early) * pace > 0.9:
                tape.move(middle := (early + late) / 2)
                triggered = self._at_a_level() or (bounded and self._at_a_bound(floor))
                early, late = (early, middle) if triggered else (middle, late)
        tape.move(late)

    def at_a_gap(self) -> bool:
        """Settles what the price has jumped over. True if a resting order was among it."""
        self.expire(self._tape.time)
        return (self._at_a_level() or self._at_a_bound(-inf)) and self._settle(gap=True)

    def expire(self, time: float, feed: Feed | None = None) -> None:
        if orders := self._ledger.orders:
            orders[:] = [order for order in orders if not (0 < order.expires <= time and feed in (None, order.feed))]

    def _settle(self, *, gap: bool) -> bool:
        """Exits come first, since they free margin. True if a resting order was reached."""
        self._exit(gap=gap)
        reached = [order for order in self._ledger.orders if _due(order)]
        for order in reached:
            self._enter(order, gap=gap)
        if reached:
            self._exit(gap=True)
        return bool(reached)

    def _exit(self, *, gap: bool) -> None:
        """Closes what has reached its stop or target, then the biggest losers while the margin level is too low."""
        ledger, time = self._ledger, self._tape.time
        for held in [held for held in ledger.holdings if held.feed.trading]:
            feed = held.feed
            if held.stopped(feed.bid, feed.bid + feed.spread):
                feed.convert(time)
                ledger.fill(feed, held, -held.lots, held.magic, time, "stop")
            elif held.on_target(feed.bid, feed.bid + feed.spread):
                feed.convert(time)
                limit = feed.price(-held.lots) if gap else held.target
                ledger.fill(feed, held, -held.lots, held.magic, time, "target", limit=limit)
        while ledger.equity() * 100 < ledger.margin * self._stop_out:
            closable = [held for held in ledger.holdings if held.feed.trading]
            if not closable:
                break
            held = min(closable, key=lambda held: held.profit())
            ledger.fill(held.feed, held, -held.lots, held.magic, time, "stop-out")

    def _enter(self, order: Waiting, *, gap: bool) -> None:
        """An order for which the margin is short is deleted."""
        tape, ledger, feed = self._tape, self._ledger, order.feed
        ledger.orders.remove(order)
        feed.convert(tape.time)
        held = ledger.netted(feed)
        if not ledger.affords(feed, held, order.lots):
            return
        limit = (feed.price(order.lots) if gap else order.price) if order.is_limit else 0.0
        deal = ledger.fill(
            feed,
            held,
            order.lots,
            order.magic,
            tape.time,
            "program" if order.magic else "manual",
            stop=order.stop,
            target=order.target,
            order=order.id,
            limit=limit,
        )
        if feed in tape.running and tape.progress < CLOSE:
            feed.steer(tape.progress, routes.after_entry(order, feed.route))
            if order.doubtful or routes.might_have_done_better(order, feed.route):
                self.doubtful.add(deal.position)


def _due(order: Waiting) -> bool:
    feed = order.feed
    return feed.trading and order.reached(feed.bid, feed.bid + feed.spread)
