"""The fake terminal does what the tests that rest on it take for granted. Every figure is worked out by hand."""

import importlib.util
from contextlib import ExitStack

import numpy as np
import pytest

from tests.brokers.markets import DAY, HOUR, MONDAY, candles, walk
from tests.fake_terminal import FakeTerminal
from tests.fake_terminal.server import PACKAGE

OPENED = MONDAY + 10 * HOUR
RISING = 1.1000, 1.1030, 1.0990, 1.1020
GAP_UP = 1.1100, 1.1110, 1.1090, 1.1095
M1, H1, H4, D1 = 1, 16385, 16388, 16408
BUY = {"action": 1, "type": 0, "symbol": "EURUSD", "volume": 1.0, "magic": 7}
PLACE = BUY | {"action": 5}


@pytest.fixture
def start(monkeypatch):
    """Gives a terminal and the package, linked to it. The spread is one pip."""

    def start(*rows, market=None, at=0, **terms):
        market = market or candles(rows or [RISING, GAP_UP], **terms)
        terminal = stack.enter_context(FakeTerminal([market], start=market.bars["time"][at]))
        monkeypatch.setenv("FAKE_TERMINAL_PORT", terminal.environment()["FAKE_TERMINAL_PORT"])
        spec = importlib.util.spec_from_file_location("MetaTrader5", PACKAGE / "MetaTrader5.py")
        spec.loader.exec_module(package := importlib.util.module_from_spec(spec))
        assert package.initialize()
        stack.callback(package.shutdown)
        return terminal, package

    with ExitStack() as stack:
        yield start


def trades(terminal):
    return [(deal.cause, deal.lots, deal.price) for deal in terminal.broker.deals(0) if deal.lots]


def test_pending_orders_fill_on_their_side_of_the_spread_and_through_gaps(start):
    terminal, mt5 = start(slippage_points=2)
    orders = [(2, 1.0990), (2, 1.0991), (5, 1.0990), (4, 1.1031), (3, 1.1031), (4, 1.1050)]
    tickets = [mt5.order_send(PLACE | {"type": kind, "price": price}).order for kind, price in orders]
    assert [(row.ticket, row.type, row.state) for row in mt5.orders_get()][:2] == [
        (tickets[0], 2, 1),
        (tickets[1], 2, 1),
    ]
    terminal.advance()
    fills = {deal.order: deal.price for deal in terminal.broker.deals(OPENED)}
    assert [fills.get(ticket) for ticket in tickets] == [None, 1.0991, 1.09898, 1.10312, 1.11, 1.11012]
    assert [order.id for order in terminal.broker.resting()] == tickets[:1]


def test_a_tick_stops_at_a_fill_and_at_a_given_time(start):
    terminal, mt5 = start()
    mt5.order_send(PLACE | {"type": 4, "price": 1.1011, "sl": 1.1, "tp": 1.1025})
    assert terminal.tick(until=OPENED + 600) and not terminal.tick(until=OPENED + 600)
    assert (terminal.broker.time, terminal.broker.quote("EURUSD").bid) == (OPENED + 600, 1.0995)
    terminal.tick()
    terminal.tick()
    assert [(row.price_open, row.price_current, row.sl, row.tp) for row in mt5.positions_get()] == [
        (1.1011, 1.101, 1.1, 1.1025)
    ]
    terminal.tick()
    assert trades(terminal) == [("program", 1, 1.1011), ("target", -1, 1.1025)]


def test_pending_orders_are_checked_changed_removed_and_expire(start):
    terminal, mt5 = start(stops_level=50)
    terminal.change_contract("EURUSD", expiration_mode=0b0101)
    stop = PLACE | {"type": 4, "price": 1.1006}
    wrong = {"price": 1.10059}, {"type": 2}, {"sl": 1.1002}, {"tp": 1.1}, {"type_time": 1}, {"type_time": 2}
    assert [mt5.order_send(stop | fields).retcode for fields in wrong] == [10015, 10015, 10016, 10016, 10022, 10022]
    first, second = (mt5.order_send(stop).order for _ in range(2))
    change = {"action": 7, "order": first, "price": 1.102, "type_time": 2, "expiration": OPENED + 1800}
    removal = {"action": 8, "order": second}
    answers = [mt5.order_send(request).retcode for request in (change, change, removal, removal)]
    assert answers == [10009, 10025, 10009, 10013]
    assert [(row.price_open, row.time_expiration) for row in mt5.orders_get()] == [(1.102, OPENED + 1800)]
    terminal.advance()
    assert (mt5.orders_get(), trades(terminal)) == ((), [])


