"""The broker's answers to trade requests."""

from dataclasses import replace

from tests.fake_terminal.codes import BLANK_REQUEST, DAY, Action, Lifetime, OrderType, Reason, Retcode, result
from tests.fake_terminal.ledger import Instruction


class Refusal(Exception):
    """Its retcode."""


def _require(condition, retcode):
    if not condition:
        raise Refusal(retcode)


class Dealer:
    def __init__(self, venue, switches):
        self._venue, self._ledger, self._switches = venue, venue.ledger, switches

    def execute(self, request, reason=Reason.PROGRAM, ticket=0):
        """`ticket` is the order's, if it was given one while it waited."""
        request = BLANK_REQUEST | request | {"reason": reason, "ticket": ticket}
        actions = {
            Action.DEAL: self._deal,
            Action.PROTECT: self._protect,
            Action.PLACE: self._place,
            Action.MODIFY: self._modify,
            Action.REMOVE: self._remove,
            Action.CLOSE_BY: self._close_by,
        }
        try:
            _require(request["action"] in actions, Retcode.INVALID_REQUEST)
            return actions[request["action"]](request)
        except Refusal as refusal:
            return result(*refusal.args)

    def _deal(self, request):
        _require(request["type"] in (OrderType.BUY, OrderType.SELL), Retcode.INVALID_REQUEST)
        order = self._order(request)
        tape, volume = order.tape, request["volume"]
        held = self._position(request["position"], tape) if request["position"] else self._ledger.netted(tape)
        opposed = held is not None and held.lots * order.lots < 0
        _require(tape.contract.takes(volume) or (opposed and volume == abs(held.lots)), Retcode.INVALID_VOLUME)
        if opposed:
            self._require_thawed(held)
        if not (opposed and volume <= abs(held.lots)):
            _require(not request["position"], Retcode.CLOSE_VOLUME_TOO_LARGE)
            self._require_levels(order, tape.exit_price(order.lots))
            _require(self._ledger.affords(order, held), Retcode.NOT_ENOUGH_MONEY)
        deal = self._ledger.fill(order, held, self._venue.time)
        return result(Retcode.DONE, order=order.ticket, deal=deal.id, volume=volume)

    def _protect(self, request):
        """Sets both levels: one that is left out is deleted."""
        tape = self._tape(request)
        held = self._position(request["position"], tape) if request["position"] else self._ledger.netted(tape)
        _require(held, Retcode.INVALID_REQUEST)
        _require((request["sl"], request["tp"]) != (held.stop, held.target), Retcode.NO_CHANGE)
        self._require_thawed(held)
        self._require_levels(replace(held, stop=request["sl"], target=request["tp"]), held.exit_price)
        if not self._switches.ignores_protection:
            held.stop, held.target = request["sl"], request["tp"]
        return result(Retcode.DONE)

    def _place(self, request):
        _require(OrderType.BUY_LIMIT <= request["type"] <= OrderType.SELL_STOP, Retcode.INVALID_REQUEST)
        order = self._order(request)
        _require(order.tape.contract.takes(request["volume"]), Retcode.INVALID_VOLUME)
        _require(len(self._ledger.orders) < self._switches.limit_orders, Retcode.TOO_MANY_ORDERS)
        self._ledger.orders.append(self._priced(order, request))
        return result(Retcode.DONE, order=order.ticket, volume=request["volume"])

    def _modify(self, request):
        order = self._pending(request)
        changed = self._priced(order, request)
        _require(vars(changed) != vars(order), Retcode.NO_CHANGE)
        self._ledger.orders[self._ledger.orders.index(order)] = changed
        return result(Retcode.DONE, order=order.ticket)

    def _remove(self, request):
        self._ledger.orders.remove(self._pending(request))
        return result(Retcode.DONE, order=request["order"])

    def _close_by(self, request):
        held = self._position(request["position"])
        other = self._position(request["position_by"], held.tape)
        _require(held.lots * other.lots < 0, Retcode.INVALID_REQUEST)
        _require(held.tape.trading, Retcode.MARKET_CLOSED)
        deal = self._ledger.close_by(held, other, request["magic"], request["reason"], self._venue.time)
        return result(Retcode.DONE, order=deal.order, deal=deal.id, volume=deal.volume)

    def _tape(self, request):
        tape = self._venue.tapes.get(request["symbol"].removesuffix(self._switches.suffix))
        _require(tape, Retcode.INVALID_REQUEST)
        _require(tape.trading, Retcode.MARKET_CLOSED)
        return tape

    def _position(self, ticket, tape=None):
        held = next((held for held in self._ledger.holdings if held.ticket == ticket), None)
        _require(held and tape in (None, held.tape), Retcode.POSITION_ALREADY_CLOSED)
        return held

    def _pending(self, request):
        order = next((order for order in self._ledger.orders if order.ticket == request["order"]), None)
        _require(order, Retcode.INVALID_REQUEST)
        _require(order.tape.trading, Retcode.MARKET_CLOSED)
        _require(not order.tape.contract.freezes(order.price, order.tape.entry_price(order.lots)), Retcode.FROZEN)
        return order

    def _order(self, request):
        return Instruction(
            ticket=request["ticket"] or next(self._ledger.order_tickets),
            tape=self._tape(request),
            lots=-request["volume"] if request["type"] % 2 else request["volume"],
            magic=request["magic"],
            reason=request["reason"],
            stop=request["sl"],
            target=request["tp"],
            type=request["type"],
            time=self._venue.time,
        )

    def _priced(self, order, request):
        """The pending order at the request's levels and lifetime."""
        order = replace(order, price=request["price"], stop=request["sl"], target=request["tp"])
        _require(order.tape.contract.allows(order.price, order.distance()), Retcode.INVALID_PRICE)
        self._require_levels(order, order.price)
        now, stated, lifetime = self._venue.time, request["expiration"], request["type_time"]
        ends = {
            Lifetime.UNTIL_CANCELLED: 0,
            Lifetime.TODAY: (now // DAY + 1) * DAY,
            Lifetime.UNTIL_TIME: stated,
            Lifetime.UNTIL_DAY: (stated // DAY + 1) * DAY,
        }
        _require(lifetime in ends and order.tape.contract.expiration_mode >> lifetime & 1, Retcode.INVALID_EXPIRATION)
        _require(lifetime == Lifetime.UNTIL_CANCELLED or ends[lifetime] > now, Retcode.INVALID_EXPIRATION)
        return replace(order, type_time=lifetime, expires=ends[lifetime])

    def _require_levels(self, trade, price):
        contract, side = trade.tape.contract, 1 if trade.lots > 0 else -1
        _require(not trade.stop or contract.allows(trade.stop, side * (price - trade.stop)), Retcode.INVALID_STOPS)
        _require(
            not trade.target or contract.allows(trade.target, side * (trade.target - price)), Retcode.INVALID_STOPS
        )

    def _require_thawed(self, held):
        frozen = any(held.tape.contract.freezes(level, held.exit_price) for level in (held.stop, held.target))
        _require(not frozen, Retcode.FROZEN)
