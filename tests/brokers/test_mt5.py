"""What the terminal says, in the port's words."""

from dataclasses import replace

import numpy as np
import pytest

from bot.brokers.mt5 import history
from bot.brokers.port import Order, Unavailable, Unconfirmed
from bot.market import money
from kernels.errors import UserError
from tests.brokers.markets import DAY, MONDAY, walk

BUY = Order("EURUSD", 0.1, 7)


def test_only_answers_that_prove_nothing_was_traded_are_refusals(terminal, connect):
    broker = connect()
    expected = {
        ("refused", "now"): [10004, 10020, 10021, 10036, 10038],
        ("refused", "later"): [10018, 10024, 10029, 10017, 10026, 10027],
        ("refused", "never"): [10006, 10013, 10014, 10016, 10019, 10046],
        ("unknown", "never"): [10008, 10010, 10011, 10012, 10023, 10028, 10031, 10039, 12345, "none", "pipe", "raise"],
    }
    for outcome, answers in expected.items():
        for answer in answers:
            terminal.inject("order_send", answer)
            receipt = broker.send(BUY)
            assert (receipt.outcome, receipt.retry) == outcome, answer
    assert len(terminal.requests) == sum(map(len, expected.values()))


def test_a_partial_fill_and_an_order_in_flight_are_told_as_such(terminal, connect):
    broker = connect()
    terminal.inject("order_send", 10010, share=0.4)
    assert broker.send(Order("EURUSD", np.float32(-0.5), np.int64(7), 2)).lots == -0.2
    terminal.inject("order_send", 10008, late=9)
    broker.send(BUY)
    assert (broker.in_flight("EURUSD", 7), broker.in_flight("EURUSD", 8)) == (True, False)


def test_the_first_filling_policy_tried_is_one_that_the_symbol_takes(terminal, connect):
    broker = connect()
    for terminal.execution in range(4):
        for terminal.filling_mode in range(8):
            if terminal.execution != 2 or terminal.filling_mode & 3:
                assert broker.send(BUY._replace(lots=0.01)).outcome == "done"


def test_a_wrongly_stated_filling_policy_is_got_round(terminal, connect):
    terminal.filling_mode, terminal.symbol_fields = 2, {"filling_mode": 1}
    broker = connect()
    assert [broker.send(BUY).retry, broker.send(BUY).outcome, broker.send(BUY).outcome] == ["now", "done", "done"]


def test_finds_a_suffixed_and_hidden_symbol_but_does_not_guess(terminal, connect):
    terminal.suffix, terminal.hidden, terminal.other_symbols = "m", {"EURUSD"}, ["EURUSDT"]
    broker = connect()
    broker.send(BUY)
    assert terminal.requests[0]["symbol"] == "EURUSDm"
    terminal.hidden, terminal.other_symbols = {"EURUSD"}, ["EURUSD.pro"]
    broker = connect()
    with pytest.raises(UserError, match=r"several EURUSD.*EURUSDm, EURUSD\.pro"):
        broker.quote("EURUSD")
    with pytest.raises(UserError, match="no GBPUSD"):
        broker.quote("GBPUSD")
    terminal.hidden = set()
    assert [position.symbol for position in broker.positions()] == ["EURUSD"]
    terminal.hidden = {"EURUSD"}
    with pytest.raises(Unavailable):
        broker.quote("EURUSD")
    assert broker.quote("EURUSD").bid > 0


def test_stale_or_shrunken_history_is_no_answer(terminal, connect):
    broker = connect()
    assert len(broker.bars("EURUSD", 150)) == 150
    terminal.history_lag = 1
    with pytest.raises(Unavailable, match="lags"):
        broker.bars("EURUSD", 150)
    with pytest.raises(Unconfirmed, match="lags"):
        broker.quote("EURUSD")
    terminal.history_lag, terminal.history_ready = 0, 40
    with pytest.raises(Unavailable, match="loading"):
        broker.bars("EURUSD", 150)


