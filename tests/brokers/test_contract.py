"""What the cycle relies on, held against both brokers."""

import pytest

from bot.brokers.port import Order
from bot.brokers.simulator.broker import SimulatedBroker
from bot.config.broker import Simulator
from tests.brokers.markets import HOUR, MONDAY, candles

MAGIC = 77
OPENED = MONDAY + 12 * HOUR
MARKET = candles(
    [
        (1.0980, 1.0995, 1.0975, 1.0990),
        (1.0990, 1.1005, 1.0985, 1.1000),
        (1.1000, 1.1030, 1.0990, 1.1020),
        (1.1020, 1.1025, 1.0900, 1.0950),
        (1.0950, 1.0960, 1.0940, 1.0955),
    ],
    commission=7,
    stops_level=50,
)


@pytest.fixture(params=["simulated", "mt5"])
def make(request, start_terminal, connect):
    """Gives a broker at the third bar's open, and the function that opens the next."""

    def make(**account):
        if request.param == "mt5":
            terminal = start_terminal(MARKET, at=2, **account)
            terminal.suffix = ".x"
            return connect(), terminal.advance
        broker = SimulatedBroker([MARKET], Simulator(**account), OPENED)
        broker.advance()
        return broker, broker.advance

    return make


def test_shows_the_market_up_to_now_and_no_further(make):
    broker, advance = make()
    assert broker.quote("EURUSD") == pytest.approx((OPENED, 1.1, 1.1001, OPENED, 1.1), rel=0, abs=1e-9)
    assert broker.bars("EURUSD", 100).tolist() == MARKET.bars[:2].tolist()
    advance()
    assert broker.bars("EURUSD", 2).tolist() == MARKET.bars[1:3].tolist()
    terms = broker.terms("EURUSD")
    assert (terms.symbol, terms.point, terms.contract_size, terms.stops_level) == ("EURUSD", 1e-5, 100_000, 50)
    assert (broker.positions(), broker.deals(OPENED), broker.in_flight("EURUSD", MAGIC)) == ([], [], False)


@pytest.mark.parametrize("hedging", [True, False])
def test_books_a_round_trip_closed_in_two_parts(make, hedging):
    broker, advance = make(hedging=hedging)
    receipt = broker.send(Order("EURUSD", 0.3, MAGIC, stop=1.08))
    assert (receipt.outcome, receipt.lots) == ("done", 0.3)
    advance()
    [held] = broker.positions()
    assert held[1:] == ("EURUSD", MAGIC, 0.3, 1.1001, OPENED, 1.08, 57.0, 0.0, 0.0)
    account = broker.account()
    assert account[3:8] == (False, hedging, 9997.9, 10054.9, 330.03)
    assert broker.send(Order("EURUSD", -0.1, MAGIC, closes=held.id)).lots == -0.1
    assert [position.lots for position in broker.positions()] == [0.2]
    assert broker.send(Order("EURUSD", -0.2, MAGIC, closes=held.id)).outcome == "done"
    deals = broker.deals(OPENED)
    assert [(deal.kind, deal.lots, deal.profit, deal.commission) for deal in deals] == [
        ("in", 0.3, 0, -2.1),
        ("out", -0.1, 19, 0),
        ("out", -0.2, 38, 0),
    ]
    assert {(deal.position, deal.symbol, deal.magic, deal.cause) for deal in deals} == {
        (held.id, "EURUSD", MAGIC, "program")
    }
    assert deals[0].order == receipt.order
    assert broker.deals(OPENED + HOUR) == deals[1:]
    assert (broker.positions(), broker.account().balance) == ([], 10054.9)


def test_a_stop_closes_the_position_and_a_second_close_is_refused(make):
    broker, advance = make(hedging=False)
    broker.send(Order("EURUSD", 0.1, MAGIC, stop=1.095))
    [held] = broker.positions()
    advance()
    advance()
    stop = broker.deals(OPENED)[-1]
    assert (stop.kind, stop.cause, stop.price, stop.profit) == ("out", "stop", 1.095, -51)
    assert broker.send(Order("EURUSD", -0.1, MAGIC, closes=held.id))[:3] == (
        "refused",
        "position already closed",
        "now",
    )
    assert broker.positions() == []


def test_refuses_what_a_broker_would(make):
    broker, _ = make()
    broker.send(Order("EURUSD", 0.1, MAGIC))
    [held] = broker.positions()
    for order, reason, retry in [
        (Order("EURUSD", 0.015, MAGIC), "invalid volume", "never"),
        (Order("EURUSD", 101, MAGIC), "invalid volume", "never"),
        (Order("EURUSD", 50, MAGIC), "not enough money", "never"),
        (Order("EURUSD", 0.1, MAGIC, stop=1.09951), "invalid stops", "now"),
        (Order("EURUSD", -0.1, MAGIC, stop=1.10059), "invalid stops", "now"),
        (Order("EURUSD", -0.2, MAGIC, closes=held.id), "close volume too large", "now"),
    ]:
        receipt = broker.send(order)
        assert (receipt.outcome, receipt.retry) == ("refused", retry)
        assert receipt.reason.startswith(reason)
    assert broker.positions() == [held]
    assert broker.send(Order("EURUSD", -0.1, MAGIC, stop=1.1006)).outcome == "done"


@pytest.mark.parametrize(("hedging", "held"), [(True, [0.1, 0.2, -0.1]), (False, [0.2])])
def test_a_netting_account_keeps_one_position_per_symbol(make, hedging, held):
    broker, _ = make(hedging=hedging)
    for lots in 0.1, 0.2, -0.1:
        broker.send(Order("EURUSD", lots, MAGIC))
    assert [position.lots for position in broker.positions()] == held
