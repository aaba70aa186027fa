"""Round trips that MetaTrader 5's Strategy Tester booked on dollar accounts, to the cent.

They are from the reports published at github.com/geraked/metatrader5 (MIT licence, copyright Geraked). The reports
state no commission or swap rates, so those are fitted: one set to each report and symbol.
"""

import numpy as np
import pytest

from bot.brokers.port import Order
from bot.brokers.simulator.broker import SimulatedBroker
from bot.config.broker import Simulator
from tests.brokers.markets import candles
from tests.fake_terminal import FakeTerminal

RATES = {
    "AUDUSD": {"commission": 3.5, "swap_long": -3.016, "swap_short": 1.424},
    "XAUUSD": {"swap_long": -18},
}
ROUND_TRIPS = [
    # symbol, lots, opened, at, closed, at, (commission, swap, profit)
    ("AUDUSD", -0.86, "2019-01-10T15", 0.71927, "2019-01-23T00", 0.71235, (-3.01, 13.43, 595.12)),
    ("AUDUSD", -0.57, "2019-01-04T18", 0.71111, "2019-01-23T00", 0.71235, (-2.00, 13.79, -70.68)),
    ("AUDUSD", -0.44, "2019-01-23T10", 0.71303, "2019-01-24T08", 0.71069, (-1.54, 1.88, 102.96)),
    ("AUDUSD", -0.47, "2019-02-22T21", 0.71342, "2019-02-28T20", 0.70992, (-1.65, 4.02, 164.50)),
    ("AUDUSD", 0.32, "2019-02-21T09", 0.71242, "2019-02-22T17", 0.71310, (-1.12, -0.97, 21.76)),
    ("AUDUSD", 0.48, "2019-03-01T23", 0.70801, "2019-03-04T02", 0.70817, (-1.68, -1.45, 7.68)),
    ("XAUUSD", 0.06, "2021-03-04T20", 1703.27, "2021-03-08T05", 1705.74, (0, -2.16, 14.82)),
    ("XAUUSD", -0.07, "2021-03-18T07", 1750.87, "2021-03-18T16", 1727.36, (0, 0, 164.57)),
]
YEN_TRIPS = [
    # lots, opened at, closed at, profit
    (1.09, 103.821, 104.265, 464.16),
    (-1.28, 110.910, 110.636, 317.00),
    (-1.47, 109.367, 109.535, -225.46),
]


@pytest.fixture(params=["simulator", "fake terminal"])
def round_trip(request):
    """Gives the deals of a trade from one price to another."""

    def trade(symbol, lots, prices, times=None):
        market = candles([(price,) * 4 for price in prices], symbol, times, spread=0, **RATES.get(symbol, {}))
        if request.param == "simulator":
            broker = SimulatedBroker([market], Simulator())
            broker.advance()
            return deals_of(broker, broker.advance, symbol, lots)
        with FakeTerminal([market]) as terminal:
            return deals_of(terminal.broker, terminal.advance, symbol, lots)

    return trade


def deals_of(broker, advance, symbol, lots):
    broker.send(Order(symbol, lots, 1))
    advance()
    broker.send(Order(symbol, -lots, 1, closes=broker.positions()[0].id))
    return broker.deals(0)[-2:]


@pytest.mark.parametrize(("symbol", "lots", "opened", "entry", "closed", "price", "booked"), ROUND_TRIPS)
def test_commission_swap_and_profit(round_trip, symbol, lots, opened, entry, closed, price, booked):
    times = np.array([opened, closed], "datetime64[s]").astype(np.int64).tolist()
    opening, closing = round_trip(symbol, lots, [entry, price], times)
    assert (opening.commission, closing.swap, closing.profit) == booked


@pytest.mark.parametrize(("lots", "entry", "price", "profit"), YEN_TRIPS)
def test_profit_in_yen_is_converted_at_the_closing_price(round_trip, lots, entry, price, profit):
    assert round_trip("USDJPY", lots, [entry, price])[1].profit == profit
