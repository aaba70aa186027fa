"""Tries each kind of request on a demo account, and says where the broker differs from what the bot assumes."""

from collections.abc import Callable, Iterator

from bot.brokers.mt5.broker import Mt5Broker
from bot.brokers.mt5.checkup import PATIENCE, Diagnosis, diagnosis
from bot.brokers.port import Cancel, Order, Place, Position, Protect, Request, RestingOrder, Unavailable, patiently
from bot.market import money
from bot.market.bars import HOUR
from kernels.errors import UserError

NAME = "Test trade"
RESTING = {"buy stop": (1, 1), "buy limit": (1, -1), "sell stop": (-1, -1), "sell limit": (-1, 1)}
"""Each one's side, and the side of the market that it lies on."""


class Declined(Exception):
    """The broker's reason."""


def trial_trades(broker: Mt5Broker, symbol: str, magic: int) -> Iterator[Diagnosis]:
    """With the minimum lot. Whatever happens, it ends by closing and cancelling what it has left."""
    try:
        account = broker.account()
        if account.real:
            yield Diagnosis(NAME, "failed", "not made with real money", "log in to a demo account")
            return
        in_use = {held.symbol for held in broker.positions()} | {order.symbol for order in broker.resting()}
        if symbol in in_use and not account.hedging:
            yield Diagnosis(
                NAME, "failed", f"it would change the open position in {symbol}", "wait until there is none"
            )
            return
        trial = TrialRun(broker, symbol, magic)
        try:
            yield from trial.round_trip()
            yield from map(trial.resting_order, RESTING)
        except Declined as refusal:
            yield Diagnosis(NAME, "failed", f"refused: {refusal}", "put that right, or wait for the market to open")
        finally:
            trial.clean_up()
    except (Declined, Unavailable, UserError) as error:
        yield Diagnosis(NAME, "failed", str(error), f"close any position or order with magic number {magic} by hand")


class TrialRun:
    def __init__(self, broker: Mt5Broker, symbol: str, magic: int) -> None:
        self._broker, self._symbol, self._magic, self._terms = broker, symbol, magic, broker.terms(symbol)
        self._before = {held.id for held in broker.positions()}, {order.id for order in broker.resting()}
        terms, self._quote = self._terms, broker.quote(symbol)
        self._distance = max(self._quote.bid / 100, 3 * max(terms.stops_level, terms.freeze_level) * terms.point)

    def round_trip(self) -> Iterator[Diagnosis]:
        symbol, bid = self._symbol, self._quote.bid
        stop, target = self._away(bid, -1), self._away(bid, 1)
        self._send(Order(symbol, self._terms.volume_min, self._magic, stop=stop, target=target))
        [held] = _await(self._positions, bool, "the test position did not show up")
        kept = (held.stop, held.target) == (stop, target)
        detail = f"bought {held.lots:g} lots of {symbol}" + ("" if kept else ", but its stop or target was dropped")
        yield diagnosis(NAME, kept, detail, "none: the bot sets them again, a moment after each entry", vital=False)
        yield self._move_levels(held, self._away(bid, -0.8), self._away(bid, 1.2))
        self._send(Order(symbol, -held.lots, self._magic, closes=held.id))
        _await(self._positions, lambda left: not left, "the test position is still open")
        yield self._compare_money(held)

    def resting_order(self, kind: str) -> Diagnosis:
        name, (side, lies) = f"Test {kind}", RESTING[kind]
        price, lots = self._away(self._quote.bid, lies), side * self._terms.volume_min
        levels = {"price": price, "stop": self._away(price, -side), "target": self._away(price, side)}
        try:
            self._send(Place(self._symbol, lots, self._magic, **levels, expires=self._quote.time + HOUR))
        except Declined as refusal:
            return Diagnosis(name, "warning", f"refused: {refusal}", "use no plan with an entry price at this broker")
        [order] = _await(self._orders, bool, f"the {kind} did not show up")
        self._send(Cancel(self._symbol, order.id))
        _await(self._orders, lambda left: not left, f"the {kind} was not cancelled")
        if changed := [key for key, level in levels.items() if getattr(order, key) != level]:
            return Diagnosis(name, "warning", f"the broker changed its {changed[0]}", "use no plan with an entry price")
        detail = "placed and cancelled" + ("" if order.expires else ", but it cannot expire")
        return diagnosis(name, order.expires, detail, "run `flatten` before you leave the bot stopped", vital=False)

    def clean_up(self) -> None:
        for order in self._orders():
            self._send(Cancel(self._symbol, order.id))
        for held in self._positions():
            self._send(Order(self._symbol, -held.lots, self._magic, closes=held.id))
        _await(lambda: (*self._orders(), *self._positions()), lambda left: not left, "a test order is left")

    def _move_levels(self, held: Position, stop: float, target: float) -> Diagnosis:
        try:
            self._send(Protect(self._symbol, held.id, stop, target))
            _await(self._positions, lambda now: [(p.stop, p.target) for p in now] == [(stop, target)], "they stayed")
        except (Declined, Unavailable) as trouble:
            detail = f"the stop and the target cannot be moved: {trouble}"
            return Diagnosis("Test levels", "failed", detail, "use a broker that lets a program change a stop")
        return Diagnosis("Test levels", "ok", "moved the stop and the target")

    def _compare_money(self, held: Position) -> Diagnosis:
        deals = _await(
            lambda: [deal for deal in self._broker.deals(held.time) if deal.position == held.id],
            lambda deals: any(deal.kind == "out" for deal in deals),
            "the test trade's deals did not show up",
        )
        booked = sum(deal.profit for deal in deals)
        exits = [deal for deal in deals if deal.kind == "out"]
        expected = sum(money.profit(self._terms, -deal.lots, held.price, deal.price) for deal in exits)
        commission = -sum(deal.commission for deal in deals) / held.lots + 0.0
        detail = f"closed for {booked:+.2f}, where the bot expects {expected:+.2f}; commission {commission:g} a lot"
        agrees = abs(booked - expected) <= 0.011 + abs(booked) / 50
        return diagnosis("Test money", agrees, detail, "do not size by risk.percent in this symbol", vital=False)

    def _send(self, request: Request) -> None:
        for _ in range(3):
            if (receipt := self._broker.send(request)).retry != "now":
                break
        if receipt.outcome == "refused":
            raise Declined(receipt.reason)

    def _away(self, price: float, distances: float) -> float:
        return money.on_tick(self._terms, price + distances * self._distance)

    def _positions(self) -> list[Position]:
        return [
            held for held in self._broker.positions() if held.magic == self._magic and held.id not in self._before[0]
        ]

    def _orders(self) -> list[RestingOrder]:
        return [one for one in self._broker.resting() if one.magic == self._magic and one.id not in self._before[1]]


def _await[Shown](read: Callable[[], Shown], is_expected: Callable[[Shown], bool], otherwise: str) -> Shown:
    def look() -> Shown:
        if not is_expected(shown := read()):
            raise Unavailable(otherwise)
        return shown

    return patiently(look, PATIENCE)
