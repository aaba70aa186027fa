"""Targets and resting orders, as small tables of candles. The spread is 10 points, and one lot makes a dollar a point.

Prices are written in pips from 1.1000, so (0, 30, -5, 20) is a candle that opens at 1.1000 and closes at 1.1020.
"""

from itertools import pairwise

import numpy as np
import pytest

from bot.brokers.port import Cancel, Order, Place, Protect
from bot.brokers.simulator.broker import SimulatedBroker
from bot.config.broker import Simulator
from bot.market.bars import BAR
from bot.market.market import Watched
from kernels.errors import UserError
from tests.brokers.markets import DAY, HOUR, MONDAY, built_from, candles, walk

CALM = (0, 2, -2, 0)
TEN = MONDAY + 10 * HOUR


def price(pips):
    return 0.0 if pips is None else round(1.1 + pips / 10_000, 5)


def market(*rows, **options):
    return candles([tuple(map(price, row)) for row in rows], **options)


def opened(*markets, **account):
    broker = SimulatedBroker(markets, Simulator(**account))
    broker.advance()
    return broker


def place(lots, entry, stop=None, target=None, expires=0):
    return Place("EURUSD", lots, 1, price(entry), price(stop), price(target), expires)


def enter(lots, stop=None, target=None):
    return Order("EURUSD", lots, 1, price(stop), target=price(target))


def story(broker):
    """Plays to the end as the cycle would, with the first fill cancelling all other orders."""
    while True:
        while broker.play():
            for order in broker.resting():
                broker.send(Cancel(order.symbol, order.id))
        if not broker.advance():
            return [(deal.cause, round((deal.price - 1.1) * 10_000, 1)) for deal in broker.deals(0)]


@pytest.mark.parametrize(
    ("lots", "target", "bar", "fill"),
    [
        pytest.param(1, 20, (0, 19.9, -5, 0), None, id="a long's is missed by a point"),
        pytest.param(1, 20, (0, 20, -5, 0), 20, id="a long's is touched by the bid"),
        pytest.param(1, 20, (30, 40, 0, 0), 30, id="a long's is gapped"),
        pytest.param(-1, -20, (0, 5, -20.9, 0), None, id="a short's is passed by the bid alone"),
        pytest.param(-1, -20, (0, 5, -21, 0), -20, id="a short's is touched by the ask"),
        pytest.param(-1, -20, (-30, 0, -40, 0), -29, id="a short's is gapped"),
    ],
)
def test_a_target_fills_at_its_level_or_better_and_never_slips(lots, target, bar, fill):
    broker = opened(market(CALM, bar, slippage_points=2))
    broker.send(enter(lots, target=target))
    assert story(broker)[1:] == ([] if fill is None else [("target", fill)])


@pytest.mark.parametrize(
    ("lots", "entry", "bar", "fill"),
    [
        pytest.param(1, 20, (0, 18.9, -5, 0), None, id="a buy stop is missed"),
        pytest.param(1, 20, (0, 19, -5, 0), 20.2, id="a buy stop is touched by the ask, and slips"),
        pytest.param(1, 20, (30, 40, 0, 0), 31.2, id="a buy stop is gapped"),
        pytest.param(-1, -20, (0, 5, -19.9, 0), None, id="a sell stop is missed"),
        pytest.param(-1, -20, (0, 5, -50, 0), -20.2, id="a sell stop is run through"),
        pytest.param(-1, -20, (-30, 0, -40, 0), -30.2, id="a sell stop is gapped"),
        pytest.param(1, -20, (0, 5, -20.9, 0), None, id="a buy limit is passed by the bid alone"),
        pytest.param(1, -20, (0, 5, -21, 0), -20, id="a buy limit is touched by the ask"),
        pytest.param(1, -20, (-30, 0, -40, 0), -29, id="a buy limit is gapped"),
        pytest.param(-1, 20, (0, 19.9, -5, 0), None, id="a sell limit is passed by the ask alone"),
        pytest.param(-1, 20, (0, 50, -5, 0), 20, id="a sell limit is run through"),
        pytest.param(-1, 20, (30, 40, 0, 0), 30, id="a sell limit is gapped"),
    ],
)
def test_a_resting_order_fills_on_its_side_of_the_spread(lots, entry, bar, fill):
    broker = opened(market(CALM, bar, slippage_points=2))
    broker.send(place(lots, entry))
    assert story(broker) == ([] if fill is None else [("program", fill)])
    assert len(broker.resting()) == (fill is None)


