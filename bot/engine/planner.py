"""From what is wanted and what the broker shows to the next requests. It reads and changes nothing else."""

from collections.abc import Sequence
from typing import NamedTuple

from bot.brokers.port import Cancel, Order, Place, Position, Protect, Request, RestingOrder
from bot.market.money import exact


class Goal(NamedTuple):
    """What the broker should show in one symbol, once the entry rules and the sizing have had their say."""

    lots: float = 0.0
    stop: float = 0.0
    target: float = 0.0
    """Of the position that is open, or else of the one to be opened."""
    resting: Sequence[Place] = ()


def next_requests(
    symbol: str, magic: int, goal: Goal, positions: Sequence[Position], resting: Sequence[RestingOrder]
) -> list[Request]:
    """The most urgent comes first. Nothing is entered while anything is left to close, protect or cancel.

    `positions` are ours in the symbol, oldest first. That is the order of closing, as the FIFO rule demands.
    """
    requests: list[Request] = []
    if positions:
        if closing := _closing(magic, goal.lots, positions):
            requests.append(closing)
        requests += [
            Protect(symbol, position.id, goal.stop, goal.target)
            for position in positions
            if position.lots * positions[0].lots > 0 and (position.stop != goal.stop or position.target != goal.target)
        ]
    missing = list(goal.resting)
    for order in resting:
        if wanted := next((place for place in missing if is_placed(place, order)), None):
            missing.remove(wanted)
        else:
            requests.append(Cancel(symbol, order.id))
    if requests:
        return requests
    if lots := exact(goal.lots - sum([position.lots for position in positions])):
        return [Order(symbol, lots, magic, stop=goal.stop, target=goal.target)]
    return [*missing]


def is_placed(place: Place, order: RestingOrder) -> bool:
    """The expiry is left aside, since a broker may round it or allow none."""
    return (place.lots, place.price, place.stop, place.target) == (order.lots, order.price, order.stop, order.target)


def _closing(magic: int, wanted: float, positions: Sequence[Position]) -> Order | None:
    for position in positions:
        if position.lots * wanted <= 0:
            return Order(position.symbol, -position.lots, magic, closes=position.id)
    oldest, excess = positions[0], exact(sum([position.lots for position in positions]) - wanted)
    if excess * wanted > 0:
        return Order(oldest.symbol, -min(oldest.lots, excess, key=abs), magic, closes=oldest.id)
    return None
