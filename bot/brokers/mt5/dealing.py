"""Sends requests to the terminal, after the checks that spare the broker one that it would refuse."""

from collections import defaultdict
from collections.abc import Callable
from math import copysign

from bot.brokers.mt5 import orders, rows
from bot.brokers.mt5.bridge import Failed
from bot.brokers.mt5.history import TerminalChart
from bot.brokers.mt5.terminal import REAL_FIX, Info, Terminal, barred, is_real
from bot.brokers.port import Cancel, Order, Place, Protect, Receipt, Request, Unavailable
from kernels.errors import UserError

INVALID_STOPS = Receipt("refused", "invalid stops", "now")


class _Refused(Exception):
    """A request that is not sent: why, and when to try again."""


class Dealing:
    def __init__(
        self, terminal: Terminal, chart: Callable[[str], TerminalChart], positions: Callable[[], list[Info]]
    ) -> None:
        self._terminal, self._chart, self._positions = terminal, chart, positions
        self._bad_fillings: dict[tuple[str, int], set[int]] = defaultdict(set)
        """By symbol and action."""

    def send(self, request: Request) -> Receipt:
        with self._terminal.lock:
            try:
                fields = self._fields(request)
                self._clear_to_trade()
            except _Refused as refusal:
                return Receipt("refused", *refusal.args)
            except (Unavailable, UserError) as error:
                return Receipt("refused", str(error), "soon")
            try:
                answer = self._terminal.call_linked("order_send", fields)
            except Failed as failure:
                return orders.receipt(request, failure)
        receipt = orders.receipt(request, answer)
        if answer["retcode"] == orders.BAD_FILLING and "type_filling" in fields:
            refused = self._bad_fillings[fields["symbol"], fields["action"]]
            refused.add(fields["type_filling"])
            return receipt._replace(retry="now" if len(refused) < len(orders.FILLINGS) else "never")
        return receipt

    def _fields(self, request: Request) -> Info:
        chart = self._chart(request.symbol)
        if isinstance(request, Cancel):
            return orders.removal(request, chart.name)
        if isinstance(request, Protect):
            return self._protection(request, chart)
        return self._placing(request, chart) if isinstance(request, Place) else self._trade(request, chart)

    def _trade(self, order: Order, chart: TerminalChart) -> Info:
        name, ticket = chart.name, 0
        if order.closes:
            # Sent unchecked, a close of what is no longer held would open the other side on a netting account.
            held = self._position(order.closes)
            if rows.signed(held) * order.lots > 0 or abs(order.lots) > held["volume"] + 1e-9:
                raise _Refused("close volume too large", "now")
            name, ticket = held["symbol"], held["ticket"]
        info, tick = self._terminal.call("symbol_info", name), chart.tick()
        if order.closes and abs(order.lots) > info["volume_max"]:  # stacked entries can outgrow the largest order
            order = order._replace(lots=copysign(info["volume_max"], order.lots))
        _check_levels(info, order.lots, tick["bid" if order.lots > 0 else "ask"], order.stop, order.target)
        filling = self._filling(name, orders.TRADE, orders.fillings(info))
        return orders.request(order, name, tick, filling, ticket, self._terminal.settings.deviation_points)

    def _protection(self, protect: Protect, chart: TerminalChart) -> Info:
        held = self._position(protect.position)
        shown, info, tick = rows.position(held), self._terminal.call("symbol_info", held["symbol"]), chart.tick()
        stop = 0.0 if protect.stop == shown.stop else protect.stop
        target = 0.0 if protect.target == shown.target else protect.target
        _check_levels(info, shown.lots, tick["bid" if shown.lots > 0 else "ask"], stop, target)
        return orders.protection(protect, held)

    def _placing(self, place: Place, chart: TerminalChart) -> Info:
        info, tick = self._terminal.call("symbol_info", chart.name), chart.tick()
        market = tick["ask" if place.lots > 0 else "bid"]
        if not _is_far_enough(info, abs(place.price - market)):
            raise _Refused("invalid price", "now")
        _check_levels(info, place.lots, place.price, place.stop, place.target)
        filling = self._filling(chart.name, orders.PLACE, [orders.RETURN, *orders.fillings(info)])
        return orders.placing(place, info, market, filling)

    def _position(self, identifier: int) -> Info:
        held = next((row for row in self._positions() if row["identifier"] == identifier), None)
        if held is None:
            raise _Refused("position already closed", "now")
        return held

    def _filling(self, name: str, action: int, likeliest: list[int]) -> int:
        """Brokers have been known to state their policies wrongly, so the others are tried too."""
        refused = self._bad_fillings[name, action]
        if len(refused) == len(orders.FILLINGS):
            refused.clear()
        return next(policy for policy in (*likeliest, 0, 1, 2) if policy not in refused)

    def _clear_to_trade(self) -> None:
        """The last thing before each request, since the user can switch accounts at any moment."""
        terminal, account = self._terminal.check()
        if is_real(account) and not self._terminal.settings.allow_real:
            raise _Refused(f"the account trades real money: {REAL_FIX}", "never")
        if cause := barred(terminal, account):
            raise _Refused(cause, "soon")


def _check_levels(info: Info, lots: float, price: float, stop: float, target: float) -> None:
    side = copysign(1, lots)
    for level, distance in (stop, price - stop), (target, target - price):
        if level and not _is_far_enough(info, side * distance):
            raise _Refused(INVALID_STOPS.reason, INVALID_STOPS.retry)


def _is_far_enough(info: Info, distance: float) -> bool:
    return distance / info["point"] > max(info["trade_stops_level"], 1) - 1e-6
