"""Markets with an edge as faint as a real one, and a score for positions in them that luck has no part in.

The noise has what real prices have: volatility that clusters, a daily rhythm, fat tails, and symbols that move
together. Nothing but the planted drift can be foreseen.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.workloads import FRICTIONLESS
from bot.config import load
from bot.data import demo
from bot.data.catalogue import terms_for
from bot.market.bars import BAR, weekend
from bot.market.market import Market
from strategies.screen.bands import Band

SYMBOLS = tuple(letter * 3 + "USD" for letter in "ABCDEFGH")
TERMS = {"costs": {"digits": 5, "contract_size": 100_000, "volume_min": 0.01, "conversion_rate": 1.0}}
SETTINGS = [FRICTIONLESS, TERMS, "simulator.balance=1e8"]
SPREAD, POINT, MEMORY = 10, 1e-5, 1000


class Past(NamedTuple):
    """What a rule knows when a bar opens. The arrays are [bars][symbols] of logarithms, newest last."""

    time: pd.Timestamp
    close: np.ndarray
    high: np.ndarray
    low: np.ndarray
    volatility: np.ndarray

    def move(self, bars: int) -> np.ndarray:
        return (self.close[-1] - self.close[-1 - bars]) / self.volatility / bars**0.5

    def place(self, bars: int) -> np.ndarray:
        """From -1 at the low of so many bars to 1 at their high."""
        low, high = self.low[-bars:].min(axis=0), self.high[-bars:].max(axis=0)
        return (2 * self.close[-1] - low - high) / (high - low)


class Rule(NamedTuple):
    symbols: int
    drift: Callable[[Past], np.ndarray | float]
    """Of the coming bar, in units of volatility."""


RULES = {
    "a trend over six weeks": Rule(1, lambda p: 0.04 * np.tanh(p.move(700))),
    "a move of 30 hours reverses": Rule(1, lambda p: -0.055 * np.tanh(p.move(30))),
    "the ends of a week's range attract": Rule(1, lambda p: 0.06 * np.trunc(p.place(110) / 0.6)),
    "the turn of the month": Rule(1, lambda p: 0.075 * (p.time.day >= 29 or p.time.day <= 2)),
    "Thursday afternoons fall": Rule(1, lambda p: -0.17 * (p.time.weekday() == 3 and 12 <= p.time.hour < 19)),
    "a trend in London's hours": Rule(1, lambda p: 0.1 * np.tanh(p.move(60)) * (9 <= p.time.hour < 18)),
    "all share a trend": Rule(8, lambda p: 0.018 * np.tanh(p.move(200))),
    "laggards catch up": Rule(8, lambda p: -0.028 * np.tanh(p.move(40) - p.move(40).mean())),
    "four follow a fifth": Rule(8, lambda p: -0.04 * np.tanh(p.move(55)[6]) * (np.arange(8) < 4)),
    "one of eight has a trend": Rule(8, lambda p: 0.05 * np.tanh(p.move(90)) * (np.arange(8) == 2)),
}


class Faint(NamedTuple):
    markets: list[Market]
    drift: pd.DataFrame
    """Each bar's planted change of price, by opening time and symbol."""
    split: int
    """The time from which it is traded."""

    def nets(self, lots: pd.DataFrame) -> pd.Series:
        """Each traded bar's gain after the spread, with the planted drift in the place of the move that came."""
        drift = self.drift.loc[self.split :]
        lots = lots.reindex_like(drift).fillna(0)
        return (lots * drift - lots.diff().fillna(lots).abs() * SPREAD * POINT / 2).sum(axis=1)

    def sharpe(self, lots: pd.DataFrame) -> float:
        """Yearly."""
        nets = self.nets(lots)
        moves = np.stack([(each.bars["close"] - each.bars["open"])[-len(nets) :] for each in self.markets], axis=1)
        risk = np.linalg.norm((lots.reindex(nets.index, columns=self.drift.columns).fillna(0) * moves).sum(axis=1))
        return nets.sum() / risk / (np.ptp(nets.index) / 365.25 / 86_400) ** 0.5 if risk else 0.0

    def oracle(self) -> float:
        """Knows the drift, holds one lot or none, and has the best of some bands."""
        return max(self.sharpe(banded(self.drift, band)) for band in bands_for(self.drift.loc[self.split :]))