def test_a_change_of_levels_sets_both_within_the_stops_and_freeze_levels(start):
    terminal, mt5 = start(stops_level=50)
    mt5.order_send(BUY | {"sl": 1.09, "tp": 1.11})
    protect = {"action": 6, "symbol": "EURUSD", "position": mt5.positions_get()[0].ticket, "sl": 1.0995}
    with terminal.switched(ignores_protection=True):
        assert (mt5.order_send(protect).retcode, mt5.positions_get()[0].sl) == (10009, 1.09)
    assert [mt5.order_send(protect | fields).retcode for fields in ({"sl": 1.09951}, {}, {})] == [10016, 10009, 10025]
    assert [(row.sl, row.tp) for row in mt5.positions_get()] == [(1.0995, 0)]
    terminal.change_contract("EURUSD", freeze_level=50)
    assert mt5.order_send(protect | {"sl": 1.09}).retcode == 10029
    assert mt5.order_send(BUY | {"type": 1, "position": protect["position"]}).retcode == 10029


def test_stops_vanish_in_every_way_that_brokers_lose_them(start):
    terminal, mt5 = start(RISING, RISING, times=[MONDAY + 23 * HOUR, MONDAY + DAY])
    terminal.margin_mode, protected = 0, BUY | {"sl": 1.09}
    terminal.inject("order_send", 10009, drop_stop=True)
    terminal.change_contract("EURUSD", order_gtc_mode=1)
    mt5.order_send(protected)
    assert mt5.positions_get()[0].sl == 0
    for lose in terminal.wipe_stops, lambda: mt5.order_send(BUY), terminal.advance:
        mt5.order_send(protected)
        assert mt5.positions_get()[0].sl == 1.09
        lose()
        assert mt5.positions_get()[0].sl == 0


def test_an_order_that_timed_out_fills_by_the_stopwatch_even_in_the_next_bar(start):
    terminal, mt5 = start()
    terminal.stopwatch = lambda: 5
    terminal.inject("order_send", 10012, action=1, seconds=60, listed=False)
    assert mt5.order_send({"action": 8, "order": 99}).retcode == 10013
    mt5.order_send(BUY)
    terminal.advance()
    terminal.stopwatch = lambda: 64
    assert (mt5.positions_get(), mt5.orders_get()) == ((), ())
    terminal.stopwatch = lambda: 65
    assert [row.price_open for row in mt5.positions_get()] == [1.1101]
    assert [entry[1:] for entry in terminal.log] == [(OPENED, 5, 10013), (OPENED, 5, 10012)]


def test_a_late_placement_and_a_removal_that_timed_out_but_acted(start):
    terminal, mt5 = start()
    terminal.inject("order_send", 10008, late=1, numbered=True)
    ticket = mt5.order_send(PLACE | {"type": 2, "price": 1.09}).order
    assert [(row.ticket, row.state) for row in mt5.orders_get()] == [(ticket, 0)]
    terminal.advance()
    assert [(row.ticket, row.state) for row in mt5.orders_get()] == [(ticket, 1)]
    terminal.inject("order_send", "none", filled=True)
    assert (mt5.order_send({"action": 8, "order": ticket}), mt5.orders_get()) == (None, ())


def test_costs_and_credit_are_booked_where_the_terminal_books_them(start):
    terminal, mt5 = start(RISING, RISING, times=[MONDAY + 23 * HOUR, MONDAY + DAY], commission=7)
    terminal.fee, terminal.commission_on_both_sides, terminal.commission_deal = 0.25, True, 8
    terminal.grant_credit(500)
    mt5.order_send(BUY)
    account = mt5.account_info()
    assert (account.balance, account.credit, account.commission_blocked) == (9999.75, 500, 3.5)
    assert account.equity == 10_486.25
    terminal.advance()
    booked = [(deal.type, deal.profit, deal.commission, deal.fee) for deal in mt5.history_deals_get(0, 2 * 10**9)]
    assert booked[1:] == [(3, 500, 0, 0), (0, 0, 0, -0.25), (8, -3.5, 0, 0)]
    assert mt5.account_info().equity == 10_486.25


def test_reopening_keeps_the_identifier_and_close_by_saves_the_spread(start):
    terminal, mt5 = start()
    mt5.order_send(BUY)
    [before] = mt5.positions_get()
    terminal.reopening_keeps_magic = False
    terminal.reopen_positions(8)
    [after] = mt5.positions_get()
    assert (after.identifier, after.magic) == (before.identifier, 0) and after.ticket != before.ticket
    terminal.advance()
    terminal.close_by(after.identifier, terminal.trade_by_hand("EURUSD", -1).order)
    deals = [(deal.entry, deal.reason, deal.profit) for deal in mt5.history_deals_get(0, 2 * 10**9)]
    assert deals[2:] == [(1, 8, -10), (0, 8, 0), (0, 0, 0), (3, 0, 1000), (3, 0, 0)]
    assert (mt5.positions_get(), mt5.account_info().balance) == ((), 10_990)


