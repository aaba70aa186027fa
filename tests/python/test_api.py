import numpy as np
import pandas as pd
import pytest

from bot import api
from bot.data.demo import noise, plant, trend
from bot.data.frames import to_market
from tests.cli.running import run


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def bars():
    return api.demo_bars()[:2000].rename_axis("time")


def test_replay_gives_what_the_command_gives(bars):
    bars.to_csv("EURUSD.csv")
    command = run("replay", "--data", "EURUSD.csv", "--strategy", "random", "--from", "2017-02", "--seed", 4, "--json")
    result = api.replay(api.load_bars("EURUSD.csv"), "random", start=pd.Timestamp("2017-02-01"), seed=4)
    assert result.summary.loc["strategy", "net_profit"] == command.json["net_profit"] != 0
    assert result.trades["net"].sum() == pytest.approx(command.json["net_profit"])
    assert len(result.decisions) == command.json["bars"]


def test_loaded_bars_are_not_converted_twice(bars):
    gold = (bars * [1501, 1501, 1501, 1501, 1, 30]).round(3)
    gold.to_csv("XAUUSD.csv")
    config = api.settings(market={"timezone": "UTC"})
    with pytest.warns(UserWarning, match="XAUUSD.csv"):
        loaded = api.load_bars("XAUUSD.csv", config=config)
    market = to_market(loaded[5:], config)
    assert (market.symbol, market.bars["spread"][0]) == ("XAUUSD", 24)
    assert market.bars["time"][0] == (bars.index[5] + pd.Timedelta("2h")).timestamp()


def test_any_table_of_bars_is_checked_as_a_file_is(bars):
    own = pd.DataFrame(bars.to_dict("list"), bars.index.tz_localize("UTC")).rename(columns=str.title)
    np.testing.assert_array_equal(to_market(own, api.settings()).bars["close"], bars["close"])
    own.iloc[7, 1] = 0.5
    with pytest.raises(api.UserError, match="row 8: impossible prices"):
        api.replay(own, "hold")
    with pytest.raises(api.UserError, match="no bars"):
        api.replay(bars[:0], "hold")


def test_a_misspelt_setting_is_refused():
    with pytest.raises(api.UserError, match=r"Did you mean risk\.lots"):
        api.settings(risk={"lot": 1})


def test_a_trained_model_is_replayed_only_on_later_bars(bars):
    config = api.settings(genetic={"generations": 3, "population": 16, "min_t": -99})
    model = api.train(bars[:1500], "model.safetensors", "genetic", config=config)
    assert list(model.curves) == ["best fitness", "mean fitness"] and len(model.curves)
    assert run("inspect", model.path, "--json").json["last_bar"] == bars.index[1499].isoformat()
    assert api.replay(bars, model=model).decisions["time"][0] == bars.index[1500]
    with pytest.raises(api.UserError, match="a model of genetic, not of evd"):
        api.replay(bars, "evd", model=model)
    with pytest.raises(api.UserError, match="in sample"):
        api.replay(bars, model=model, start=bars.index[1400])


@pytest.mark.parametrize(("rule", "slope"), [(noise, 0), (trend, 1)])
def test_a_planted_rule_is_what_the_prices_follow(rule, slope):
    bars, expected = plant(rule, 0)
    moves = bars["close"] - bars["open"]
    signal = np.convolve(moves, [0.045] * 4)[: len(moves) - 1]
    assert np.polyfit(signal, moves[1:], 1)[0] == pytest.approx(slope, abs=0.2)
    np.testing.assert_allclose(expected[5:], slope * signal[4:], atol=1e-5)


def test_a_zone_given_after_loading_is_applied_or_refused_but_never_ignored(bars):
    bars.to_csv("EURUSD.csv")
    loaded = api.load_bars("EURUSD.csv")
    with pytest.raises(api.UserError, match="same config= to load_bars"):
        api.replay(loaded, "hold", config=api.settings(market={"timezone": "UTC"}))
    in_utc = loaded.shift(-7, "h").tz_localize("America/New_York").tz_convert("UTC")
    for frame in in_utc, in_utc.reset_index(), loaded.tz_localize("UTC"):
        np.testing.assert_array_equal(to_market(frame, api.settings()).bars["time"], bars.index.astype("int64"))


def test_a_missing_spread_is_charged_by_the_settings_of_the_replay(bars):
    bars.drop(columns="spread").to_csv("EURUSD.csv")
    with pytest.warns(UserWarning, match="No spread"):
        loaded = api.load_bars("EURUSD.csv")
    assert set(to_market(loaded, api.settings(costs={"min_spread_points": 2})).bars["spread"]) == {2}


@pytest.mark.parametrize(("given", "cause"), [({"strategy": len}, "in a file"), ({"config": {"a": 1}}, "settings")])
def test_an_argument_of_the_wrong_kind_is_explained(bars, given, cause):
    with pytest.raises(api.UserError, match=cause):
        api.replay(bars, **given)


def test_joined_bars_keep_their_clock_and_a_lost_symbol_is_pointed_out(bars):
    config = api.settings(market={"timezone": "UTC"})
    for name, part in ("GBPUSD_1.csv", bars[:900]), ("GBPUSD_2.csv", bars[900:]):
        part.to_csv(name)
    with pytest.warns(UserWarning, match="GBPUSD"):
        parts = [api.load_bars(name, config=config) for name in ("GBPUSD_1.csv", "GBPUSD_2.csv")]
    market = to_market(pd.concat(parts), config)
    assert market.bars["time"][0] == parts[0].index[0].timestamp()
    assert "taken for EURUSD" in market.notes[0]


def test_one_tickers_columns_in_two_levels_are_read(bars):
    table = pd.concat({"EURUSD=X": bars}, axis=1).swaplevel(axis=1)
    np.testing.assert_array_equal(to_market(table, api.settings()).bars["close"], bars["close"])
