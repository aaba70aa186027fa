"""Brokers book the same trade in different ways, and the bot's figures must come out the same."""

import pytest

from bot.brokers.port import Order
from bot.market import money
from tests.brokers.markets import HOUR, candles, walk
from tests.cli.running import run
from tests.engine.plays import START, Script, market
from tests.live.rig import Bench

MAGIC = 7
RISE = candles([(1.1,) * 4, (1.1,) * 4, (1.101,) * 4], spread=0, commission=7)


@pytest.fixture
def live(start_terminal, stack, tmp_path):
    """The live bot, not polled yet, wanting these units of a tenth of a lot on these prices."""

    def make(prices, units, start=START, **terms):
        terminal = start_terminal(market(*prices, calm=1010, start=start, **terms), at=1010)
        strategies = {"EURUSD": Script(*units, start=start)}
        bench = Bench(terminal, tmp_path / "state", "risk.lots=0.1", "risk.stop_atr=5", strategies=strategies)
        stack.callback(bench.stop)
        return terminal, bench

    return make


def audited():
    return run("audit", "--json").json["deals"]["compared"]


@pytest.mark.parametrize(
    ("switches", "costs"),
    [
        ({"fee": 1}, [("in", -8), ("out", -1)]),
        ({"commission_on_both_sides": True}, [("in", -3.5), ("out", -3.5)]),
        ({"commission_deal": 7}, [("in", 0), ("charge", -7), ("out", 0)]),
    ],
)
def test_the_deals_add_up_to_the_balance_however_costs_are_booked(start_terminal, connect, switches, costs):
    terminal, broker = start_terminal(RISE, at=1), connect()
    with terminal.switched(**switches):
        broker.send(Order("EURUSD", 1, MAGIC))
        terminal.advance()
        broker.send(Order("EURUSD", -1, MAGIC, closes=broker.positions()[0].id))
    deals = broker.deals(0)
    assert [(deal.kind, deal.profit if deal.kind == "charge" else deal.commission) for deal in deals[1:]] == costs
    assert sum(deal.profit + deal.commission for deal in deals) == broker.account().balance


def test_periodic_commissions_are_charges_and_no_trades(terminal, connect):
    for deal_type in range(7, 12):
        terminal.book(deal_type, -2)
    assert [(deal.kind, deal.lots, deal.profit) for deal in connect().deals(0)[1:]] == [("charge", 0, -2)] * 5


def test_a_reopened_position_keeps_its_id_and_can_be_closed(terminal, connect):
    broker = connect()
    broker.send(Order("EURUSD", 0.1, MAGIC))
    [held] = broker.positions()
    terminal.reopen_positions()
    assert [position.id for position in broker.positions()] == [held.id]
    assert broker.send(Order("EURUSD", -0.1, MAGIC, closes=held.id)).outcome == "done"
    assert broker.positions() == []


def test_terms_price_a_trade_as_the_terminal_does_in_every_calculation_mode(start_terminal, connect):
    index = walk(300, price=100, contract_size=10, digits=2, point=0.01, tick_points=25, leverage=20)
    terminal, broker = start_terminal(index._replace(symbol="US500")), connect()
    price = terminal.broker.quote("US500").ask
    for mode in 0, 1, 2, 3, 4, 5, 32, 33:
        terminal.change_contract("US500", calc_mode=mode, tick_value=12.5, margin_initial=333)
        terms = broker.stated_terms("US500")
        assert money.profit(terms, -2, 100, 101) == terminal.order_calc_profit(1, "US500", 2, 100, 101), mode
        margin = terminal.order_calc_margin(0, "US500", 2, price)
        assert money.margin(terms, 2, price) == pytest.approx(margin, rel=0.005), mode


def test_fees_and_commission_on_both_sides_are_reported_as_costs(live):
    terminal, bench = live([10] * 3, [1, 0], commission=7)
    terminal.fee, terminal.commission_on_both_sides = 2, True
    bench.settle()
    bench.bars(2)
    report = run("report", "--json").json
    assert (report["net_profit"], report["costs"], audited()) == (8.9, 1.1, 2)
    assert terminal.broker.account().balance == 10_008.9


def test_commission_that_is_booked_at_midnight_upsets_no_trade(live):
    terminal, bench = live([0] * 4, [1], start=START + 12 * HOUR, commission=7)
    terminal.commission_deal = 8
    bench.settle()
    bench.bars(3)
    assert (terminal.broker.account().balance, len(terminal.requests), audited()) == (9999.3, 1, 1)
    assert bench.run().halts.empty


def test_credit_that_comes_and_goes_is_no_result_and_trips_no_limit(live):
    terminal, bench = live([0] * 3, [1])
    bench.settle()
    for amount in 5000, -5000:
        terminal.grant_credit(amount)
        bench.bars(1)
        status = run("status", "--json").json
        assert (status["result"], status["today"], status["halt"], len(status["positions"])) == (0, 0, None, 1)


def test_a_close_by_is_the_owners_close_and_the_rest_of_their_position_is_left(live):
    terminal, bench = live([10] * 3, [1])
    bench.settle()
    bench.bars(1)
    [ours] = terminal.broker.positions()
    terminal.close_by(ours.id, terminal.trade_by_hand("EURUSD", -0.3).order)
    bench.bars(1)
    assert bench.run().trades[["cause", "exit_price", "net"]].to_numpy().tolist() == [["manual", 1.101, 10]]
    assert [(position.magic, position.lots) for position in terminal.broker.positions()] == [(0, -0.2)]
    assert audited() == 2


def test_a_spread_that_widens_onto_the_stop_is_booked_as_a_stop(live):
    terminal, bench = live([0] * 3, [-1], spread=10)
    terminal.spread_path = 1, 80, 1, 1
    bench.settle()
    [ours] = terminal.broker.positions()
    while terminal.tick():
        bench.poll()
    assert bench.run().trades[["cause", "exit_price"]].to_numpy().tolist() == [["stop", ours.stop]]
    assert (len(terminal.requests), audited()) == (1, 2)