@pytest.mark.parametrize(
    ("requests", "bar", "fills", "doubtful"),
    [
        pytest.param([enter(1, -20, 20)], (0, 30, -30, -5), [1, -20], 1, id="stop and target, a falling bar"),
        pytest.param([enter(1, -20, 20)], (0, 30, -30, 25), [1, -20], 1, id="stop and target, a rising bar"),
        pytest.param([enter(-1, 20, -20)], (0, 30, -30, 5), [0, 20], 1, id="a short's stop and target"),
        pytest.param([enter(1, -20, 20)], (0, 30, -10, -5), [1, 20], 0, id="the target alone"),
        pytest.param([place(1, 10, -10, 25)], (0, 30, -20, 28), [10, -10], 1, id="the low may have come before a stop"),
        pytest.param([place(1, 10, -10, 25)], (0, 20, -20, -15), [10, -10], 0, id="a close beyond the stop is certain"),
        pytest.param([place(1, 10, -10, 25)], (0, 30, -5, 0), [10, 25], 0, id="a target beyond a stop is certain"),
        pytest.param([place(1, -10, -30, 10)], (0, 20, -20, 5), [-10], 1, id="the high may have come before a limit"),
        pytest.param([place(1, -10, -30, 10)], (0, 20, -20, 15), [-10, 10], 0, id="a close beyond the target too"),
        pytest.param([place(1, -10, -30, 50)], (0, 20, -40, 15), [-10, -30], 0, id="a stop beyond a limit is certain"),
        pytest.param([place(-1, 10, 30, -10)], (0, 20, -20, -5), [10], 1, id="the low may have come before a limit"),
        pytest.param([place(1, 10), place(-1, -10)], (0, 30, -20, 25), [-10], 1, id="a bracket, in a rising bar"),
        pytest.param([place(1, 10), place(-1, -10)], (0, 20, -30, -25), [10], 1, id="a bracket, in a falling bar"),
        pytest.param([place(1, -10), place(-1, 10)], (0, 30, -20, 25), [10], 1, id="a bracket of limits"),
        pytest.param([place(1, 10), place(-1, -10)], (0, 30, -5, 25), [10], 0, id="one side of a bracket"),
    ],
)
def test_a_bar_that_could_have_gone_either_way_counts_against_the_trader(requests, bar, fills, doubtful):
    broker = opened(market(bar))
    for request in requests:
        broker.send(request)
    assert ([pips for _, pips in story(broker)], broker.doubtful) == (fills, doubtful)


def test_a_loss_limit_comes_before_a_target_in_the_same_bar():
    broker = opened(market((0, 30, -30, -5)))
    broker.send(enter(1, target=20))
    assert broker.play(floor=9800)
    assert broker.account().equity == 9800


def test_play_pauses_at_a_fill_whose_deal_names_the_order():
    broker = opened(market((0, 30, -5, 25)))
    order = broker.send(place(0.5, 10, -20, 40, TEN + DAY)).order
    assert broker.resting() == [(order, "EURUSD", 1, 0.5, 1.101, 1.098, 1.104, TEN + DAY)]
    assert broker.play()
    [deal], [held] = broker.deals(0), broker.positions()
    assert (deal.order, deal.kind, deal.cause, broker.quote("EURUSD").ask) == (order, "in", "program", 1.101)
    assert (held.stop, held.target, broker.resting()) == (1.098, 1.104, [])
    assert not broker.play()


def test_a_stop_order_that_gaps_past_its_own_target_loses_the_spread():
    broker = opened(market(CALM, (50, 60, 45, 55)))
    broker.send(place(1, 10, -10, 30))
    assert story(broker) == [("program", 51), ("target", 50)]


def test_margin_is_checked_at_the_fill_and_an_order_that_lacks_it_is_deleted():
    broker = opened(market(CALM, (0, 30, -5, 25)))
    assert broker.send(place(5, 10)).outcome == "done"
    broker.send(enter(5))
    assert (story(broker), broker.resting()) == ([("program", 1)], [])


@pytest.mark.parametrize(("minutes", "filled"), [(60, False), (80, False), (100, True), (120, True)])
@pytest.mark.parametrize("close", [-15, 15])
def test_an_order_expires_at_the_nearer_end_of_its_bar_whichever_way_that_ran(minutes, filled, close):
    broker = opened(market(CALM, (0, 20, -20, close), CALM))
    broker.send(place(1, -10, expires=TEN + 60 * minutes))
    assert (bool(story(broker)), broker.resting()) == (filled, [])


def test_an_expired_order_is_not_filled_by_the_next_gap():
    broker = opened(market(CALM, (30, 40, 25, 30)))
    broker.send(place(1, 10, expires=TEN + HOUR))
    assert story(broker) == []


