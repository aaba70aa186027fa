"""Breeds a population on a market's history."""

from collections.abc import Callable

from bot.models.job import Job
from strategies.base import Vector
from strategies.evolution import Evolution
from strategies.genetic import Champion
from strategies.inputs import Sight

Scorer = Callable[[Evolution], Vector]
"""Gives the fitness of every member of the present generation."""


def begin(job: Job, sight: Sight | None = None) -> Evolution:
    """A copy is given the original's `sight`."""
    sight = sight or job.sight()
    return Evolution(job.config.genetic, job.market.bars, job.tables(), job.card(), job.device(), sight)


def train(job: Job, scorer: Scorer | None = None) -> Champion:
    evolution, settings = begin(job), job.config.genetic
    if model := job.interrupted():
        evolution.restore(model)
    del model  # a whole population
    while not evolution.done:
        job.progress(len(evolution.fitness), settings.generations)
        fitness = scorer(evolution) if scorer else evolution.score(range(settings.population))
        evolution.crown(fitness)
        evolution.breed(fitness)
        job.pause(evolution.save)
    job.progress(settings.generations, settings.generations)
    evolution.champion.explain()
    job.finish(evolution.champion.card, evolution.save)
    return evolution.champion