def test_each_calculation_mode_has_its_own_margin_and_profit(start):
    terminal, mt5 = start(contract_size=10, leverage=20, point=0.5)
    for mode, expected in {
        0: (100, 20),
        5: (2000, 20),
        2: (2000, 20),
        4: (100, 20),
        3: (12_000, 20),
        1: (600, 12),
    }.items():
        terminal.change_contract("EURUSD", calc_mode=mode, tick_value=3, margin_initial=300)
        assert (mt5.order_calc_margin(0, "EURUSD", 2, 100), mt5.order_calc_profit(0, "EURUSD", 2, 100, 101)) == expected


def test_on_an_exchange_account_a_purchase_leaves_the_balance(start):
    terminal, mt5 = start()
    terminal.margin_mode = 1
    mt5.order_send(BUY | {"volume": 0.02})
    account = mt5.account_info()
    assert (account.balance, account.assets, account.equity) == (7799.8, 2200, 9999.8)


def test_a_widening_spread_reaches_the_stop_of_a_short_position(start):
    terminal, mt5 = start((1.1,) * 4, (1.1,) * 4)
    for stop in 1.1005, 1.102:
        mt5.order_send(BUY | {"type": 1, "sl": stop})
    terminal.spread_path = 1, 8, 1, 1
    terminal.advance()
    terminal.set_spread("EURUSD", 300)
    assert trades(terminal)[2:] == [("stop", 1, 1.1005), ("stop", 1, 1.103)]


def test_bars_of_other_timeframes_agree_with_the_history_and_end_now(start):
    terminal, mt5 = start(market=(market := walk(100)), at=54)
    terminal.tick()
    bars, prices = market.bars, ["open", "high", "low", "close"]
    days = mt5.copy_rates_from_pos("EURUSD", D1, 0, 2)
    day = bars[24:48]
    assert days[0].tolist()[:5] == (MONDAY + DAY, day["open"][0], day["high"].max(), day["low"].min(), day["close"][-1])
    assert days["close"][1] == terminal.broker.quote("EURUSD").bid
    assert mt5.copy_rates_from("EURUSD", H4, MONDAY + 9 * HOUR, 2)["open"].tolist() == bars["open"][[4, 8]].tolist()
    minutes = mt5.copy_rates_from_pos("EURUSD", M1, 0, 80)
    assert minutes["time"].tolist() == (bars["time"][53] + 60 * np.arange(80)).tolist()
    hour = minutes[:60]
    assert (hour["open"][0], hour["high"].max(), hour["low"].min(), hour["close"][-1]) == bars[prices][53].tolist()


def test_wrong_silent_and_late_prices(start):
    terminal, mt5 = start(*[RISING] * 5, times=[OPENED + HOUR * hours for hours in (0, 1, 2, 3, 24)])
    mt5.order_send(BUY | {"sl": 1.09})
    terminal.spoil_next_open("EURUSD")
    terminal.advance()
    assert (mt5.symbol_info_tick("EURUSD").bid, len(mt5.positions_get())) == (0.11, 1)
    terminal.tick()
    with terminal.switched(silent={"EURUSD"}):
        terminal.advance()
        assert (mt5.symbol_info_tick("EURUSD").time, mt5.order_send(BUY).retcode) == (OPENED + HOUR + 1199, 10018)
    terminal.advance()
    assert mt5.copy_rates_from_pos("EURUSD", H1, 0, 9)["open"].tolist() == [1.1, 0.11, 1.1]
    terminal.session_delay = 1800
    terminal.advance()
    terminal.inject("symbol_info_tick", {"time": lambda time: time + DAY})
    assert [mt5.symbol_info_tick("EURUSD").time - OPENED - 1800 for _ in range(2)] == [2 * DAY, DAY]
    assert mt5.copy_rates_range("EURUSD", M1, OPENED + DAY, OPENED + 2 * DAY)["time"].tolist() == [OPENED + DAY + 1800]


def test_a_closed_terminal_breaks_the_link_and_refuses_a_new_one(start):
    terminal, mt5 = start()
    terminal.running = False
    assert (mt5.account_info(), mt5.last_error()[0]) == (None, -10002)
    assert (mt5.initialize(), mt5.last_error()[0], len(terminal.initialized)) == (False, -10003, 2)


def test_the_package_refuses_what_the_real_one_does(start):
    terminal, mt5 = start()
    wrong = {"tp": 0, "expiration": 1e9, "order": np.int64(1), "position_by": -1, "magic": 2**64, "comment": "📈" * 15}
    for key, value in wrong.items():
        assert (mt5.order_send(BUY | {key: value}), mt5.last_error()) == (None, (-2, f'Invalid "{key}" argument'))
    assert not terminal.requests
