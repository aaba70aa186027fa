"""Trains a new model, and holds it against what the current one really decided."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from bot.config import Config
from bot.engine.records import Decision
from bot.engine.replay import Playback
from bot.market.bars import iso
from bot.market.market import Market
from bot.models import training
from strategies.base import Bars, Signal, Situation, Strategy
from strategies.learner import Learner


class Verdict(NamedTuple):
    accepted: bool
    why: str


class Recorded(Strategy):
    """Wants what was wanted then, and holds through the bars that were missed."""

    def __init__(self, wanted: Mapping[int, int]) -> None:
        self._wanted = wanted

    def decide(self, bars: Bars, situation: Situation) -> Signal:
        return Signal(self._wanted.get(situation.time, situation.units), "as journalled")


def first_model(config: Config, market: Market, seed: int, out: Path) -> Verdict:
    learner = training.prepare(config, market, seed)
    assert isinstance(learner, Learner)
    learner.save(out)
    return Verdict(
        True, f"trained on {len(market.bars):,} bars up to {iso(learner.card.last_bar)}. {learner.card.note}"
    )


def contest(config: Config, market: Market, seed: int, out: Path, wanted: Mapping[int, int]) -> Verdict:
    """The bars from the first of the `wanted` on are held back. Both sides trade them on the same simulated terms."""
    start, symbol = min(wanted), market.symbol
    learner = training.prepare(config, market.between(None, start), seed)
    assert isinstance(learner, Learner)
    new = Playback(config, [market], {symbol: learner}, start, afresh=True).play()
    old = Playback(config, [market], {symbol: Recorded(wanted)}, start, afresh=True).play()
    if not learner.healthy():
        return Verdict(False, "the new model's learning diverged on the held-back bars")
    if accepted := new.net_profit > old.net_profit:
        learner.save(out)
    scores = f"the new model made {new.net_profit:,.2f} and the current one {old.net_profit:,.2f}"
    return Verdict(
        accepted, f"on {len(new.journal.records[Decision]):,} held-back bars from {iso(start)}, after costs, {scores}"
    )
