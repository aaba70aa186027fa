"""A population scored on a cluster.

No weights travel. Breeding follows from the seed and each generation's fitness, so every worker breeds its own copy
of the population, and scores a slice of it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from bot.models import genetic
from bot.models.job import Job
from bot.research import cluster
from strategies.base import Vector
from strategies.evolution import Evolution
from strategies.inputs import Sight


class Slice(NamedTuple):
    members: range
    generation: int
    news: list[Vector]
    """The fitness of the generations just before this one."""


class Copy:
    """A worker's population. It is sent as the job that it grows from."""

    def __init__(self, job: Job, inputs: Sight) -> None:
        path = job.config.genetic.start_from
        self.job = cluster.without_secrets(job.config), job.market, job.seed, inputs, path and path.read_bytes()
        self.evolution: Evolution | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {"job": self.job, "evolution": None}

    def score(self, wanted: Slice) -> Vector | None:
        """None if the news does not reach back to this copy's generation."""
        evolution = self.evolution = self.evolution or self._begin()
        behind = wanted.generation - len(evolution.fitness)
        if not 0 <= behind <= len(wanted.news):
            return None
        for fitness in wanted.news[len(wanted.news) - behind :]:
            evolution.breed(fitness)
        return evolution.score(wanted.members)

    def _begin(self) -> Evolution:
        config, market, seed, inputs, source = self.job
        with TemporaryDirectory() as folder:
            if source:
                file = Path(folder, "start.safetensors")
                file.write_bytes(source)
                config = config.model_copy(update={"genetic": config.genetic.model_copy(update={"start_from": file})})
            return genetic.begin(Job(config, market, seed), inputs)


@contextmanager
def scoring(address: str, job: Job) -> Iterator[genetic.Scorer]:
    with cluster.connect(address) as workers:
        copies = cache(lambda inputs: workers.share(Copy(job, inputs)))
        yield lambda evolution: score(workers, copies(evolution.champion.inputs), evolution)


def score(workers: cluster.Cluster, copies: cluster.Shared, evolution: Evolution) -> Vector:
    size, history = evolution.settings.population, evolution.fitness
    edges = np.linspace(0, size, min(max(len(workers.addresses()), 1), size) + 1).round().astype(int).tolist()
    # If a worker is new or has missed a generation, all are told the whole history, so that it catches up for good.
    for news in history[-1:], history:
        slices = [Slice(range(*ends), len(history), news) for ends in pairwise(edges)]
        answers = {wanted.members: answer for wanted, answer in workers.map(Copy.score, copies, slices)}
        if all(answer is not None for answer in answers.values()):
            break
    return np.concatenate([answers[wanted.members] for wanted in slices])
