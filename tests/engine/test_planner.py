import pytest

from bot.brokers.port import Order, Position
from bot.engine.planner import Goal, next_order


def positions(*sizes):
    return [Position(id, "EURUSD", 7, lots, 1.1, 0, 0.0, 0.0, 0.0) for id, lots in enumerate(sizes, 1)]


@pytest.mark.parametrize(
    ("held", "goal", "order"),
    [
        ([], Goal(), None),
        ([0.1, 0.2], Goal(0.3), None),
        ([], Goal(-0.1, 1.2), Order("EURUSD", -0.1, 7, stop=1.2)),
        ([0.1], Goal(0.3, 1.0), Order("EURUSD", 0.2, 7, stop=1.0)),
        ([0.1, 0.2], Goal(0.25), Order("EURUSD", -0.05, 7, closes=1)),
        ([0.1, 0.2], Goal(0.1), Order("EURUSD", -0.1, 7, closes=1)),
        ([-0.1], Goal(0.1), Order("EURUSD", 0.1, 7, closes=1)),
        ([0.1, -0.1], Goal(), Order("EURUSD", -0.1, 7, closes=1)),
    ],
)
def test_the_next_order_closes_the_oldest_first_and_never_reverses(held, goal, order):
    assert next_order("EURUSD", 7, goal, positions(*held)) == order
