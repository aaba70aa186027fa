"""The simulator and the fake terminal keep their books apart, and must come to the same cent."""

import random

import pytest

from bot.brokers.port import Order
from bot.brokers.simulator.broker import SimulatedBroker
from bot.config.broker import Simulator
from tests.brokers.markets import walk
from tests.fake_terminal import FakeTerminal

COSTS = {"commission": 7, "swap_long": -6.3, "swap_short": 2.1}
MARKETS = [walk(300, **COSTS), walk(300, "USDJPY", 1, 150, **COSTS), walk(300, "XAUUSD", 2, 2000, **COSTS)]


def trade_at_random(broker, advance):
    """Opens, adds, reverses and closes in part; stops close the rest. Gives the equity at each bar's open."""
    rng, equities = random.Random(0), []
    for _ in range(299):
        market, lots = rng.choice(MARKETS), rng.choice([-0.37, -0.1, 0.1, 0.25])
        stop = round(broker.quote(market.symbol).bid * (0.998 if lots > 0 else 1.002), market.terms.digits)
        assert broker.send(Order(market.symbol, lots, 1, stop)).outcome == "done"
        for held in broker.positions()[: rng.randrange(2)]:
            broker.send(Order(held.symbol, -0.01 if held.lots > 0 else 0.01, 1, closes=held.id))
        advance()
        equities.append(broker.account().equity)
    return equities


def booked(broker):
    return [(deal.cause, deal.price, deal.profit, deal.commission, deal.swap) for deal in broker.deals(0) if deal.lots]


@pytest.mark.parametrize("hedging", [True, False])
def test_random_trading_gives_the_same_deals_and_equity(hedging):
    account = Simulator(balance=100_000, hedging=hedging)
    simulator = SimulatedBroker(MARKETS, account)
    simulator.advance()
    with FakeTerminal(MARKETS, account) as terminal:
        assert trade_at_random(terminal.broker, terminal.advance) == trade_at_random(simulator, simulator.advance)
    assert booked(terminal.broker) == booked(simulator)
    assert sum(deal.cause == "stop" for deal in simulator.deals(0)) > 20
