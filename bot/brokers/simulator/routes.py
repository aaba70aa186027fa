"""A candle does not say in which order its prices came. Where that matters, it goes against the trader."""

from collections.abc import Iterator, Sequence

from bot.brokers.simulator.feed import Feed
from bot.brokers.simulator.trades import Holding, Ticket, Waiting

Route = list[float]
"""The bids at which the price turns, and last the close."""


def worse_route(feed: Feed, holdings: Sequence[Holding], orders: Sequence[Waiting]) -> Route:
    """Of the two ways through both extremes, the one that leaves less at the close; else the present one."""
    routes = _both_ways(feed)
    for held in holdings:
        # The way to a target may lead past a loss limit.
        if any(held.on_target(bid, bid + feed.spread) for bid in feed.route):
            routes.sort(reverse=held.lots < 0)
    return min(routes, key=lambda route: _result(feed, route, holdings, orders))


def in_doubt(feed: Feed, holdings: Sequence[Holding], orders: Sequence[Waiting]) -> Iterator[Ticket]:
    """Those whose fate hangs on which extreme came first."""
    one, other = _both_ways(feed)
    yield from (held for held in holdings if _exit(held, one) != _exit(held, other))
    firsts = {entry[0] for route in (one, other) if (entry := _first_entry(feed, route, orders))}
    if len(firsts) > 1:
        yield from firsts


def after_entry(trade: Ticket, route: Route) -> Route:
    """The extreme that hurts comes after the entry. The one that helps does only if it cannot have come before."""
    bad, good = _bad_and_good(trade)
    return [bad, good, route[-1]] if good in route[:-1] else [bad, route[-1]]


def might_have_done_better(order: Waiting, route: Route) -> bool:
    """On the kindest route, the extreme that hurts came before the entry, unless it lies beyond it."""
    bad, good = _bad_and_good(order)
    kindest = [good, bad, route[-1]] if order.is_limit else [good, route[-1]]
    return _exit(order, kindest) != _exit(order, route)


def _both_ways(feed: Feed) -> list[Route]:
    first, second, close = feed.route
    return [feed.route, [second, first, close]]


def _bad_and_good(trade: Ticket) -> tuple[float, float]:
    low, high = trade.feed.extremes
    return (low, high) if trade.lots > 0 else (high, low)


def _result(feed: Feed, route: Route, holdings: Sequence[Holding], orders: Sequence[Waiting]) -> float:
    """In price times lots. Only the first entry counts, since it may cancel the others."""
    result = sum((_exit(held, route) - held.price) * held.lots for held in holdings)
    if entry := _first_entry(feed, route, orders):
        order, rest = entry
        result += (_exit(order, after_entry(order, rest)) - order.price) * order.lots
    return round(result, 10)


def _first_entry(feed: Feed, route: Route, orders: Sequence[Waiting]) -> tuple[Waiting, Route] | None:
    """The order that fills first, and what is then left of the route."""
    for leg, bid in enumerate(route):
        if reached := [order for order in orders if order.reached(bid, bid + feed.spread)]:
            return min(reached, key=lambda order: abs(order.price - feed.bid)), route[leg:]
    return None


def _exit(trade: Ticket, route: Route) -> float:
    """The price at which the trade ends, or stands at the close."""
    spread = trade.feed.spread
    for bid in route:
        if trade.stopped(bid, bid + spread):
            return trade.stop
        if trade.on_target(bid, bid + spread):
            return trade.target
    return route[-1] if trade.lots > 0 else route[-1] + spread
