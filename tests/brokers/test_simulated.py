"""Fills, as small tables of candles. The spread is 10 points, and one lot makes a dollar a point."""

from dataclasses import replace

import pytest

from bot.brokers.port import Order, Unavailable
from bot.brokers.simulator.broker import SimulatedBroker
from bot.config.broker import Simulator
from kernels.errors import UserError
from tests.brokers.markets import DAY, HOUR, MONDAY, candles

CALM = (1.1000, 1.1005, 1.0995, 1.1000)


def opened(*markets, **account):
    broker = SimulatedBroker(markets, Simulator(**account))
    broker.advance()
    return broker


def play_out(broker):
    while broker.advance():
        pass
    return broker.deals(0)[-1]


@pytest.mark.parametrize(
    ("lots", "stop", "bar", "price"),
    [
        pytest.param(1, 1.0980, (1.1000, 1.1010, 1.0981, 1.1000), None, id="a long's stop is missed by a pip"),
        pytest.param(1, 1.0980, (1.1000, 1.1010, 1.0980, 1.1000), 1.0980, id="a long's stop is touched"),
        pytest.param(1, 1.0980, (1.1000, 1.1050, 1.0900, 1.0910), 1.0980, id="a long's stop is run through"),
        pytest.param(1, 1.0980, (1.0950, 1.1010, 1.0940, 1.1000), 1.0950, id="a long's stop is gapped"),
        pytest.param(-1, 1.1020, (1.1000, 1.1018, 1.0990, 1.1000), None, id="a short's stop is missed"),
        pytest.param(-1, 1.1020, (1.1000, 1.1019, 1.0990, 1.1000), 1.1020, id="a short's stop is touched by the ask"),
        pytest.param(-1, 1.1020, (1.1040, 1.1050, 1.0990, 1.1000), 1.1041, id="a short's stop is gapped"),
        pytest.param(-1, 0, (1.1000, 1.1200, 1.0990, 1.1000), None, id="no stop"),
    ],
)
def test_a_stop_fills_at_its_level_or_after_a_gap_at_the_open(lots, stop, bar, price):
    broker = opened(candles([CALM, bar]))
    broker.send(Order("EURUSD", lots, 1, stop))
    last = play_out(broker)
    assert (last.price if last.cause == "stop" else None) == price
    assert len(broker.positions()) == (price is None)


def test_a_stop_can_be_hit_on_the_bar_of_the_entry():
    broker = opened(candles([CALM]))
    broker.send(Order("EURUSD", 1, 1, 1.0996))
    last = play_out(broker)
    assert last.profit == -50
    assert MONDAY + 10 * HOUR < last.time < MONDAY + 11 * HOUR


def test_buys_pay_the_spread_with_its_floor_and_every_fill_slips():
    broker = opened(candles([CALM, CALM], spread=0, min_spread_points=8, slippage_points=2, commission=7))
    broker.send(Order("EURUSD", 0.5, 1, 1.0996))
    play_out(broker)
    assert [(deal.price, deal.spread, deal.slippage, deal.commission) for deal in broker.deals(0)] == [
        (1.1001, 4, 1, -3.5),
        (1.09958, 0, 1, 0),
    ]
    assert broker.account().balance == 10_000 - 20 - 4 - 2 - 3.5


def test_swap_builds_up_each_night_and_is_booked_in_proportion():
    evenings = [MONDAY + day * DAY + 23 * HOUR for day in (1, 2, 3, 4, 7)]
    broker = opened(candles([CALM] * 5, times=evenings, swap_long=-1.234))
    broker.send(Order("EURUSD", 1, 1))
    swaps = []
    while broker.advance():
        swaps.append(broker.positions()[0].swap)
    assert swaps == [-1.23, -4.93, -6.16, -7.39]
    broker.send(Order("EURUSD", -0.4, 1, closes=1))
    assert (broker.deals(0)[-1].swap, broker.positions()[0].swap) == (-2.96, -4.43)


