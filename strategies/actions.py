"""What an agent's actions mean for a position."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from kernels.qnet import FORBIDDEN


class Actions(NamedTuple):
    names: tuple[str, ...]
    flat: int
    """The action that closes everything."""
    wanted: Callable[[int, int], int]
    """The units to hold, from the action and the units held."""

    def tolls(self, cost: float, may_trade: bool, *positions: int) -> list[float]:
        """Each action's price from each of these positions in turn, at this cost for each unit traded."""
        price = cost if may_trade else FORBIDDEN
        return [price * units for units in _traded(self, positions)]


@cache
def _traded(actions: Actions, positions: tuple[int, ...]) -> list[float]:
    every = range(len(actions.names))
    return [float(min(abs(actions.wanted(action, held) - held), 2)) for held in positions for action in every]


ACTIONS = {
    "sides": Actions(("short", "flat", "long"), 1, lambda action, held: action - 1),
    "stacking": Actions(
        ("buy", "sell", "close", "wait"), 2, lambda action, held: (held + 1, held - 1, 0, held)[action]
    ),
}
