"""The chances of a challenge, from a history of days that is played again and again in another order."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bot.config.research import ChallengeSettings
from bot.research.statistics import next_days
from strategies.base import Floats

ATTEMPTS = 10_000
HISTORIES, ATTEMPTS_EACH = 100, 100
"""For the interval: other histories that the same trading might have had."""
SURE = 0.9
LONGEST = 5200
"""Days after which an attempt is given up, where the firm sets no limit: twenty years."""
RUNNING, PASSED, FAILED_DAILY, FAILED_TOTAL = range(4)


class EquityDays(NamedTuple):
    """Each market day's equity, as a share of what it was at the day's start, at a risk of 1% a trade."""

    close: Floats
    low: Floats
    high: Floats
    cushion: Floats
    """How far the day's start lies above the level that its loss counts from."""

    def without_edge(self) -> EquityDays:
        """The mean gain is taken off the days with trading. Half of it has gone by the low and the high."""
        traded = self.high > self.low
        drift = traded * self.close.sum() / max(int(traded.sum()), 1)
        close = self.close - drift
        low, high = np.minimum(self.low - drift / 2, close), np.maximum(self.high - drift / 2, close)
        return EquityDays(close, low.clip(max=0), high.clip(min=0), self.cushion)


class Shares(NamedTuple):
    """Of the attempts."""

    passed: float
    fail_daily: float
    fail_total: float
    out_of_time: float
    median_days: float | None
    """Of those that passed."""


class Chances(NamedTuple):
    percent: float
    """Of equity, risked on each trade."""
    outcome: Shares
    by_luck: Shares
    """Of the same trading with no edge."""
    low: Shares
    """With `high`, the interval that holds each figure of `outcome` in `SURE` of the histories."""
    high: Shares


class Odds(NamedTuple):
    rules: ChallengeSettings
    days: int
    trades: int
    risks: list[Chances]
    notes: list[str]


def chances(days: EquityDays, rules: ChallengeSettings, percent: float, seed: int = 0) -> Chances:
    random, count = np.random.default_rng(seed), len(days.close)
    as_it_was = np.arange(count)[None]
    outcome, by_luck = (
        _shares(*_attempt(each, as_it_was, ATTEMPTS, rules, percent, random)) for each in (days, days.without_edge())
    )
    orders = [random.integers(count, size=HISTORIES)]
    while len(orders) < count:
        orders.append(_next_days(orders[-1], count, random))
    ends, lengths = _attempt(days, np.transpose(orders), ATTEMPTS_EACH, rules, percent, random)
    others = map(_shares, np.split(ends, HISTORIES), np.split(lengths, HISTORIES), strict=True)
    low, high = zip(*map(_interval, outcome, zip(*others, strict=True), strict=True), strict=True)
    return Chances(percent, outcome, by_luck, Shares._make(low), Shares._make(high))


def _interval(figure: float | None, others: tuple[float | None, ...]) -> tuple[float | None, float | None]:
    if figure is None:
        return None, None
    known = [figure, *(other for other in others if other is not None)]
    low, high = np.quantile(known, [(1 - SURE) / 2, (1 + SURE) / 2]).tolist()
    return min(low, figure), max(high, figure)


def _next_days(places: NDArray[np.int64], count: int, random: np.random.Generator) -> NDArray[np.int64]:
    """Mostly the day after, so that streaks stay together."""
    return next_days(places, count, max(math.sqrt(count) / 2, 2), random)


def _attempt(
    days: EquityDays,
    histories: NDArray[np.int64],
    each: int,
    rules: ChallengeSettings,
    percent: float,
    random: np.random.Generator,
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """How each attempt ends, and on which day. A history is a row of places in `days`. Equity starts at 1."""
    count = histories.shape[1]
    close, low, high, cushion = (percent * column[histories.ravel()] for column in days)
    target, daily, total = rules.target_percent / 100, rules.daily_loss_percent / 100, rules.max_loss_percent / 100
    starts = np.arange(len(histories)).repeat(each) * count
    running, places = np.arange(len(starts)), random.integers(count, size=len(starts))
    ends, lengths = np.full(len(starts), RUNNING), np.zeros(len(starts), int)
    equity, peak = np.ones(len(starts)), np.ones(len(starts))
    for day in range(1, (rules.max_days or LONGEST) + 1) if (high > low).any() else ():
        today = starts + places
        lowest, highest = equity * (1 + low[today]), equity * (1 + high[today])
        day_floor = equity * (1 - cushion[today]) - daily if daily else -np.inf
        floor, closing = peak - total, equity * (1 + close[today])
        if rules.drawdown == "trailing":
            peak = np.maximum(peak, highest)
            lowest = np.where(closing <= peak - total, np.minimum(lowest, floor), lowest)
        failed = lowest <= np.maximum(day_floor, floor) + 1e-12
        equity, ended = closing, failed | (highest >= 1 + target - 1e-12)
        if ended.any():
            # Equity meets the higher floor first. Of a floor and the target on one day, the floor counts.
            fates = np.where(failed, np.where(day_floor > floor, FAILED_DAILY, FAILED_TOTAL), PASSED)
            ends[running[ended]], lengths[running[ended]] = fates[ended], max(day, rules.min_days)
            running, starts, places, equity, peak = (each[~ended] for each in (running, starts, places, equity, peak))
            if not len(running):
                break
        places = _next_days(places, count, random)
    return ends, lengths


def _shares(ends: NDArray[np.int64], lengths: NDArray[np.int64]) -> Shares:
    shares, needed = (np.bincount(ends, minlength=4) / len(ends)).tolist(), lengths[ends == PASSED]
    return Shares(
        passed=shares[PASSED],
        fail_daily=shares[FAILED_DAILY],
        fail_total=shares[FAILED_TOTAL],
        out_of_time=shares[RUNNING],
        median_days=float(np.median(needed)) if len(needed) else None,
    )
