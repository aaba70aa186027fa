import numpy as np
import pandas as pd
import pytest

from bot.config import load
from bot.data.demo import noise, plant
from bot.data.history.locating import locate
from bot.market.bars import TIMEFRAMES
from tests.cli.running import run
from tests.data.files import BARS, assert_same, read, refusal, table, text

PRICES = ["open", "high", "low", "close"]
SPRING = plant(noise, 2, 1000, start=int(pd.Timestamp("2021-03-01").timestamp())).bars
"""New York's clocks change on 14 March, and Europe's on the 28th."""
IN_UTC = table(SPRING)["time"] - pd.to_timedelta(np.where(table(SPRING)["time"] < "2021-03-14", 2, 3), "h")
BARE = table(SPRING).drop(columns="spread")


@pytest.mark.parametrize("timeframe", TIMEFRAMES)
def test_minutes_are_resampled_as_pandas_does(tmp_path, timeframe):
    minutes = table(plant(noise, 3, 900, seconds=60).bars).sample(frac=0.8, random_state=0).sort_index()
    minutes["spread"] = minutes.index % 7
    ways = {"open": "first", "high": "max", "low": "min", "close": "last", "volume": "sum", "spread": "min"}
    expected = minutes.resample(f"{TIMEFRAMES[timeframe]}s", on="time").agg(ways).dropna()
    bars = read(tmp_path, text(minutes), f"market.timeframe={timeframe}").bars
    assert_same(bars, expected.assign(time=expected.index.astype("datetime64[s]").astype(int)))


def shown_in(zone):
    return IN_UTC.dt.tz_localize("UTC").dt.tz_convert(zone)


@pytest.mark.parametrize(
    ("content", "overrides"),
    [
        (text(BARE.assign(time=shown_in("Europe/Berlin"))), []),
        (text(BARE.assign(time=shown_in("Asia/Kolkata"))), ["market.timezone=Europe/London"]),
        (text(BARE.assign(time=IN_UTC), date_format="%Y-%m-%dT%H:%M:%SZ"), []),
        (text(BARE.assign(time=IN_UTC).rename(columns={"time": "Gmt time"})), []),
        (text(BARE.assign(time=IN_UTC + pd.Timedelta("8h")).rename(columns={"time": "Time (UTC+8)"})), []),
        (text(BARE.assign(time=IN_UTC.astype("datetime64[s]").astype(int))), []),
        (text(BARE.assign(time=IN_UTC - pd.Timedelta("5h"))), ["market.timezone=UTC-5"]),
        (text(BARE.assign(time=shown_in("Europe/Berlin").dt.tz_localize(None))), ["market.timezone=Europe/Berlin"]),
        (BARE.assign(time=shown_in("Asia/Tokyo")).to_parquet(), []),
        (text(BARE.assign(time=SPRING["time"])), []),
        (text(table(SPRING), date_format="%Y-%m-%d %H:%M:%S+00:00"), []),
        (text(BARE, date_format="%Y-%m-%d %H:%M:%S+00:00"), ["market.timezone=server"]),
    ],
    ids=range(12),
)
def test_every_clock_ends_on_the_servers(tmp_path, content, overrides):
    assert_same(read(tmp_path, content, *overrides).bars, SPRING, ["time", "close"])


def test_the_servers_clock_is_a_setting(tmp_path):
    bars = read(tmp_path, text(BARE.assign(time=shown_in("UTC"))), "market.server_timezone=UTC+1").bars
    np.testing.assert_array_equal(table(bars)["time"], IN_UTC + pd.Timedelta("1h"))


def test_an_hour_that_a_clock_shows_twice_is_two_bars(tmp_path):
    local = pd.date_range("2021-10-30 22:00", periods=8, freq="h", tz="Europe/Berlin").tz_localize(None)
    bars = read(tmp_path, text(table()[:8].assign(time=local)), "market.timezone=Europe/Berlin").bars
    assert np.diff(bars["time"]).tolist() == [3600] * 7


def test_a_file_on_an_unstated_clock_is_pointed_out(tmp_path):
    for shift, hour in ("0h", "21:00"), ("8h", "05:00"):
        shifted = table(SPRING).assign(time=IN_UTC + pd.Timedelta(shift))
        assert f"opens at {hour}, so these times are not on" in read(tmp_path, text(shifted)).notes[0]
    assert read(tmp_path, text(table(SPRING))).notes == ()


