"""Each indicator against its definition in MetaTrader, worked out bar by bar."""

import numpy as np
import pandas as pd
import pytest

from bot.data.demo import noise, plant
from strategies import indicators

BARS = plant(noise, 3, 400).bars
BARS[200:225] = [(time, *[BARS["close"][199]] * 4, 1, 8) for time in BARS["time"][200:225]]  # the price stands still
HIGH, LOW, CLOSE = (BARS[price] for price in ("high", "low", "close"))
WITH_A_PERIOD = "sma ema smma lwma stddev highest lowest previous momentum bollinger donchian stochastic williams adx"
CALLS = dict.fromkeys([*WITH_A_PERIOD.split(), "adx_wilder"], (7,)) | {"sar": (), "ichimoku": (), "crossed": (1.1,)}


def same(found, wanted):
    np.testing.assert_allclose(found, wanted, rtol=1e-9, atol=1e-12)


def rolling(function, period, *series):
    ends = range(period, len(BARS) + 1)
    return np.r_[[np.nan] * (period - 1), [function(*(each[end - period : end] for each in series)) for end in ends]]


def stepped(values, weight):
    levels = [values[0]]
    for value in values[1:]:
        levels.append(value * weight + levels[-1] * (1 - weight))
    return np.array(levels)


@pytest.mark.parametrize("period", [1, 2, 7, 200])
def test_averages_and_extremes(period):
    same(indicators.sma(CLOSE, period), rolling(np.mean, period, CLOSE))
    same(indicators.lwma(CLOSE, period), rolling(lambda w: np.average(w, weights=range(1, period + 1)), period, CLOSE))
    same(indicators.ema(CLOSE, period), stepped(CLOSE, 2 / (period + 1)))
    same(indicators.smma(CLOSE, period)[period - 1 :], stepped([CLOSE[:period].mean(), *CLOSE[period:]], 1 / period))
    same(indicators.bollinger(CLOSE, period).lower, rolling(lambda w: w.mean() - 2 * w.std(), period, CLOSE))
    same(indicators.donchian(BARS, period).upper, rolling(max, period, HIGH))
    same(indicators.donchian(BARS, period).lower, rolling(min, period, LOW))
    same(indicators.momentum(CLOSE, period), rolling(lambda w: 100 * w[-1] / w[0], period + 1, CLOSE))


def test_stochastic_and_williams():
    top, bottom = rolling(max, 5, HIGH), rolling(min, 5, LOW)
    main = rolling(lambda up, span: 100 * up.sum() / span.sum() if span.sum() else 100, 3, CLOSE - bottom, top - bottom)
    same(indicators.stochastic(BARS), [main, rolling(np.mean, 3, main)])
    wanted = []
    for close, high, low in zip(CLOSE, top, bottom, strict=True):
        wanted.append(wanted[-1] if high == low else -100 * (high - close) / (high - low))
    same(indicators.williams(BARS, 5), wanted)


def test_both_kinds_of_adx():
    moves = []
    for bar in range(1, len(BARS)):
        up, down = max(HIGH[bar] - HIGH[bar - 1], 0), max(LOW[bar - 1] - LOW[bar], 0)
        span = max(HIGH[bar] - LOW[bar], abs(HIGH[bar] - CLOSE[bar - 1]), abs(LOW[bar] - CLOSE[bar - 1]))
        moves.append((up if up > down else 0, down if down > up else 0, span))

    def strength(plus, minus):
        return [100 * abs(p - m) / (p + m) if p + m else 0 for p, m in zip(plus, minus, strict=True)]

    shares = [[0, *(100 * move[side] / move[2] if move[2] else 0 for move in moves)] for side in (0, 1)]
    plus, minus = (stepped(each, 2 / 15) for each in shares)
    same(indicators.adx(BARS), [stepped(strength(plus, minus), 2 / 15), plus, minus])

    up, down, span = (stepped([each[:14].mean(), *each[14:]], 1 / 14) for each in np.array(moves).T)
    plus, minus = 100 * up / span, 100 * down / span
    raw = strength(plus, minus)
    found = indicators.adx_wilder(BARS)
    same([found.plus[14:], found.minus[14:]], [plus, minus])
    same(found.adx[27:], stepped([np.mean(raw[:14]), *raw[14:]], 1 / 14))


def test_the_parabolic_speeds_up_with_each_new_extreme_and_turns_at_the_last_one():
    bars = BARS[:8].copy()
    bars["high"], bars["low"] = [20, 19, 18, 17, 22, 23, 24, 23], [18, 17, 16, 15, 16, 21, 22, 15.5]
    same(indicators.sar(bars, 0.1, 0.2), [np.nan, 20, 20, 19.2, 15, 15, 16, 24])


def test_the_cloud_is_the_one_drawn_at_the_bar():
    lines, middle = indicators.ichimoku(BARS), rolling(lambda high, low: (max(high) + min(low)) / 2, 52, HIGH, LOW)
    same(lines.span_b[26:], middle[:-26])
    same(lines.span_a[26:], (lines.tenkan + lines.kijun)[:-26] / 2)


def test_a_cross_is_told_once_and_not_as_an_average_begins():
    assert indicators.crossed([np.nan, 3, 3, 1, 1, 2, 3], 2).tolist() == [0, 0, 0, -1, 0, 0, 1]


@pytest.mark.parametrize("name", CALLS)
def test_no_value_depends_on_a_later_bar_however_few_there_are(name):
    indicator = getattr(indicators, name)
    whole = np.array(indicator(BARS, *CALLS[name]))
    for count in 0, 1, 2, 6, 7, 8, 129, 210:
        np.testing.assert_array_equal(np.array(indicator(BARS[:count], *CALLS[name])), whole[..., :count])


def test_an_average_takes_bars_lists_tables_columns_and_other_indicators():
    for values in BARS, CLOSE.tolist(), pd.Series(CLOSE, index=BARS["time"]):
        same(indicators.ema(values, 9.0), indicators.ema(CLOSE, 9))
    same(indicators.ema(indicators.sma(CLOSE, 5), 9)[4:], stepped(indicators.sma(CLOSE, 5)[4:], 0.2))


@pytest.mark.parametrize("call", ["sma(CLOSE, 0)", "ema(CLOSE, 2.5)", "previous(CLOSE, -1)", "sma(CLOSE[-1], 3)"])
def test_a_call_that_makes_no_sense_or_would_look_ahead_is_refused(call):
    with pytest.raises(ValueError, match=r"number of bars|for each bar"):
        eval(f"indicators.{call}")
