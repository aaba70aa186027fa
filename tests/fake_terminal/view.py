"""The broker's truth in the port's words, for a test to check against and to trade through. No fault reaches it."""

from itertools import takewhile

from bot.brokers.port import Account, Deal, Position, Quote, Receipt, RestingOrder, Unavailable
from tests.fake_terminal.codes import Action, DealType, Lifetime, MarginMode, OrderType, Reason, Retcode

FUNDS = DealType.BALANCE, DealType.CREDIT, DealType.BONUS
KINDS = "in", "out", "reverse", "out"
CAUSES = {
    Reason.HAND: "manual",
    Reason.PROGRAM: "program",
    Reason.STOP: "stop",
    Reason.TARGET: "target",
    Reason.STOP_OUT: "stop-out",
}
REFUSALS = {code: name.lower().replace("_", " ") for name, code in vars(Retcode).items() if name.isupper()}


class View:
    def __init__(self, venue, dealer, switches):
        self._venue, self._dealer, self._switches = venue, dealer, switches
        self.ledger, self.times = venue.ledger, venue.times

    @property
    def time(self):
        return self._venue.time

    def account(self):
        return Account(
            login=self._switches.login,
            server=self._switches.server,
            currency=self._venue.currency,
            real=self._switches.trade_mode not in (0, 1),
            hedging=self._switches.margin_mode == MarginMode.HEDGING,
            balance=self.ledger.stated_balance,
            equity=self.ledger.equity,
            margin=self.ledger.margin,
            credit=self.ledger.credit,
        )

    def terms(self, symbol):
        return self._venue.tapes[symbol].contract.terms

    def quote(self, symbol):
        tape = self._priced(symbol)
        opening = float(tape.rates["open"][tape.place])
        return Quote(time=tape.time, bid=tape.bid, ask=tape.ask, bar=tape.bar, open=opening)

    def bars(self, symbol, count):
        tape = self._priced(symbol)
        return tape.bars[max(tape.place - count, 0) : tape.place]

    def positions(self):
        return [_position(held) for held in self.ledger.holdings]

    def resting(self):
        return [_resting(order) for order in self.ledger.orders]

    def deals(self, since):
        return [_deal(deal) for deal in self.bookings(since)]

    def bookings(self, since):
        """The deals as the terminal has them, with their types, reasons and fees."""
        return list(takewhile(lambda deal: deal.time >= since, reversed(self.ledger.deals)))[::-1]

    def send(self, request):
        """As another program would, or with magic 0 as the owner would by hand."""
        translate = {"Order": self._order, "Protect": self._protect, "Place": self._place, "Cancel": self._cancel}
        fields = translate[type(request).__name__](request) | {"symbol": request.symbol + self._switches.suffix}
        answer = self._dealer.execute(fields, Reason.PROGRAM if fields.get("magic") else Reason.HAND)
        if answer["retcode"] not in (Retcode.DONE, Retcode.NO_CHANGE):
            return Receipt("refused", reason=REFUSALS[answer["retcode"]])
        return Receipt("done", lots=request.lots if answer["deal"] else 0.0, order=answer["order"])

    def ticket(self, position):
        """The present ticket of the position with that identifier; one that no position has, if it is closed."""
        return next((held.ticket for held in self.ledger.holdings if held.identifier == position), -1)

    def _priced(self, symbol):
        tape = self._venue.tapes[symbol]
        if tape.place < 0:
            raise Unavailable(f"{symbol} has no price yet")
        return tape

    def _order(self, order):
        position = order.closes and self.ticket(order.closes)
        return _entry(order) | {"action": Action.DEAL, "type": int(order.lots < 0), "position": position}

    def _protect(self, change):
        position = self.ticket(change.position)
        return {"action": Action.PROTECT, "position": position, "sl": change.stop, "tp": change.target}

    def _place(self, order):
        beyond = (order.price - self._priced(order.symbol).entry_price(order.lots)) * order.lots > 0
        return _entry(order) | {
            "action": Action.PLACE,
            "type": (OrderType.BUY_STOP if beyond else OrderType.BUY_LIMIT) + (order.lots < 0),
            "price": order.price,
            "type_time": Lifetime.UNTIL_TIME if order.expires else Lifetime.UNTIL_CANCELLED,
            "expiration": order.expires,
        }

    def _cancel(self, cancel):
        return {"action": Action.REMOVE, "order": cancel.order}


def _entry(order):
    return {"volume": abs(order.lots), "magic": order.magic, "sl": order.stop, "tp": getattr(order, "target", 0.0)}


def _position(held):
    same = {key: getattr(held, key) for key in Position._fields if key not in ("id", "symbol") and hasattr(held, key)}
    return Position(id=held.identifier, symbol=held.tape.symbol, **same)


def _resting(order):
    same = {key: getattr(order, key) for key in ("magic", "lots", "price", "stop", "target", "expires")}
    return RestingOrder(id=order.ticket, symbol=order.tape.symbol, **same)


def _deal(deal):
    trade = deal.type in (DealType.BUY, DealType.SELL)
    return Deal(
        id=deal.id,
        position=deal.position_id,
        kind=KINDS[deal.entry] if trade else "funds" if deal.type in FUNDS else "charge",
        cause=CAUSES.get(deal.reason, "other") if trade else "other",
        lots=-deal.volume if deal.type == DealType.SELL else deal.volume,
        commission=deal.commission + deal.fee,
        **{key: getattr(deal, key) for key in ("order", "symbol", "magic", "time", "price", "profit", "swap")},
    )
