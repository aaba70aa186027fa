"""Runs the screen on some markets, and proves what it finds by trading the held-back bars through the cycle."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bot.config import Config
from bot.engine.records import Decision, Fill
from bot.engine.replay import Playback
from bot.market import money
from bot.market.bars import TIMEFRAMES
from bot.market.market import Histories, Market
from bot.models.features_file import FeaturesFile
from strategies.base import Bars, Causal, Floats, Signal, Situation, Strategy
from strategies.baselines import Constant
from strategies.evidence import Evidence
from strategies.inputs import FEWEST_BARS, warmup
from strategies.screen import findings, own
from strategies.screen.chart import Chart
from strategies.screen.findings import Rehearsal, Toll
from strategies.screen.guide import Screening
from strategies.screen.survey import Survey, by_time
from strategies.screen.watch import Watch
from strategies.settings import LearnerSettings

MOST_BARS, MOST_IN_ALL = 100_000, 500_000
"""The latest ones are screened: so many of one symbol, and of all together. A bar takes about 2 kB."""
WEAR_BARS = 2000
LARGEST_RESULT = 15
"""Volatilities. A bar that brings more counts as this much, so that one bad price neither proves nor disproves."""


class Proof(NamedTuple):
    """Of one symbol on its held-back bars."""

    times: NDArray[np.int64]
    results: Floats
    """Of each bar after costs, in units of volatility."""
    trial: Rehearsal
    cost_share: float
    """Of what the forecasts promised."""


class Scripted(Strategy):
    lookback = 250
    _SIGNALS = tuple(Signal(side, "as the screen would") for side in (0, 1, -1))

    def __init__(self, times: NDArray[np.int64], sides: NDArray[np.int8]) -> None:
        """It wants each side once the bar of that time has closed."""
        self._sides = Causal(lambda bars: sides[times.searchsorted(bars["time"])])

    def preview(self, bars: Bars) -> None:
        self._sides.preview(bars)

    def decide(self, bars: Bars, situation: Situation) -> Signal:
        return self._SIGNALS[self._sides.last(bars)]

    def steady_until(self, time: int) -> int:
        return self._sides.steady_until(time)


def screen(config: Config, settings: LearnerSettings, markets: Sequence[Market]) -> dict[str, Screening]:
    """A market that is too short to learn from only gives clues."""
    assert settings.screen
    most = min(MOST_BARS, MOST_IN_ALL // len(markets))
    markets = [each.between(int(each.bars["time"][-most:][0])) for each in markets if len(each.bars)]
    learnt = {each.symbol: each for each in markets if len(each.bars) >= warmup(settings) + FEWEST_BARS}
    configs = {symbol: _one_lot(config.for_symbol(symbol)) for symbol in learnt}
    charts, scales = _charts(settings, markets, TIMEFRAMES[config.market.timeframe])
    tables = {
        name: money.tables(each.bars, each.terms, configs[name].quiet_hours(), each.rates)
        for name, each in learnt.items()
    }
    survey = Survey(settings, charts, tables, settings.screen.size)
    found = [symbol for symbol in learnt if any(effect.significant for effect in survey.effects_of(symbol))]
    wears = {symbol: _wear(configs[symbol], learnt[symbol]) for symbol in found}
    proofs = {symbol: _prove(configs[symbol], learnt[symbol], survey, wears[symbol]) for symbol in found}
    return {
        symbol: _found(survey, market, scales, proofs, wears[symbol])
        if symbol in found
        else _not_found(survey, market, scales)
        for symbol, market in learnt.items()
    }


def _charts(settings: LearnerSettings, markets: Sequence[Market], seconds: int) -> tuple[dict[str, Chart], own.Scales]:
    """Refuses inputs that know the future."""
    every, features = Histories.of(markets, seconds), FeaturesFile(settings.inputs) if settings.inputs else None
    scales: own.Scales = {}
    for market in markets:
        if features:
            features.check(market.bars)
        if inputs := own.inputs_of(every[market.symbol], features):
            own.refuse_foresight(market.symbol, market.bars, inputs)
            scales[market.symbol] = {name: own.Scale.of(values) for name, values in inputs.items()}
    charts = own.charts_of(every, seconds, scales, features)
    own.refuse_shifted_clocks(charts)
    return charts, scales


def _found(survey: Survey, market: Market, scales: own.Scales, proofs: Mapping[str, Proof], wear: float) -> Screening:
    symbol, toll = market.symbol, _toll(market)
    kin = [proofs[name] for name in survey.kin(symbol)]
    results = by_time([proof.times for proof in kin], [proof.results for proof in kin])
    share, error = survey.come_true(survey.kin(symbol))
    # A forecast is cut down only as far as the held-back bars clearly fell short of it.
    forecast = survey.forecast(symbol, wear, come_true=min(max(share + error, 0.1), 1.0))
    forecast, watch = survey.watched(forecast, float(np.median([proof.cost_share for proof in kin])))
    summary, advice = findings.something_found(survey, symbol, proofs[symbol].trial, toll)
    patterns = [findings.pattern(survey, symbol, effect, toll) for effect in forecast.effects]
    evidence = Evidence(float(results.sum()), float(results @ results))
    return Screening(forecast, forecast.needed(scales), evidence, watch, summary, patterns, advice)


def _not_found(survey: Survey, market: Market, scales: own.Scales) -> Screening:
    symbol = market.symbol
    forecast, (summary, advice) = survey.forecast(symbol, wear=0.0), findings.nothing_found(survey, symbol)
    patterns = [findings.pattern(survey, symbol, effect, _toll(market)) for effect in forecast.effects]
    return Screening(forecast, forecast.needed(scales), Evidence(found=False), Watch(), summary, patterns, advice)


def _one_lot(config: Config) -> Config:
    """The user's stops, targets and rules of entry, on an account that no limit halts."""
    risk = config.risk.without_limits().model_copy(update={"lots": 1.0, "percent": None})
    return config.model_copy(update={"risk": risk, "simulator": config.simulator.model_copy(update={"balance": 1e12})})


