"""Trains a new model, and holds it against what the current one really decided."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bot.config import Config
from bot.engine.replay import Playback
from bot.journal.run import Run
from bot.market import mirages
from bot.market.bars import TIMEFRAMES, iso
from bot.market.market import Market, Watched
from bot.models import training
from bot.models.company import Company
from kernels.errors import UserError
from strategies.base import Bars, Floats, Signal, Situation, Strategy
from strategies.learner import Learner

PROMOTION_T = 2.5
"""Standard errors by which a new model must lead. An equal one gets there about once in 160 contests."""


class Verdict(NamedTuple):
    accepted: bool
    why: str


class Recorded(Strategy):
    """Wants what was wanted then, and holds through the bars that were missed."""

    def __init__(self, wanted: Mapping[int, int]) -> None:
        self._wanted = wanted

    def decide(self, bars: Bars, situation: Situation) -> Signal:
        return Signal(self._wanted.get(situation.time, situation.units), "as journalled")


def first_model(company: Company, symbol: str, seed: int, out: Path) -> Verdict:
    market = company.market(symbol)
    if not market.synthetic and (smoothed := mirages.smoothing(market.bars)):
        raise UserError(
            f"No model is trained on this history of {market.symbol}. {smoothed} "
            "Lower live.history_bars to leave them out, or set market.synthetic = true if they are meant to be."
        )
    learner = training.prepare(company.config, market, seed, company=company)
    assert isinstance(learner, Learner)
    learner.save(out)
    account = " ".join(learner.card.account())
    return Verdict(True, f"trained on {len(market.bars):,} bars up to {iso(learner.card.last_bar)}. {account}")


def contest(company: Company, symbol: str, seed: int, out: Path, wanted: Mapping[int, int]) -> Verdict:
    """The bars from the first of the `wanted` on are held back."""
    earlier, market = company.before(min(wanted)), company.market(symbol)
    learner = training.prepare(company.config, earlier.market(symbol), seed, company=earlier)
    assert isinstance(learner, Learner)
    others = [Watched(other.symbol, other.bars, other.source) for other in company.markets if other is not market]
    verdict = compare(company.config, market._replace(also=(*market.also, *others)), learner, wanted)
    if not learner.healthy():
        return Verdict(False, "the new model's learning diverged on the held-back bars")
    if verdict.accepted:
        learner.save(out)
    return verdict


def compare(config: Config, market: Market, challenger: Strategy, wanted: Mapping[int, int]) -> Verdict:
    """Both sides trade the held-back bars on the same simulated terms."""
    start, symbol = min(wanted), market.symbol
    new = Run.of_playback(Playback(config, [market], {symbol: challenger}, start, afresh=True).play())
    old = Run.of_playback(Playback(config, [market], {symbol: Recorded(wanted)}, start, afresh=True).play())
    t = _lead(config, market, new, old)
    scores = f"the new model made {new.net_profit:,.2f} and the current one {old.net_profit:,.2f}"
    shown = math.floor(10 * t) / 10  # so that a near miss does not read as the mark itself
    luck = f"a lead of t = {shown:.1f}, where {PROMOTION_T} rules out luck"
    bars = f"{len(new.decided):,} held-back bars from {iso(start)}"
    return Verdict(t >= PROMOTION_T, f"on {bars}, after costs, {scores}: {luck}")


def _lead(config: Config, market: Market, new: Run, old: Run) -> float:
    """The new model's lead in standard errors, bar by bar. It must stand without bad ticks and the rollover too."""
    times, seconds, zone = market.bars["time"], TIMEFRAMES[config.market.timeframe], config.market.server_timezone
    unreal = mirages.at_spikes(market.bars)
    orders = np.array([fill.time for fill in new.fills if fill.cause == "signal"], np.int64)
    if mirages.trades_rollover(times, seconds, zone, orders):
        unreal = unreal | mirages.at_rollover(times, seconds, zone)
    leads = np.diff(new.equity["equity"] - old.equity["equity"])
    decided = new.equity["time"].to_numpy()[:-1].astype(np.int64)
    return min(_standard_errors(leads), _standard_errors(leads[~np.isin(decided, times[unreal])]))


def _standard_errors(amounts: Floats) -> float:
    """By how many their sum is above 0. One lucky bar, however large, is worth at most 1."""
    return float(amounts.sum() / (np.linalg.norm(amounts) or 1))