@pytest.mark.parametrize(
    ("request_", "reason"),
    [
        (enter(1, -5, 5), ""),
        (enter(1, -4.5), "invalid stops"),
        (enter(1, target=4.5), "invalid stops"),
        (enter(1, target=-10), "invalid stops"),
        (enter(1, -10.2), "invalid stops"),
        (enter(1, float("nan")), "invalid stops"),
        (enter(-1, 6, -4), ""),
        (enter(-1, 5.5), "invalid stops"),
        (place(1, 6, 1, 11), ""),
        (place(1, 5.5), "invalid price"),
        (place(1, -3.5), "invalid price"),
        (place(-1, 4.5), "invalid price"),
        (place(1, 10.2), "invalid price"),
        (place(1, 10, 5.5), "invalid stops"),
        (place(-1, -10, target=-5), "invalid stops"),
        (place(0.015, 10), "invalid volume"),
        (place(1, 10, expires=TEN), "invalid expiration"),
        (Protect("EURUSD", 7, 1.09, 0), "position already closed"),
        (Cancel("EURUSD", 7), "order already gone"),
    ],
)
def test_levels_keep_the_stops_level_and_lie_on_the_tick(request_, reason):
    assert opened(market(CALM, stops_level=50, tick_points=5)).send(request_).reason == reason


def test_protect_moves_and_removes_levels_and_leaves_a_near_one_alone():
    broker = opened(market(CALM, (18, 19, 17, 18), (18, 30, 5, 10), stops_level=50))
    held = broker.send(enter(1, -20, 20)).order
    broker.advance()
    assert broker.send(Protect("EURUSD", held, price(14), price(20))).reason == "invalid stops"
    assert broker.send(Protect("EURUSD", held, price(1), price(20))).outcome == "done"
    assert broker.send(Protect("EURUSD", held, price(8), 0)).outcome == "done"
    assert story(broker)[1:] == [("stop", 8)]


def test_near_its_level_a_position_or_order_is_frozen_until_the_history_ends():
    broker = opened(market(CALM, (17, 18, 16, 17), freeze_level=30))
    held, order = broker.send(enter(1, -20, 20)).order, broker.send(place(1, 21)).order
    broker.advance()
    requests = (
        Protect("EURUSD", held, price(0), price(50)),
        Order("EURUSD", -1, 1, closes=held),
        Cancel("EURUSD", order),
    )
    assert {broker.send(request)[:3] for request in requests} == {("refused", "frozen", "later")}
    broker.advance()
    assert {broker.send(request).outcome for request in requests} == {"done"}


def test_a_loss_limit_is_met_on_the_tick():
    broker = opened(market((0, 10, -100, 5), tick_points=25))
    broker.send(enter(1))
    assert broker.play(floor=9800)
    assert broker.quote("EURUSD").bid == 1.098


def minutes(*rows, spread=10):
    fine = market(*rows, times=[TEN + 60 * minute for minute in range(len(rows))])
    fine.bars["spread"] = spread
    return built_from(fine, HOUR)


def test_finer_bars_settle_what_came_first():
    broker = opened(minutes(CALM, (0, 30, 0, 10), (10, 10, -30, 5)))
    broker.send(enter(1, -20, 20))
    assert (story(broker)[1:], broker.doubtful) == ([("target", 20)], 0)
    assert TEN + 60 < broker.deals(0)[-1].time < TEN + 120


def test_finer_bars_bring_their_own_gaps_and_spreads():
    broker = opened(minutes(CALM, CALM, CALM, (-30, -25, -35, -30), spread=[20, 10, 150, 10]))
    broker.send(enter(1, -20))
    broker.send(enter(-1, 16))
    assert story(broker) == [("program", 2), ("program", 0), ("stop", 16), ("stop", -30)]


def test_finer_bars_that_do_not_add_up_to_the_bar_are_not_used():
    hour = minutes(CALM, (0, 30, 0, 10), (10, 10, -30, 5))
    broker = opened(hour._replace(finer=(hour.finer[0][:2],)))
    broker.send(enter(1, -20, 20))
    assert story(broker)[1:] == [("stop", -20)]


def days(*rows, **options):
    return market(*rows, times=[MONDAY + DAY * day for day in range(len(rows))], **options)


