"""Trains the EVD agent on a market's history, through the same cycle that later trades with it."""

from itertools import pairwise

import numpy as np

from bot.engine.replay import Playback
from bot.models.job import Job
from strategies.evd import Evd
from strategies.inputs import Inputs, held_back_from

EPISODE = 2000
"""Bars traded on one fresh account. A run can resume after any episode."""


def train(job: Job) -> Evd:
    """Passes that explore, then one greedy trial over the held-back bars, each judged before it is learnt."""
    settings, market = job.config.evd, job.market
    split, times = held_back_from(settings, market.bars), np.append(market.bars["time"], np.iinfo(int).max).tolist()
    if model := job.interrupted():
        evd = Evd.restore(model, settings, job.device())
    else:
        evd = Evd(settings, Inputs.fit(settings, market.bars, job.tables()), job.card(), job.device())

    def cut(first: int, end: int) -> list[tuple[int, int]]:
        return list(pairwise([*range(first, end, EPISODE), end]))

    episodes = cut(evd.warmup, split) * settings.passes + cut(split, len(market.bars))
    for first, end in episodes[evd.episodes :]:
        job.progress(evd.episodes, len(episodes))
        evd.mode = "training" if first < split else "trial"
        Playback(job.config, [market], {market.symbol: evd}, times[first], times[end], afresh=True).play()
        if end == split:
            evd.agent.end_pass()
        evd.end_episode()
        job.pause(evd.save)
    job.progress(len(episodes), len(episodes))
    evd.mode = "trading"
    evd.explain()
    job.finish(evd.card, evd.save)
    return evd
