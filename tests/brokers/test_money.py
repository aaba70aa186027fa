import csv
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.brokers.port import Order
from bot.brokers.simulator.broker import SimulatedBroker
from bot.config import Config
from bot.config.broker import Simulator
from bot.data.catalogue import terms_for
from bot.market import money
from tests.brokers.markets import DAY, HOUR, MONDAY, walk

DEALS = Path(__file__).parents[3] / "shared" / "data" / "deals"
EURUSD, USDJPY, GOLD = (terms_for(symbol, Config()) for symbol in ("EURUSD", "USDJPY", "XAUUSD"))


def round_trips(symbol):
    if not DEALS.exists():
        pytest.skip("the Strategy Tester's reports are not at hand")
    with (DEALS / f"{symbol}.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert rows
    return [row | {"lots": float(row["volume"]) * (1 if row["side"] == "buy" else -1)} for row in rows]


def seconds(text):
    return int(datetime.strptime(text, "%Y.%m.%d %H:%M:%S").replace(tzinfo=UTC).timestamp())


@pytest.mark.parametrize("symbol", ["AUDUSD", "EURUSD", "USDCAD", "USDJPY", "XAUUSD"])
def test_profit_equals_the_strategy_testers_to_the_cent(symbol):
    terms, rows = terms_for(symbol, Config()), round_trips(symbol)
    ours = [money.profit(terms, row["lots"], float(row["open_price"]), float(row["close_price"])) for row in rows]
    assert ours == [float(row["profit"]) for row in rows]


def test_commission_equals_the_strategy_testers_to_the_cent():
    rows = [row for row in round_trips("AUDUSD") if float(row["commission_in"])]
    ours = [money.commission(replace(EURUSD, commission=3.5), row["lots"]) for row in rows]
    assert len(rows) > 100
    assert ours == [float(row["commission_in"]) for row in rows]


@pytest.mark.parametrize(("report", "long", "short"), [("3MACD", -2.961, -1.212), ("DHLAOS", -2.964, -1.211)])
def test_swap_equals_the_strategy_testers_to_the_cent(report, long, short):
    """The reports state no rates, so these two are fitted to each report's 150 trades."""
    terms = replace(terms_for("AUDUSD", Config()), swap_long=long, swap_short=short)
    rows = [row for row in round_trips("AUDUSD") if row["report"] == report]
    ours = [money.swap(terms, row["lots"], 1, seconds(row["open_time"]), seconds(row["close_time"])) for row in rows]
    assert ours == [float(row["swap"]) for row in rows]


def test_half_a_cent_rounds_away_from_zero():
    assert [money.cents(amount) for amount in (1.295, -1.295, 0.125, 2.675, 1.2949)] == [1.3, -1.3, 0.13, 2.68, 1.29]


def test_profit_and_margin_are_in_the_accounts_currency():
    assert money.profit(USDJPY, 1.09, 103.821, 104.265) == 464.16
    assert money.profit(replace(USDJPY, inverse=False, conversion_rate=0.007), -1, 160, 161) == -700
    assert money.margin(USDJPY, -2, 150) == 2000
    assert money.margin(replace(GOLD, leverage=2000), 1, 4280.67) == 214.03


@pytest.mark.parametrize(("triple", "nights"), [(3, [1, 1, 3, 1, 1, 0, 0]), (5, [1, 1, 1, 1, 3, 0, 0])])
def test_swap_is_charged_on_weekday_nights_and_threefold_on_one(triple, nights):
    terms = replace(EURUSD, swap_long=-1, triple_swap_day=triple)
    evenings = [MONDAY + day * DAY + 23 * HOUR for day in range(7)]
    assert [-money.swap(terms, 1, 1.1, evening, evening + HOUR) for evening in evenings] == nights


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.floats(0, 5000), st.integers(1, 5000), st.sampled_from([1, -1]), st.sampled_from([0.01, 0.1, 0.5]))
def test_a_size_for_a_risk_is_the_largest_that_stays_within_it(amount, points, side, step):
    terms = replace(USDJPY, commission=7, volume_min=step, volume_step=step, volume_max=1000)
    stop = 150 - side * points / 1000
    lots, loss = money.lots_for_risk(terms, amount, side, 150, stop), money.loss_at_stop(terms, side, 150, stop)
    assert lots * loss <= amount + 1e-4 < (lots + step) * loss + 2e-4
    filled = money.profit(terms, side, 150 + side * 0.001, stop - side * 0.001) + money.commission(terms, 1)
    assert loss == pytest.approx(-filled, abs=0.05)


def test_sizes_round_down_to_the_step_and_under_the_minimum_to_nothing():
    assert [money.round_lots(EURUSD, lots) for lots in (0.29, 0.019, -0.579, 0.009, 500)] == [0.29, 0.01, -0.57, 0, 100]


def test_a_stop_keeps_the_brokers_distance_and_lies_on_a_tick():
    terms = replace(GOLD, stops_level=30, tick_points=25)
    assert money.stop_price(terms, 1, 2000.00, 2000.25, 3.1) == 1997
    assert money.stop_price(terms, -1, 2000.00, 2000.25, 0.01) == 2000.75


@pytest.mark.parametrize(
    ("symbol", "price", "error"), [("EURUSD", 1.1, 0.01), ("XAUUSD", 2000, 0.01), ("USDJPY", 150, 15)]
)
def test_the_tables_add_up_to_the_simulators_net_profit(symbol, price, error):
    """With USDJPY a trade is converted once, at its close, and the tables convert bar by bar."""
    market = walk(1500, symbol, price=price, commission=7, swap_long=-6, swap_short=2)
    wanted = np.random.default_rng(1).integers(-1, 2, 500).repeat(3)
    broker = SimulatedBroker([market], Simulator(balance=1e6))
    for lots in [*wanted.tolist(), 0]:
        broker.advance()
        for held in broker.positions():
            if held.lots != lots:
                broker.send(Order(symbol, -held.lots, 1, closes=held.id))
        if lots and not broker.positions():
            broker.send(Order(symbol, lots, 1))
    tables, change = (
        money.tables(market.bars, market.terms, Config().quiet_hours()),
        np.diff(wanted, prepend=0, append=0),
    )
    costs = np.append(tables.buy, tables.buy[-1]) @ change.clip(0) - np.append(
        tables.sell, tables.sell[-1]
    ) @ change.clip(None, 0)
    total = tables.long @ (wanted > 0) + tables.short @ (wanted < 0) - costs
    assert broker.account().balance - 1e6 == pytest.approx(total, abs=error)
    assert tables.may_trade[:4].tolist() == [False, False, True, True]