def test_trouble_with_one_symbol_hides_no_position_in_another(terminal, connect):
    terminal.trade_by_hand("EURUSD", 0.1)
    terminal.inject("symbols_get", "none")
    assert len(connect('market.symbols=["US30", "EURUSD"]').positions()) == 1


def test_waits_for_a_history_that_is_still_growing(terminal, connect):
    def load_more(call):
        terminal.history_ready += 60 * (call == "copy_rates_from_pos")

    terminal.history_ready, terminal.after = 10, load_more
    assert len(connect().bars("EURUSD", 1000)) == 200


def test_reads_as_many_bars_as_the_terminals_limit_lets_it(start_terminal, connect):
    market = walk(400)
    start_terminal(market).maxbars = 50
    assert connect().bars("EURUSD", 1000).tolist() == market.bars[151:200].tolist()


@pytest.mark.parametrize("count", [59, 150, 1000])
def test_a_long_history_is_read_page_by_page(terminal, connect, monkeypatch, count):
    monkeypatch.setattr(history, "PAGE", 30)
    assert connect().bars("EURUSD", count).tolist() == terminal.broker.bars("EURUSD", count).tolist()


def test_empty_lists_after_a_login_are_not_believed(terminal, connect):
    broker = connect()
    terminal.inject("history_deals_get", "empty")
    assert [(deal.kind, deal.profit, deal.lots) for deal in broker.deals(0)] == [("funds", 10_000, 0)]
    broker.send(BUY)
    for call, query in (
        ("history_deals_get", lambda: broker.deals(terminal.broker.time)),
        ("positions_get", broker.positions),
    ):
        terminal.inject(call, "empty")
        with pytest.raises(Unavailable):
            query()
        assert len(query()) == 1


def test_terms_equal_the_simulators_and_take_the_configured_costs(start_terminal, connect):
    markets = [walk(300), walk(300, "USDJPY", price=150), walk(300, "XAUUSD", price=2000, leverage=20, tick_points=5)]
    start_terminal(*markets)
    broker = connect("costs.commission=7")
    for market in markets:
        assert broker.terms(market.symbol) == replace(market.terms, commission=7)


def test_a_conversion_rate_comes_from_the_terminals_own_pricing(start_terminal, connect):
    start_terminal(walk(300, currency="GBP", conversion_rate=0.79))
    assert connect().terms("EURUSD").conversion_rate == pytest.approx(0.79, rel=1e-5)


@pytest.mark.parametrize(
    ("symbol", "price", "contract", "terms"),
    [
        ("USDJPY", 150, {}, {}),
        ("EURUSD", 1.1, {"calc_mode": 5}, {"currency": "GBP", "conversion_rate": 0.79}),
        ("XAUUSD", 2000, {"calc_mode": 2, "margin_rate": 0.05}, {}),
        ("US30", 30_000, {"calc_mode": 4}, {}),
        ("US30", 30_000, {"calc_mode": 3, "margin_rate": 0.01}, {}),
        ("US500", 5000, {"calc_mode": 1, "tick_value": 12.5, "margin_initial": 11_000}, {"tick_points": 25}),
    ],
)
def test_the_terms_give_the_brokers_money_also_at_another_price(
    start_terminal, connect, symbol, price, contract, terms
):
    terminal = start_terminal(walk(300, symbol, price=price, swap_long=-3.6, **terms))
    broker, opened, closed, monday = connect(), price / 2, price / 2 * 1.1, MONDAY // DAY
    for swap_mode in (0, 2, 4) if "tick_value" in contract else range(7):
        terminal.change_contract(symbol, swap_mode=swap_mode, **contract)
        theirs, ours = terminal.venue.tapes[symbol].contract, broker.stated_terms(symbol)
        assert money.profit(ours, 2, opened, closed) == pytest.approx(theirs.profit(2, opened, closed), rel=1e-5)
        assert money.margin(ours, 2, closed) == pytest.approx(theirs.margin(2, closed), rel=0.005)
        week = sum(theirs.swap(2, opened, closed, monday + day) for day in range(7))
        assert money.swap(ours, 2, closed, MONDAY, MONDAY + 7 * DAY, opened) == pytest.approx(week, abs=0.03), swap_mode
