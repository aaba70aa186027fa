"""From what is wanted and what the broker shows to the next order. It reads and changes nothing else."""

from collections.abc import Sequence
from typing import NamedTuple

from bot.brokers.port import Order, Position
from bot.market.money import exact


class Goal(NamedTuple):
    """What the broker should show in one symbol, once the entry rules and the sizing have had their say."""

    lots: float = 0.0
    stop: float = 0.0


def next_order(symbol: str, magic: int, goal: Goal, positions: Sequence[Position]) -> Order | None:
    """`positions` are ours in the symbol, oldest first. That is the order of closing, as the FIFO rule demands."""
    held = exact(sum([position.lots for position in positions]))
    if positions:
        oldest = positions[0]
        if goal.lots * held <= 0:
            return Order(symbol, -oldest.lots, magic, closes=oldest.id)
        if abs(held) > abs(goal.lots):
            excess = exact(held - goal.lots)
            return Order(symbol, -min(oldest.lots, excess, key=abs), magic, closes=oldest.id)
    if held != goal.lots:
        return Order(symbol, exact(goal.lots - held), magic, stop=goal.stop)
    return None
