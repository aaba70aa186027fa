"""Generated markets with a known edge: the demo, and any other planted rule."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from bot.config import Config
from bot.data.catalogue import terms_for
from bot.market.bars import BAR, TIMEFRAMES, weekend
from bot.market.market import Market
from strategies.base import Bars, Floats

Rule = Callable[[Sequence[float], int], float]
"""The coming bar's expected move, from the moves so far (newest last, at least 120) and its hour. Moves are in
units of volatility."""

SYMBOL = "EURUSD"
START = int(np.datetime64("2017-01-02", "s").astype(int))
BARS_A_YEAR = 6264
LONGEST = 50 * BARS_A_YEAR * 3600
"""Seconds of trading, so that long bars end within this century."""
MEMORY = 120
HOURLY_VOLATILITY = 0.001
SPREAD_POINTS = 8


class Planted(NamedTuple):
    bars: Bars
    expected: Floats
    """Each bar's expected change of price from open to close, as an oracle knows it at the open."""


def noise(moves: Sequence[float], hour: int) -> float:
    return 0.0


def trend(moves: Sequence[float], hour: int) -> float:
    """The demo's edge: the last few bars' drift tends to go on."""
    return 0.045 * sum(moves[-4:])


def plant(rule: Rule, seed: int, count: int = 5 * BARS_A_YEAR, *, start: int = START, seconds: int = 3600) -> Planted:
    """A fat-tailed walk like EURUSD's, on weekdays, that drifts as the rule says."""
    random = np.random.default_rng(seed)
    times = start + seconds * np.arange(count * 7 // 5 + 3 * 86400 // seconds)
    bars = np.zeros(count, BAR)
    bars["time"] = times[~weekend(times)][:count]
    degrees = 7
    shocks = random.standard_t(degrees, MEMORY + count) * np.sqrt(1 - 2 / degrees)
    moves, drifts = shocks[:MEMORY].tolist(), []
    for shock, hour in zip(shocks[MEMORY:].tolist(), (bars["time"] // 3600 % 24).tolist(), strict=True):
        drifts.append(rule(moves, hour))
        moves.append(drifts[-1] + shock)
    volatility = HOURLY_VOLATILITY * np.sqrt(seconds / 3600)
    steps = volatility * np.array(moves[MEMORY:])
    prices = 1.12 * np.cumprod(np.r_[1, 1 + steps])
    opens, closes = prices[:-1], prices[1:]
    # The extremes of a Brownian bridge from open to close, so that stops are hit as often as they should be.
    up, down = np.sqrt(steps**2 + 2 * volatility**2 * random.exponential(size=(2, count)))
    bars["open"], bars["close"] = opens.round(5), closes.round(5)
    bars["high"] = (opens * (1 + (steps + up) / 2)).round(5)
    bars["low"] = (opens * (1 + (steps - down) / 2)).round(5)
    bars["volume"] = 1 + random.poisson(750 * (up + down) / volatility)
    bars["spread"] = SPREAD_POINTS
    return Planted(bars, volatility * np.array(drifts) * opens)


def planted_market(rule: Rule, config: Config, seed: int = 0, count: int = 5 * BARS_A_YEAR) -> Market:
    seconds = TIMEFRAMES[config.market.timeframe]
    bars = plant(rule, seed, min(count, LONGEST // seconds), seconds=seconds).bars
    return Market(SYMBOL, bars, terms_for(SYMBOL, config), "a synthetic market with a planted edge", synthetic=True)


def demo_market(config: Config, seed: int = 0) -> Market:
    """On H1, the years 2017 to 2021."""
    source = "the synthetic demo market, which has a planted edge"
    return planted_market(trend, config, seed)._replace(source=source, notes=tuple(config.check_tables([SYMBOL])))