def _play(config: Config, market: Market, strategy: Strategy, start: int) -> tuple[list[Decision], list[Fill], float]:
    terms = replace(market.terms, volume_min=1.0, volume_step=1.0, volume_max=1.0)
    played = Playback(config, [market._replace(terms=terms, also=())], {market.symbol: strategy}, start).play()
    return played.journal.records[Decision], played.journal.records[Fill], played.net_profit


def _wear(config: Config, market: Market) -> float:
    """How often stops, targets and time exits close a position, for each bar that it is held."""
    start = int(market.bars["time"][len(market.bars) // 4 :][-WEAR_BARS:][0])
    decided, fills, _ = _play(config, market, Constant(1, "always long"), start)
    return max(sum(fill.opens for fill in fills) - 1, 0) / max(sum(bool(each.position) for each in decided), 1)


def _prove(config: Config, market: Market, survey: Survey, wear: float) -> Proof:
    symbol, chart, sides = market.symbol, survey.charts[market.symbol], survey.held_back_sides(market.symbol, wear)
    if not sides.any():
        return Proof(chart.coming, np.zeros(len(sides)), Rehearsal(0, 0.0, 0.0), 1.0)
    decided, fills, net = _play(config, market, Scripted(chart.times, sides), int(chart.coming[0]))
    times, size = np.array([each.time for each in decided]), survey.size(symbol)
    results = np.diff([*(each.result for each in decided), net]) / size[chart.coming.searchsorted(times)]
    trades, paid = sum(fill.opens for fill in fills), sum(f.spread + f.slippage - f.commission - f.swap for f in fills)
    points = max(trades, 1) * market.terms.point * float(np.mean(money.price_value(market.terms, market.bars["open"])))
    promised = float((sides * size) @ survey.held_back[symbol].drift)
    trial = Rehearsal(trades, (net + paid) / points, net / points)
    return Proof(times, results.clip(-LARGEST_RESULT, LARGEST_RESULT), trial, paid / promised if promised > 0 else 1.0)


def _toll(market: Market) -> Toll:
    terms, price = market.terms, float(np.median(market.bars["open"]))
    spread = float(np.median(money.spreads(terms, market.bars)))
    whole = 2 * money.half_cost(terms, price, spread) / money.price_value(terms, price)
    return Toll(spread / terms.point, (whole - spread) / terms.point, terms.point)