def bands_for(signal: pd.DataFrame) -> list[Band]:
    values = np.abs(signal.to_numpy())
    usual = values[values > 0].mean()
    return [Band(enter * usual, leave * usual) for enter in (0.3, 0.7, 1.1, 1.5) for leave in (-0.5, 1e-9, 0.25)]


def banded(signal: pd.DataFrame, band: Band) -> pd.DataFrame:
    return signal.apply(lambda column: band.sides(column.to_numpy()))


def plant(rule: Rule, seed: int, years: int = 9, training_years: int = 6, ends: float = np.inf) -> Faint:
    """The edge `ends` after so many years."""
    count, random = years * demo.BARS_A_YEAR, np.random.default_rng(seed)
    times = demo.START + 3600 * np.arange(2 * count)
    times = times[~weekend(times)][:count]
    sizes, shocks = _noise(times, rule.symbols, random)
    volatility = 1.4 * pd.DataFrame(np.abs(shocks)).ewm(span=500).mean().shift().bfill().to_numpy()
    up, down = (np.sqrt(shocks**2 + 2 * sizes**2 * random.exponential(size=shocks.shape)) / 2 for _ in range(2))
    opening, high, low, close, drift = np.zeros((5, *shocks.shape))
    for bar, time in enumerate(pd.to_datetime(times, unit="s")):
        if MEMORY <= bar < ends * demo.BARS_A_YEAR:
            seen = slice(bar - MEMORY, bar)
            drift[bar] = rule.drift(Past(time, close[seen], high[seen], low[seen], volatility[bar])) * volatility[bar]
        opening[bar] = close[bar - 1]
        close[bar] = opening[bar] + drift[bar] + shocks[bar] - shocks[bar] ** 2 / 2
        middle = (opening[bar] + close[bar]) / 2
        high[bar], low[bar] = middle + up[bar] + abs(drift[bar]), middle - down[bar] - abs(drift[bar])
    split = min(training_years * demo.BARS_A_YEAR, count - 1)
    level = 1.15 * np.exp(-close[split])
    high, low = np.max([high, opening, close], axis=0), np.min([low, opening, close], axis=0)
    logs = {"open": opening, "high": high, "low": low, "close": close}
    columns = {name: (level * np.exp(values)).round(5) for name, values in logs.items()}
    columns["volume"] = (500 + 1e6 * (up + down)).round()
    symbols = SYMBOLS[: rule.symbols]
    markets = [market(name, times, {k: v[:, n] for k, v in columns.items()}) for n, name in enumerate(symbols)]
    return Faint(markets, pd.DataFrame(drift * columns["open"], times, symbols), int(times[split]))


def market(symbol: str, times: np.ndarray, columns: Mapping[str, np.ndarray]) -> Market:
    bars = np.zeros(len(times), BAR)
    bars["time"], bars["spread"] = times, SPREAD
    for name, values in columns.items():
        bars[name] = values
    return Market(symbol, bars, terms_for(symbol, load(None, SETTINGS)), "a faint edge", synthetic=True)


def _noise(times: np.ndarray, symbols: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each bar's standard deviation and its move: [bars][symbols]."""
    shape = len(times), symbols

    def mood(span: int) -> np.ndarray:
        draws = random.normal(size=shape) + random.normal(size=(len(times), 1))
        return pd.DataFrame(draws).ewm(span=span, adjust=True).mean().to_numpy().clip(-3, 3) * (span / 2) ** 0.5

    rhythm = 1 + 0.4 * np.cos((times // 3600 % 24 - 14) * np.pi / 12)
    sizes = 9e-4 * rhythm[:, None] * np.exp(0.22 * mood(3000).clip(-3, 3) + 0.22 * mood(40).clip(-3, 3))
    common = random.standard_t(5, (len(times), 1)) * np.linspace(0.8, -0.4, symbols)
    shocks = (random.standard_t(5, shape) + common) / np.sqrt(5 / 3 * (1 + np.linspace(0.8, -0.4, symbols) ** 2))
    return sizes, sizes * shocks
