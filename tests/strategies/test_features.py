import numpy as np
import pandas as pd
import pytest

from bot.data import demo
from bot.market.bars import BAR
from strategies import features, indicators
from strategies.base import LOOKBACK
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
