"""Takes or refuses each request, by a broker's rules on volume, levels and margin."""

from bot.brokers.port import Cancel, Order, Place, Protect, Receipt, Request
from bot.brokers.simulator.feed import Feed
from bot.brokers.simulator.ledger import Ledger
from bot.brokers.simulator.trades import Holding, Waiting
from bot.market import money
from bot.market.terms import Terms

MARKET_CLOSED = Receipt("refused", "market closed", "later")
NO_POSITION = Receipt("refused", "position already closed", "now")
NO_ORDER = Receipt("refused", "order already gone", "now")
TOO_MUCH = Receipt("refused", "close volume too large", "now")
BAD_VOLUME = Receipt("refused", "invalid volume")
BAD_STOP = Receipt("refused", "invalid stops", "now")
BAD_PRICE = Receipt("refused", "invalid price", "now")
BAD_EXPIRY = Receipt("refused", "invalid expiration")
FROZEN = Receipt("refused", "frozen", "later")
NO_MONEY = Receipt("refused", "not enough money")

SLACK = 1e-6
"""Points that are only rounding."""


class Dealer:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def take(self, request: Request, feed: Feed, time: int, *, last_call: bool) -> Receipt:
        """At the `last_call`, the symbol's history is over, and nothing may stay frozen."""
        if not feed.trading:
            return MARKET_CLOSED
        feed.convert(time)
        freeze = 0 if last_call else feed.terms.freeze_level
        if isinstance(request, Order):
            return self._trade(request, feed, time, freeze)
        if isinstance(request, Protect):
            return self._protect(request, feed, freeze)
        if isinstance(request, Place):
            return self._place(request, feed, time)
        return self._cancel(request, feed, freeze)

    def _trade(self, order: Order, feed: Feed, time: int, freeze: int) -> Receipt:
        ledger = self._ledger
        held = ledger.holding(feed, order.closes) if order.closes else ledger.netted(feed)
        if refusal := self._refusal(order, feed, held, freeze):
            return refusal
        stop, target = _level(feed.terms, order.stop), _level(feed.terms, order.target)
        cause = "program" if order.magic else "manual"
        deal = ledger.fill(feed, held, order.lots, order.magic, time, cause, stop=stop, target=target)
        return Receipt("done", lots=order.lots, order=deal.order)

    def _refusal(self, order: Order, feed: Feed, held: Holding | None, freeze: int) -> Receipt | None:
        terms, lots = feed.terms, order.lots
        if order.closes and held is None:
            return NO_POSITION
        if held and freeze and held.lots * lots < 0 and _frozen(held, freeze):
            return FROZEN
        if held and lots == -held.lots:
            return None
        if not _tradable(terms, lots):
            return BAD_VOLUME
        reduces = held is not None and held.lots * lots < 0 and abs(lots) < abs(held.lots)
        if reduces or order.closes:
            return None if reduces else TOO_MUCH
        if not _levels_fit(terms, lots, feed.price(-lots), order.stop, order.target):
            return BAD_STOP
        return None if self._ledger.affords(feed, held, lots) else NO_MONEY

    def _protect(self, request: Protect, feed: Feed, freeze: int) -> Receipt:
        held = self._ledger.holding(feed, request.position)
        if held is None:
            return NO_POSITION
        if _frozen(held, freeze):
            return FROZEN
        terms = feed.terms
        stop, target = _level(terms, request.stop), _level(terms, request.target)
        # A level that stays as it is may be nearer than a new one could be put.
        moved = 0.0 if stop == held.stop else stop, 0.0 if target == held.target else target
        if not _levels_fit(terms, held.lots, feed.price(-held.lots), *moved):
            return BAD_STOP
        held.stop, held.target = stop, target
        return Receipt("done")

    def _place(self, request: Place, feed: Feed, time: int) -> Receipt:
        terms, lots = feed.terms, request.lots
        price, market = _level(terms, request.price), feed.price(lots)
        if not _tradable(terms, lots):
            return BAD_VOLUME
        if not _fits(terms, price, abs(price - market)):
            return BAD_PRICE
        if not _levels_fit(terms, lots, price, request.stop, request.target):
            return BAD_STOP
        if request.expires and request.expires <= time:
            return BAD_EXPIRY
        order = Waiting(
            id=self._ledger.ticket(),
            feed=feed,
            magic=request.magic,
            lots=lots,
            price=price,
            stop=_level(terms, request.stop),
            target=_level(terms, request.target),
            expires=request.expires,
            is_limit=(price < market) == (lots > 0),
        )
        self._ledger.orders.append(order)
        return Receipt("done", order=order.id)

    def _cancel(self, request: Cancel, feed: Feed, freeze: int) -> Receipt:
        orders = self._ledger.orders
        order = next((order for order in orders if order.id == request.order and order.feed is feed), None)
        if order is None:
            return NO_ORDER
        if _within(feed.terms, order.price, feed.price(order.lots), freeze):
            return FROZEN
        orders.remove(order)
        return Receipt("done", order=order.id)


def _level(terms: Terms, price: float) -> float:
    return round(price, terms.digits) if price else 0.0


def _tradable(terms: Terms, lots: float) -> bool:
    return bool(lots) and abs(money.round_lots(terms, lots) - lots) <= 1e-9


def _levels_fit(terms: Terms, lots: float, price: float, stop: float, target: float) -> bool:
    """Whether a stop and a target, of which 0 is none, each lie on their own side of this price."""
    side = 1 if lots > 0 else -1
    stop_fits = not stop or _fits(terms, stop, side * (price - stop))
    return stop_fits and (not target or _fits(terms, target, side * (target - price)))


def _fits(terms: Terms, level: float, distance: float) -> bool:
    """Whether a level is a price on the tick, and no nearer than the stops level."""
    if not (0 < level < 1e15 and distance / terms.point > max(terms.stops_level, 1) - SLACK):
        return False
    return terms.tick_points == 1 or money.on_tick(terms, level) == round(level, terms.digits)


def _frozen(held: Holding, freeze: int) -> bool:
    price = held.feed.price(-held.lots)
    return any(level and _within(held.feed.terms, level, price, freeze) for level in (held.stop, held.target))


def _within(terms: Terms, level: float, price: float, points: int) -> bool:
    return points > 0 and abs(level - price) / terms.point < points + SLACK
