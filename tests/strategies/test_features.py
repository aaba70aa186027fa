import numpy as np
import pandas as pd
import pytest

from bot.config import load
from bot.data import demo
from bot.market import money
from bot.market.bars import BAR
from strategies import features, indicators
from strategies.base import LOOKBACK
from strategies.inputs import Inputs
from tests.data.files import SHARED, needs_shared

BARS = demo.plant(demo.noise, 0, 1500).bars


@needs_shared
def test_rsi_equals_the_terminals():
    table = pd.read_csv(SHARED / "indicators/EURUSD_M1_rsi14.csv")
    np.testing.assert_allclose(indicators.rsi(table["close"].to_numpy())[200:], table["RSI_14"][200:], atol=0.0051)


@needs_shared
def test_atr_equals_the_terminals():
    table = pd.read_csv(SHARED / "indicators/XAUUSD_D1_atr14.csv")
    bars = np.zeros(len(table), BAR)
    for name in "high", "low", "close":
        bars[name] = table[name]
    np.testing.assert_allclose(indicators.atr(bars)[14:], table["mt5_atr14"][14:], atol=0.00051)


def test_cci_and_macd_follow_their_definitions():
    close = pd.Series(BARS["close"])
    typical = (close + BARS["high"] + BARS["low"]) / 3
    distance = typical.rolling(14).apply(lambda window: np.abs(window - window.mean()).mean(), raw=True)
    cci = (typical - typical.rolling(14).mean()) / (0.015 * distance)
    np.testing.assert_allclose(indicators.cci(BARS), cci.fillna(0), atol=1e-6)
    main = close.ewm(span=12, adjust=False).mean() - close.ewm(span=26, adjust=False).mean()
    np.testing.assert_allclose(indicators.macd(BARS["close"]), [main, main.rolling(9).mean().fillna(0)], atol=1e-12)


@pytest.mark.parametrize("kind", [features.raw, features.scaled])
def test_a_bars_values_are_the_same_without_later_bars_and_without_much_earlier_ones(kind):
    whole = kind(BARS)
    for end in 1, 14, 15, 101, 777:
        np.testing.assert_array_equal(kind(BARS[:end]), whole[:end])
    np.testing.assert_array_equal(kind(BARS[-LOOKBACK:])[-120:], whole[-120:])


def test_scaled_values_do_not_depend_on_the_price_level_and_survive_a_frozen_market():
    gold, frozen = BARS.copy(), BARS.copy()
    for price in "open", "high", "low", "close":
        gold[price] *= 2000
        frozen[price], frozen["volume"] = 1.1, 0
    np.testing.assert_allclose(features.scaled(gold), features.scaled(BARS), atol=1e-4)
    assert np.isfinite(features.scaled(frozen)).all()


def screened(market, config):
    return Inputs.fit(config.evd, market.bars, money.tables(market.bars, market.terms))


def test_the_screen_finds_a_planted_product_first_and_nothing_in_noise():
    config = load(None, [])
    planted = demo.planted_market(lambda moves, hour: 0.3 * np.tanh(moves[-2] * moves[-9]), config, 1, 10_000)
    best = screened(planted, config).terms[0]
    assert best.significant
    assert {str(factor) for factor, _, _ in best.factors} == {f"move of the bar {n} before the last" for n in (1, 8)}
    assert screened(demo.planted_market(demo.noise, config, 1, 10_000), config).finding().startswith("Nothing")


def test_the_screen_sees_no_held_back_bar():
    config = load(None, ["evd.holdout=0.5"])
    market = demo.planted_market(demo.trend, config, 1, 4120)
    changed = market.bars.copy()
    changed[2120:] = demo.plant(demo.noise, 2, 4120).bars[2120:]
    assert screened(market, config).terms == screened(market._replace(bars=changed), config).terms