def test_a_netting_account_averages_and_reverses():
    broker = opened(candles([CALM, (1.1030, 1.1030, 1.1030, 1.1030)]), hedging=False)
    broker.send(Order("EURUSD", 2, 1))
    broker.advance()
    broker.send(Order("EURUSD", 1, 1))
    assert broker.positions()[0].price == pytest.approx(1.1011)
    broker.send(Order("EURUSD", -9, 0))
    assert (broker.deals(0)[-1].kind, broker.deals(0)[-1].profit) == ("reverse", 570)
    assert broker.positions()[0][:5] == (1, "EURUSD", 0, -6, 1.1030)
    assert broker.account().margin == 6618


def test_stop_out_closes_the_biggest_loser_at_the_level_and_no_more():
    broker = opened(candles([CALM, (1.1000, 1.1000, 1.0920, 1.0920)], spread=0))
    for lots in 1, 8:
        broker.send(Order("EURUSD", lots, 1))
    last = play_out(broker)
    assert (last.cause, last.lots, last.price) == ("stop-out", -8, 1.09438)  # equity 4,942 against a margin of 9,900
    assert [position.lots for position in broker.positions()] == [1]


def test_a_gap_can_leave_the_balance_negative():
    broker = opened(candles([CALM, (1.08, 1.08, 1.08, 1.08)], spread=0))
    broker.send(Order("EURUSD", 9, 1))
    assert (play_out(broker).cause, broker.account().balance) == ("stop-out", -8000)


def test_play_pauses_where_equity_reaches_the_floor_though_the_bar_recovers():
    broker = opened(candles([(1.1000, 1.1010, 1.0900, 1.1005)]))
    broker.send(Order("EURUSD", 1, 1))
    assert broker.play(floor=9800)
    assert (broker.account().equity, broker.quote("EURUSD").bid) == (9800, 1.0981)
    assert not broker.play(floor=9800)
    assert broker.quote("EURUSD").bid == 1.1005


def test_play_pauses_at_a_new_peak_before_the_fall_from_it():
    broker = opened(candles([(1.1000, 1.1050, 1.0950, 1.0990)]))
    broker.send(Order("EURUSD", 1, 1))
    assert broker.play(ceiling=10_000)
    assert broker.account().equity == 10_490
    assert not broker.play(ceiling=10_490)


def test_symbols_share_the_account_and_one_without_a_bar_is_closed():
    gold = candles(
        [(2000, 2000, 2000, 2000), (1990, 1990, 1990, 1990)], "XAUUSD", [MONDAY + 11 * HOUR, MONDAY + 13 * HOUR]
    )
    broker = opened(candles([CALM] * 5), gold)
    with pytest.raises(Unavailable):
        broker.quote("XAUUSD")
    assert broker.advance() == ["EURUSD", "XAUUSD"]
    broker.send(Order("XAUUSD", 1, 1))
    assert broker.send(Order("EURUSD", 8, 1)).reason == "not enough money"
    assert broker.advance() == ["EURUSD"]
    assert broker.send(Order("XAUUSD", -1, 1, closes=1))[:3] == ("refused", "market closed", "later")
    play_out(broker)
    assert broker.send(Order("XAUUSD", -1, 1, closes=1)).outcome == "done"
    assert broker.account().balance == 10_000 - 1010


def test_only_bars_between_start_and_end_are_played_and_earlier_ones_can_be_read():
    market = candles([CALM] * 5)
    broker = SimulatedBroker([market], Simulator(), MONDAY + 12 * HOUR, MONDAY + 14 * HOUR)
    assert [len(broker.bars("EURUSD", 99)) for _ in iter(broker.advance, [])] == [2, 3]


def test_terms_in_two_currencies_are_refused():
    gold = candles([CALM], "XAUUSD")
    with pytest.raises(UserError, match="EUR and USD"):
        opened(candles([CALM]), gold._replace(terms=replace(gold.terms, currency="EUR")))
