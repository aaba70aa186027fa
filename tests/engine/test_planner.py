import pytest

from bot.brokers.port import Cancel, Order, Place, Position, Protect, RestingOrder
from bot.engine.planner import Goal, next_requests


def positions(*sizes):
    return [Position(id, "EURUSD", 7, lots, 1.1, 0, 0.0, 0.0, 0.0) for id, lots in enumerate(sizes, 1)]


@pytest.mark.parametrize(
    ("held", "goal", "order"),
    [
        ([], Goal(), None),
        ([0.1, 0.2], Goal(0.3), None),
        ([], Goal(-0.1, 1.2), Order("EURUSD", -0.1, 7, stop=1.2)),
        ([0.1], Goal(0.3), Order("EURUSD", 0.2, 7)),
        ([0.1, 0.2], Goal(0.25), Order("EURUSD", -0.05, 7, closes=1)),
        ([0.1, 0.2], Goal(0.1), Order("EURUSD", -0.1, 7, closes=1)),
        ([-0.1], Goal(0.1), Order("EURUSD", 0.1, 7, closes=1)),
        ([0.1, -0.1], Goal(), Order("EURUSD", -0.1, 7, closes=1)),
    ],
)
def test_the_next_order_closes_the_oldest_first_and_never_reverses(held, goal, order):
    assert next_requests("EURUSD", 7, goal, positions(*held), []) == ([order] if order else [])


def test_nothing_is_entered_before_the_stop_is_right_and_stray_orders_are_gone():
    stray = RestingOrder(9, "EURUSD", 7, -0.1, 1.05, 0.0, 0.0, 0)
    requests = next_requests("EURUSD", 7, Goal(0.3, 1.0, 1.2), positions(0.1), [stray])
    assert requests == [Protect("EURUSD", 1, 1.0, 1.2), Cancel("EURUSD", 9)]


def test_an_order_that_rests_as_wanted_is_left_alone_whatever_its_expiry():
    buy, sell = Place("EURUSD", 0.1, 7, 1.2, 1.1, expires=50), Place("EURUSD", -0.1, 7, 1.0, 1.1)
    shown = RestingOrder(9, "EURUSD", 7, 0.1, 1.2, 1.1, 0.0, 60)
    assert next_requests("EURUSD", 7, Goal(resting=[buy, sell]), [], [shown]) == [sell]