@pytest.mark.parametrize("volume", [0, 1])
def test_flat_weekend_filler_is_dropped(tmp_path, volume):
    filled = table().set_index("time").asfreq("h")
    last = filled["close"].ffill()
    filled = filled.fillna(dict.fromkeys(PRICES, last) | {"volume": volume, "spread": 0})
    assert_same(read(tmp_path, text(filled.reset_index())).bars)


def test_a_market_that_trades_at_weekends_keeps_them(tmp_path):
    every_day = table().assign(time=pd.date_range("2021-01-01", periods=len(BARS), freq="h"))
    assert len(read(tmp_path, text(every_day)).bars) == len(BARS)


@pytest.mark.parametrize(("floor", "charged"), [(25, 25), (0, 10)])
def test_a_file_without_spreads_is_not_free_to_trade(tmp_path, floor, charged):
    market = read(tmp_path, text(BARE), f"costs.min_spread_points={floor}")
    assert (market.bars["spread"] == charged).all()
    assert "No spread" in market.notes[0]


def test_an_unknown_symbol_without_spreads_asks_for_one(tmp_path):
    costs = "digits=5, contract_size=1, volume_min=1, min_spread_points=0, swap_long=0, swap_short=0, conversion_rate=1"
    assert "lacks spreads" in refusal(tmp_path, text(BARE), f"costs={{{costs}}}", name="COINUSD.csv")


def test_spreads_are_put_into_the_symbols_points(tmp_path):
    gold = table().assign(**{price: (table()[price] * 1501).round(3) for price in PRICES}, spread=250)
    assert (read(tmp_path, text(gold), name="XAUUSD.csv").bars["spread"] == 25).all()
    assert_same(read(tmp_path, text(table().assign(spread=0.00008))).bars)
    four_digits = table().round(dict.fromkeys(PRICES, 4))
    assert read(tmp_path, text(four_digits.assign(spread=2))).bars["spread"][0] == 20
    assert read(tmp_path, text(four_digits)).bars["spread"][0] == 8


@pytest.mark.parametrize(
    ("spec", "symbol", "file"),
    [
        ("usdjpy_H1.csv", "USDJPY", "usdjpy_H1.csv"),
        ("history.csv", "GBPUSD.a", "history.csv"),
        ("GBPUSD60.csv", "GBPUSD.a", "GBPUSD60.csv"),
        ("US30_M1.csv", "US30", "US30_M1.csv"),
        ("xauusd=EURUSD/a=b.csv", "XAUUSD", "EURUSD/a=b.csv"),
    ],
)
def test_the_symbol_is_the_named_one_then_the_files_then_the_configured(spec, symbol, file):
    found, path, _ = locate(spec, load(None, ["market.symbols=['GBPUSD.a', 'US30']"]))
    assert (found, path.as_posix()) == (symbol, file)


def test_inspect_shows_gaps_and_what_is_missing(tmp_path):
    frame = table(SPRING)[["time", *PRICES]].drop(range(30, 35))
    (tmp_path / "a.csv").write_text(text(frame[frame["time"].dt.hour > 0]))
    facts = run("inspect", tmp_path / "a.csv", "--json").json
    assert facts["missing"] == ["spread", "volume"]
    assert facts["longest_gaps"] == [{"after": "2021-03-02T05:00:00", "before": "2021-03-02T11:00:00", "bars": 5}]
    assert facts["last_close"] == SPRING["close"][-1]
    assert "after 2021-03-02T05:00:00" in run("inspect", tmp_path / "a.csv").out


def test_inspect_reads_a_symbol_whose_terms_are_unknown(tmp_path):
    (tmp_path / "EURGBP.csv").write_text(text())
    assert "cannot be traded yet" in run("inspect", tmp_path / "EURGBP.csv", "--json").json["notes"][0]


@pytest.mark.parametrize("fill", ["ffill", "bfill"])
def test_copies_that_fill_the_weekends_are_dropped(tmp_path, fill):
    filled = getattr(table().set_index("time").asfreq("h"), fill)().reset_index()
    assert_same(read(tmp_path, text(filled)).bars)
