"""Tells a trader what a survey found, what it is worth against the costs, and what to try next."""

import math
from typing import NamedTuple

import numpy as np

from strategies.learner import Pattern
from strategies.screen import wording
from strategies.screen.search import Effect
from strategies.screen.survey import Survey

NEEDED_T = 4.0
"""About what a plain pattern needs, among all that the screen tries."""


class Toll(NamedTuple):
    """A round trip's cost in points."""

    spread: float
    fees: float
    """Commission and slippage."""
    point: float


class Rehearsal(NamedTuple):
    """How the screen alone traded a symbol's held-back bars. Amounts are points for each trade."""

    trades: int
    gross: float
    net: float


def pattern(survey: Survey, symbol: str, effect: Effect, toll: Toll) -> Pattern:
    """Describes it by its likeliest term: from where that turns up, for as long as it usually lasts."""
    sample, (term, _) = survey.samples[symbol], effect.terms[0]
    chart, strength = sample.chart, sample.values(term) * (-1 if term.clue.shape == "fall" else 1)
    strong = strength >= np.median(strength[strength > 0] if (strength > 0).any() else strength)
    starts = np.flatnonzero(strong & ~np.r_[False, strong[:-1]])
    bars = int(np.clip(round(strong.sum() / len(starts)), 1, 240))
    sums = np.r_[0, (effect.on(sample) * (chart.volatility * chart.bars["close"])[sample.rows] / toll.point).cumsum()]
    points = float(np.mean(sums[np.minimum(starts + bars, len(strong))] - sums[starts]))
    return Pattern(
        words=wording.sentence(term, chart.seconds, bars, points),
        points=points,
        cost_points=toll.spread + toll.fees,
        pays_below=abs(points) - toll.fees,
        odds=math.exp(min(effect.log_odds, 30)),
        real=effect.significant,
        symbols=list(effect.symbols),
    )


def nothing_found(survey: Survey, symbol: str) -> tuple[str, list[str]]:
    """A summary, and advice."""
    span = survey.years(symbol)
    summary = (
        f"Nothing in {span:.1f} years of bars foretold a move beyond chance. In one symbol, so much history shows an "
        f"edge with a Sharpe ratio of about {NEEDED_T / span**0.5:.1f} or more."
    )
    advice = ["a longer history: four times the years show an edge half as strong."]
    if len(survey.samples) == 1:
        advice.append("several related symbols at once (repeat --data): an edge that they share shows sooner.")
    if not survey.charts[symbol].columns:
        advice.append("inputs of your own that the prices do not hold (`inputs`, or market.columns).")
    return summary, advice


def something_found(survey: Survey, symbol: str, trial: Rehearsal, toll: Toll) -> tuple[str, list[str]]:
    """A summary, and advice for the case that it stays flat."""
    kin, count = survey.kin(symbol), len(survey.effects_of(symbol))
    share, error = survey.come_true(kin)
    t = share / error if error else 0.0
    together = f" over {len(kin)} symbols" if len(kin) > 1 else ""
    summary = (
        f"It found {count} pattern{'s' * (count > 1)}. On held-back bars the forecasts had a Sharpe ratio of "
        f"{t / survey.years(symbol) ** 0.5:.1f} before costs{together}"
    )
    if trial.trades:
        summary += f". Its {trial.trades:,} trades there made {trial.gross:,.1f} points each, "
        summary += f"or {trial.net:,.1f} after costs."
    else:
        summary += f", but none was worth the {toll.spread + toll.fees:,.1f} points that a trade costs."
    if t < 2:
        return summary, ["a longer history or more symbols: the pattern did not hold up even before costs."]
    return summary, [
        "your account's true costs in [costs], or a cheaper account: see above at which spread it would pay.",
        "a longer timeframe, where moves are larger against the cost of a trade.",
        "wider stops and targets, if yours are tight: each one that is hit costs another trade.",
    ]
