"""Trains the EVD agent on a market's history, through the same cycle that later trades with it."""

from itertools import pairwise

import numpy as np

from bot.engine.replay import Playback
from bot.models.job import Job
from strategies.evd import Evd
from strategies.guided import GuidedEvd
from strategies.inputs import held_back_from
from strategies.screen.guide import Guide

EPISODE = 2000
"""Bars traded on one fresh account. A run can resume after any episode."""
GUIDED_BARS = 4000
"""In a pass behind a screen. Rewards without noise are soon learnt."""


def train(job: Job) -> Evd:
    """Passes that explore. With no screen, a greedy trial follows: each held-back bar is judged, then learnt."""
    settings, market = job.config.evd, job.market
    split, times = held_back_from(settings, market.bars), np.append(market.bars["time"], np.iinfo(int).max).tolist()
    sight = job.sight()
    kind: type[Evd] = GuidedEvd if isinstance(sight, Guide) else Evd
    if model := job.interrupted():
        evd = kind.restore(model, settings, sight, job.device())
    else:
        evd = kind(settings, sight, job.card(), job.device())
    if isinstance(sight, Guide):
        lessons = _cut(*sight.richest(evd.warmup, GUIDED_BARS), EPISODE) if sight.may_ever_trade(settings) else []
        trial = []
    else:
        lessons, trial = _cut(evd.warmup, split, EPISODE), _cut(split, len(market.bars), EPISODE)
    episodes, learns = lessons * settings.passes + trial, evd.learns
    evd.learns = True
    for first, end in episodes[evd.episodes :]:
        job.progress(evd.episodes, len(episodes))
        evd.mode = "trial" if (first, end) in trial else "training"
        Playback(job.config, [market], {market.symbol: evd}, times[first], times[end], afresh=True).play()
        if (first, end) == lessons[-1]:
            evd.agent.end_pass()
        evd.end_episode()
        job.pause(evd.save)
    job.progress(len(episodes), len(episodes))
    evd.mode, evd.learns = "trading", learns
    evd.explain()
    job.finish(evd.card, evd.save)
    return evd


def _cut(first: int, end: int, bars: int) -> list[tuple[int, int]]:
    return list(pairwise([*range(first, end, bars), end]))
