"""Several files, symbols and currencies in one account, and the kinds of file that traders bring."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from bot.config import load
from bot.data.history import load_markets
from bot.market.bars import resampled
from bot.research.replay import replay
from kernels.errors import UserError
from strategies.baselines import BASELINES
from tests.brokers.markets import DAY, HOUR, MONDAY, walk
from tests.cli.running import run
from tests.data.files import SHARED, assert_same, needs_shared, read, refusal, table, text
from tests.engine.plays import Script

FREE = {"commission": 0, "slippage_points": 0, "min_spread_points": 0, "swap_long": 0, "swap_short": 0}
NO_LIMITS = {"risk": {"daily_loss_percent": 0, "max_drawdown_percent": 0}}


def prices(symbol, count=600, price=1.1, seed=0):
    return walk(count, symbol, seed, price, conversion_rate=1).bars


def save(folder, name, bars):
    (folder / name).write_text(text(table(bars)))
    return str(folder / name)


def crossover(markets, *settings):
    strategies = {market.symbol: BASELINES["crossover"](0) for market in markets}
    return replay(load(None, [NO_LIMITS, *settings]), markets, strategies, int(markets[0].bars["time"][1]))


@pytest.mark.parametrize(
    ("name", "price", "symbol"),
    [("DJ30.cash_H1.csv", 35_000, "DJ30"), ("USTECm_H1.csv", 15_000, "USTEC"), ("xagusd.csv", 25, "XAGUSD")],
)
def test_a_known_market_has_terms_under_a_brokers_name_whatever_is_configured(tmp_path, name, price, symbol):
    market = read(tmp_path, text(table(prices("XAUUSD", price=price))), "market.symbols=['XAUUSD']", name=name)
    assert market.symbol.upper().startswith(symbol) and market.terms.contract_size == (5000 if price == 25 else 1)


def test_an_unknown_symbol_is_never_traded_as_another_and_its_table_can_be_pasted(tmp_path):
    content = text(table(prices("EURUSD", price=0.9)))
    assert "SUIUSD are not known" in refusal(tmp_path, content, name="SUIUSD_H1.csv")
    message = run("replay", "--data", tmp_path / "SUIUSD_H1.csv").err
    assert run("inspect", tmp_path / "SUIUSD_H1.csv", "--json").json["symbol"] == "SUIUSD"
    (tmp_path / "config.toml").write_text(message[message.index("[symbols") :])
    assert load_markets([str(tmp_path / "SUIUSD_H1.csv")], load(tmp_path / "config.toml"))[0].symbol == "SUIUSD"
    assert "taken for EURUSD" in read(tmp_path, content, name="export.csv").notes[0]


def test_prices_a_thousand_times_too_large_are_named_so(tmp_path):
    bars = prices("USDJPY", price=150)
    for field in "open", "high", "low", "close":
        bars[field] = (1000 * bars[field]).round()
    assert "1,000 times too large" in refusal(tmp_path, text(table(bars)), name="USDJPY.csv")


def test_a_zip_another_code_page_and_an_extra_cell_give_the_same_bars(tmp_path):
    bars, packed = prices("EURUSD"), io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("DAT_EURUSD.csv", text(table(bars)))
        archive.writestr("status.txt", "HistData.com (c) 2012\nGap of 60s found")
    head, *lines = text(table(bars)).splitlines()
    assert_same(read(tmp_path, packed.getvalue(), name="EURUSD.zip").bars, bars)
    assert_same(read(tmp_path, text(table(bars).assign(day="Понедельник")).encode("cp1251")).bars, bars)
    assert_same(read(tmp_path, "\n".join([head, *(f"{line},0" for line in lines)])).bars, bars)


def test_ticks_make_bars_and_a_stop_meets_their_spread(tmp_path):
    times = MONDAY + 60 * np.arange(30 * 60)
    bid = (1.1 + 0.0005 * (np.arange(len(times)) % 2)).round(5)
    ask = (bid + np.where(times == MONDAY + 25 * HOUR + 600, 0.005, 0.0001)).round(5)
    stamps = pd.to_datetime(times, unit="s")
    ticks = {
        "<DATE>": stamps.strftime("%Y.%m.%d"),
        "<TIME>": stamps.strftime("%H:%M:%S.000"),
        "<BID>": bid,
        "<ASK>": ask,
    }
    market = read(tmp_path, text(pd.DataFrame(ticks), sep="\t"))
    assert (len(market.bars), market.bars[3].tolist()[1:5]) == (30, (1.1, 1.1005, 1.1, 1.1005))
    start = MONDAY + 20 * HOUR
    trade = replay(load(None, []), [market], {"EURUSD": Script(-1, start=start)}, start).trades.iloc[0]
    assert (trade["cause"], trade["exit_time"].timestamp()) == ("stop", MONDAY + 25 * HOUR + 600)


def test_the_hour_that_autumn_repeats_gives_no_look_ahead(tmp_path):
    bars = prices("EURUSD", 96, price=60_000)
    bars["time"] = int(np.datetime64("2024-11-02T20:00", "s").astype(int)) + 900 * np.arange(96)
    bars["open"][1:] = bars["close"][:-1]
    bars["high"], bars["low"] = np.maximum(bars["high"], bars["open"]), np.minimum(bars["low"], bars["open"])
    market = read(tmp_path, text(table(bars)), "market.timezone='UTC'", "market.timeframe='M15'", name="BTCUSD.csv")
    assert (market.bars["open"][1:] == market.bars["close"][:-1]).all() and "repeated hour" in market.notes[0]


def test_a_zone_can_be_set_for_one_symbol(tmp_path):
    files = [save(tmp_path, f"{symbol}.csv", prices(symbol)) for symbol in ("EURUSD", "GBPUSD")]
    euro, pound = load_markets(files, load(None, ["symbols.GBPUSD.market.timezone='UTC'"]))
    assert pound.bars["time"][0] - euro.bars["time"][0] == 2 * HOUR


def test_a_percentage_swap_is_a_share_of_each_nights_price(tmp_path):
    bars = prices("XAUUSD", 24 * 20, price=4000)
    bars["time"] = MONDAY + HOUR * np.arange(len(bars))
    market = read(tmp_path, text(table(bars)), name="BTCUSD.csv")
    config = load(None, ["risk.lots=0.1", "risk.stop_atr=0"])
    swap = replay(config, [market], {"BTCUSD": Script(1, start=0)}, MONDAY + 5 * HOUR).trades["swap"][0]
    assert swap == pytest.approx((0.1 * bars["close"][23:-1:24] * 0.2 / 360).sum(), abs=0.1)


def test_a_cross_takes_each_moments_rate_or_names_the_file_that_would_serve(tmp_path):
    yen, cross = prices("USDJPY", price=150, seed=1), prices("EURJPY", price=160)
    files = save(tmp_path, "EURJPY.csv", cross), save(tmp_path, "USDJPY.csv", yen)
    with pytest.raises(UserError, match=r"EURJPY\.csv.*USDJPY with --also"):
        load_markets(files[:1], load(None, []))
    trades = crossover(
        load_markets(files[:1], load(None, [{"costs": FREE}]), files[1:]), "risk.lots=0.1", "risk.stop_atr=0"
    ).trades
    trades = trades[trades["cause"] == "signal"]
    rate = yen["open"][yen["time"].searchsorted(trades["exit_time"].astype("int64"))]
    gain = np.where(trades["side"] == "long", 1, -1) * (trades["exit_price"] - trades["entry_price"]) * 10_000
    assert len(trades) > 10 and trades["net"].tolist() == pytest.approx((gain / rate).tolist(), abs=0.0051)


@needs_shared
@pytest.mark.parametrize(("cross", "pair", "power"), [("GBPJPY", "USDJPY", -1), ("EURGBP", "GBPUSD", 1)])
def test_real_crosses_equal_a_calculation_by_hand(cross, pair, power):
    files = [str(SHARED / "basket" / f"{symbol}_H1.parquet") for symbol in (cross, pair)]
    [market] = load_markets(files[:1], load(None, [{"costs": FREE}]), files[1:])
    trades = crossover([market.between(int(market.bars["time"][-9000]))], "risk.lots=0.1", "risk.stop_atr=0").trades
    rates = pd.Series(market.also[0].bars["open"], pd.to_datetime(market.also[0].bars["time"], unit="s"))
    trades = trades[trades["exit_time"].isin(rates.index) & (trades["cause"] == "signal")]
    gain = np.where(trades["side"] == "long", 1, -1) * (trades["exit_price"] - trades["entry_price"]) * 10_000
    expected = gain * rates[trades["exit_time"]].to_numpy() ** power
    assert len(trades) > 200 and trades["net"].tolist() == pytest.approx(expected.tolist(), abs=0.0051)


def test_symbols_with_their_own_sessions_and_dates_make_together_what_each_makes_alone(tmp_path):
    index = prices("XAUUSD", 900, price=5000, seed=2)[100:700]
    index = index[(index["time"] // HOUR % 24 >= 10) & (index["time"] // DAY != index["time"][200] // DAY)]
    files = save(tmp_path, "EURUSD_H1.csv", prices("EURUSD", 900)), save(tmp_path, "US500_H1.csv", index)
    words = "replay", "--strategy", "crossover", "--json", "--data"
    together, alone = run(*words, tmp_path), [run(*words, file).json for file in files]
    assert [own["net_profit"] for own in together.json["symbols"].values()] == [each["net_profit"] for each in alone]
    assert "US500" in together.json["notes"][-1] and alone[1]["trades"] > 5


def test_files_that_contradict_each_other_or_do_not_overlap_are_named(tmp_path):
    bars = prices("EURUSD")
    first, other = save(tmp_path, "EURUSD_a.csv", bars[:300]), save(tmp_path, "EURUSD_b.csv", prices("EURUSD", seed=1))
    later = save(tmp_path, "GBPUSD.csv", bars[400:])
    for second in other, later:
        with pytest.raises(UserError) as refused:
            load_markets([first, second], load(None, []))
        assert first in str(refused.value) and second in str(refused.value)
    assert_same(load_markets([first, save(tmp_path, "EURUSD_c.csv", bars[250:])], load(None, []))[0].bars, bars)


def test_finer_bars_settle_what_a_long_bar_leaves_in_doubt(tmp_path):
    bars, settings = prices("EURUSD", 6000), ["market.timeframe='D1'", "risk.stop_atr=0.3", "risk.target_atr=0.3"]
    files = save(tmp_path, "EURUSD_D1.csv", resampled(bars, DAY)), save(tmp_path, "EURUSD_H1.csv", bars)
    coarse, fine = (crossover(load_markets(data, load(None, settings)), *settings) for data in (files[:1], files))
    assert coarse.doubtful > 5 > fine.doubtful and len(fine.trades) > 30


def test_one_halt_is_one_event_however_many_symbols_find_no_room():
    markets = [walk(400, symbol, seed) for seed, symbol in enumerate(("EURUSD", "GBPUSD", "AUDUSD"))]
    halts = crossover(markets, "risk.max_drawdown_percent=0.3").halts
    assert halts["kind"].tolist() == ["drawdown"]