@pytest.mark.parametrize("bar", [(0, 90, -60, 80), (0, 60, -90, -80)])
def test_early_in_a_long_bar_an_order_fills_at_the_open_and_all_the_bar_is_still_to_come(bar):
    broker = opened(days(bar, CALM))
    assert broker.play(until=MONDAY + 2 * HOUR)
    assert broker.quote("EURUSD")[:2] == (MONDAY + 2 * HOUR, 1.1)
    broker.send(enter(1, -50))
    broker.send(enter(-1, 50))
    assert sorted(pips for _, pips in story(broker)) == [-50, 0, 1, 50]
    assert all(deal.time >= MONDAY + 2 * HOUR for deal in broker.deals(0))


def test_late_in_a_long_bar_the_pause_waits_for_the_close_and_no_stop_is_escaped():
    broker = opened(days((0, 90, -60, 80), CALM))
    broker.send(enter(-1, 85))
    assert broker.play(until=MONDAY + 22 * HOUR)
    assert broker.quote("EURUSD")[:2] == (MONDAY + DAY - 1, 1.108)
    assert broker.deals(0)[-1].cause == "stop"
    assert broker.deals(0)[-1].time < MONDAY + 22 * HOUR
    assert not broker.play(until=MONDAY + 22 * HOUR)


def test_with_finer_bars_a_pause_has_that_moments_price_while_a_symbol_without_them_shows_its_open():
    hours, gold = walk(48), walk(48, "XAUUSD", price=2000)
    broker = opened(built_from(hours, DAY), built_from(gold, DAY)._replace(finer=()))
    assert broker.play(until=MONDAY + 2 * HOUR)
    assert broker.quote("EURUSD").bid == hours.bars["open"][2]
    assert broker.quote("XAUUSD").bid == gold.bars["open"][0]
    # Gold could be bought at its price of midnight, so nothing later may be read.
    assert len(broker.bars("EURUSD", 9, "H1")) == 0
    assert broker.play(until=MONDAY + 22 * HOUR)
    assert broker.quote("XAUUSD")[:2] == (MONDAY + DAY - 1, gold.bars["close"][23])


def outcome(market, requests):
    broker = opened(market)
    for request in requests:
        broker.send(request)
    return story(broker), broker.account().equity, broker.doubtful


def test_no_real_path_does_worse_than_its_bar_and_without_doubt_they_agree():
    """Each finer bar is one step of a pip, so its path leaves no room for doubt."""
    random, doubts = np.random.default_rng(0), 0
    for _ in range(250):
        path = np.r_[0, random.choice([-1, 1], 60).cumsum()]
        fine = minutes(*[(a, max(a, b), min(a, b), b) for a, b in pairwise(path)])
        entry, (risk, reward) = random.choice([-5, -3, 3, 5]), random.integers(3, 9, 2)
        bracket = [place(1, entry, entry - risk, entry + reward), place(-1, -entry, risk - entry, -entry - reward)]
        orders = [[bracket[0]], [bracket[1]], bracket][random.integers(3)]
        real, assumed = outcome(fine, orders), outcome(fine._replace(finer=()), orders)
        assert real[2] == 0
        assert assumed[1] <= real[1]
        assert assumed[2] or assumed == real
        doubts += assumed[2]
    assert 25 < doubts < 225


def test_other_timeframes_and_symbols_come_from_the_whole_file_and_hold_no_unfinished_bar():
    euro, gold = walk(24 * 300), walk(24 * 300, "XAUUSD", price=2000)
    start = int(euro.bars["time"][24 * 250 + 23])
    broker = SimulatedBroker([euro._replace(also=(Watched("XAUUSD", gold.bars, "gold"),))], Simulator(), start)
    broker.advance()
    daily = broker.bars("EURUSD", 200, "D1")
    assert daily["close"].tolist() == euro.bars["close"][24 * 50 + 23 : 24 * 250 : 24].tolist()
    assert broker.bars("XAUUSD", 5).tolist() == gold.bars[24 * 250 + 18 : 24 * 250 + 23].tolist()
    broker.play()
    assert broker.bars("XAUUSD", 1, "H4")["time"] == start - 7 * HOUR
    broker.advance()
    assert broker.bars("EURUSD", 1, "D1")["close"] == euro.bars["close"][24 * 250 + 23]
    assert daily.dtype == BAR
    with pytest.raises(UserError, match="M15 bars of XAUUSD cannot be built from the H1 bars of gold"):
        broker.bars("XAUUSD", 5, "M15")
    with pytest.raises(UserError, match="no bars of US30: give its history with --also"):
        broker.bars("US30", 5)


def test_names_a_symbol_whose_history_ends_before_the_others():
    broker = SimulatedBroker([market(CALM, CALM, CALM), candles([(2000,) * 4] * 2, "XAUUSD")], Simulator())
    assert [list(broker.ending()) for _ in iter(broker.advance, [])] == [[], ["XAUUSD"], []]
