"""Small markets to trade in tests."""

from dataclasses import replace

import numpy as np

from bot.config import Config
from bot.data.catalogue import terms_for
from bot.market.bars import BAR, resampled
from bot.market.market import Market

HOUR, DAY = 3600, 86_400
MONDAY = int(np.datetime64("2024-01-08", "s").astype(int))
FREE = {"min_spread_points": 0, "slippage_points": 0, "swap_long": 0, "swap_short": 0}


def candles(rows, symbol="EURUSD", times=None, spread=10, **terms):
    """Rows of open, high, low and close, hourly from Monday 10:00, with no cost but the spread unless given."""
    times = times or [MONDAY + (10 + place) * HOUR for place in range(len(rows))]
    bars = np.array([(time, *row, 100, spread) for time, row in zip(times, rows, strict=True)], BAR)
    return Market(symbol, bars, replace(terms_for(symbol, Config()), **FREE | terms), "candles")


def built_from(market, seconds):
    """Longer bars, with the market's own behind them."""
    return market._replace(bars=resampled(market.bars, seconds), finer=(market.bars,))


def walk(count, symbol="EURUSD", seed=0, price=1.1, **terms):
    """A random walk of hourly bars on weekdays, with small gaps, on the typical terms."""
    config = Config(costs={"conversion_rate": terms.get("conversion_rate")})
    rng, stated = np.random.default_rng(seed), replace(terms_for(symbol, config), **terms)
    times = MONDAY + HOUR * np.arange(count * 7 // 5 + 48)
    bars = np.zeros(count, BAR)
    bars["time"] = times[(times - MONDAY) // DAY % 7 < 5][:count]
    path = price * np.exp(np.cumsum(rng.normal(0, [1e-4, 1e-3], (count, 2)))).reshape(count, 2)
    wicks = np.abs(rng.normal(0, 4e-4 * price, (2, count)))
    prices = path[:, 0], path.max(1) + wicks[0], path.min(1) - wicks[1], path[:, 1]
    for name, column in zip(("open", "high", "low", "close"), prices, strict=True):
        bars[name] = column.round(stated.digits)
    bars["volume"], bars["spread"] = rng.integers(100, 3000, count), rng.integers(0, 25, count)
    return Market(symbol, bars, stated, "walk")
