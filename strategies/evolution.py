"""Genetic optimisation: a population is scored on a history and bred, one generation after another."""

from pathlib import Path

import numpy as np

from kernels.device import Device
from kernels.errors import UserError
from kernels.net import Net
from kernels.population import Population
from kernels.scoring import Course, Payoffs
from strategies import models
from strategies.base import Bars, Tables, Vector
from strategies.evidence import Evidence
from strategies.genetic import Champion
from strategies.guided import GuidedChampion
from strategies.inputs import Sight, held_back_from, warmup
from strategies.learner import Card
from strategies.screen.guide import Guide
from strategies.settings import GeneticSettings

WRONG_SIDE = 20
"""The article's penalty, in moves."""
GUIDED_BARS = 10_000
"""That are bred on behind a screen. Rewards without noise need no more."""
PROGRESS = 0.005
"""The share by which fitness on the training bars must rise, to count as progress."""


class Evolution:
    """Everything follows from the seed and the generations' fitness, so a copy elsewhere can keep in step."""

    def __init__(
        self,
        settings: GeneticSettings,
        bars: Bars,
        tables: Tables,
        card: Card,
        device: Device,
        inputs: Sight,
    ) -> None:
        """A guide must have previewed these bars."""
        self.settings = settings
        source = models.read(settings.start_from) if settings.start_from else None
        if source:
            card.first_bar = min(card.first_bar, source.card.first_bar)
            card.last_bar = max(card.last_bar, source.card.last_bar)
        first, split, self._worthwhile = warmup(settings), held_back_from(settings, bars), True
        guided = isinstance(inputs, Guide)
        if isinstance(inputs, Guide):
            # It sees no move that followed, so no bars need to be held back from it.
            (first, split), tables = inputs.richest(first, GUIDED_BARS), inputs.expected(tables, settings.risk_aversion)
            self._worthwhile = inputs.may_ever_trade(settings)
            champion: Champion = GuidedChampion(settings, inputs, card, device)
        else:
            champion = Champion(settings, inputs, card, device)
        self.champion = champion
        self.fitness: list[Vector] = []
        """Of every member, in each generation that has been bred from."""
        self.record, self.stale = -np.inf, 0
        """The champion's fitness, and the generations since it was last beaten."""
        self.population = Population(device, champion.chooser.net, settings.population, self._luck("birth"))
        if source:
            self.population.write(_inherited(source, champion.chooser.net)[: settings.population])

        rows = inputs.rows(bars)

        def course(first: int, end: int, reward: str, calibrates: bool) -> Course:
            payoffs = payoffs_of(Tables._make(column[first:end] for column in tables), reward)
            series = champion.series(rows, bars, first, end)
            return Course(champion.chooser, series, payoffs, settings.population, calibrates)

        self._training = course(first, split, settings.reward, True)
        # Bars that the starting model has seen can prove nothing.
        unseen = max(split, int(bars["time"].searchsorted(source.card.last_bar, "right"))) if source else split
        self._held_back = course(unseen, len(bars), "profit", False) if unseen < len(bars) and not guided else None

    @property
    def done(self) -> bool:
        generations = self.settings.generations if self._worthwhile else 1
        return len(self.fitness) >= generations or 0 < self.settings.patience <= self.stale

    def score(self, members: range) -> Vector:
        """Their fitness on the training bars."""
        return self._fitness(self._training.score(self.population.genes, members, self._luck("draws")))

    def crown(self, fitness: Vector) -> None:
        """Makes the fittest member the champion, unless an earlier one did better on the held-back bars."""
        place = int(fitness.argmax())
        best, merit, evidence = range(place, place + 1), float(fitness[place]), Evidence()
        if self.champion.chooser.calibrates:
            self.score(best)  # its running statistics may have been measured on another machine
        if self._held_back:
            result = self._held_back.score(self.population.genes, best, self._luck("draws"))
            total, squares = result[0].tolist()
            merit, evidence = float(self._fitness(result)[0]), Evidence(total, squares)
            self._plot("held-back fitness", merit)
        improved = merit - (0 if self._held_back else PROGRESS * abs(merit)) > self.record
        self.record, self.stale = (merit, 0) if improved else (self.record, self.stale + 1)
        if improved or not self._held_back:
            self.champion.weights, self.champion.evidence = self.population.member(place), evidence

    def breed(self, fitness: Vector) -> None:
        s, chances = self.settings, self.population.select(fitness)
        self._plot("best fitness", fitness.max())
        self._plot("mean fitness", (chances @ fitness).item())
        self.population.breed(self._luck("breeding"), s.mutation / (1 + s.mutation), s.nudge, s.elite)
        self.fitness.append(fitness)

    def save(self, path: Path) -> None:
        """The champion, with the whole population."""
        card, state, tensors = self.champion.model()
        tensors |= {"population": self.population.read(), "fitness": np.array(self.fitness, np.float32)}
        models.write(path, models.SavedModel(card, state | {"record": self.record, "stale": self.stale}, tensors))

    def restore(self, model: models.SavedModel) -> None:
        champion = self.champion
        champion.card, champion.weights = model.card, model.under("champion.")
        champion.evidence = Evidence(*model.state["evidence"])
        self.record, self.stale = model.state["record"], model.state["stale"]
        self.fitness = list(model.tensors["fitness"])
        self.population.write(model.tensors["population"])

    def _fitness(self, results: Vector) -> Vector:
        total, squares = results.T
        return total - np.float32(self.settings.risk_aversion) * np.sqrt(squares)

    def _luck(self, purpose: str) -> int:
        entropy = [self.champion.card.seed, len(self.fitness), *purpose.encode()]
        return int(np.random.SeedSequence(entropy).generate_state(1)[0])

    def _plot(self, curve: str, value: float) -> None:
        self.champion.card.curves.setdefault(curve, []).append(float(value))


def payoffs_of(tables: Tables, reward: str) -> Payoffs:
    if reward == "profit":
        levels = np.stack([tables.short, np.zeros_like(tables.long), tables.long])
        return Payoffs(levels, np.r_[tables.buy, tables.buy[-1]], np.r_[tables.sell, tables.sell[-1]], tables.may_trade)
    move = (tables.long - tables.short) / 2
    short, long = (np.where(gain > 0, gain, WRONG_SIDE * gain) for gain in (-move, move))
    free = np.zeros(len(move) + 1)
    return Payoffs(np.stack([short, -np.abs(move), long]), free, free, tables.may_trade)


def check_alike(source: Card, card: Card, settings: GeneticSettings) -> None:
    """An EVD net may have more layers than the population: its head."""
    theirs, ours = source.settings | source.model_dump(), card.settings | card.model_dump()
    theirs["layers"] = [layer for layer in theirs["layers"] if layer["kind"] != "fqf"]
    for key in ("symbol", "timeframe", "window", "features", "position_code", "layers"):
        if theirs[key] != ours[key]:
            raise UserError(f"Cannot start from {settings.start_from}: its {key} is {theirs[key]}, not {ours[key]}.")


def _inherited(source: models.SavedModel, net: Net) -> Vector:
    """[members][genes]: a saved population, a champion, or each Q-network of an EVD model."""
    if "population" in source.tensors:
        return source.tensors["population"]
    if source.card.strategy == "genetic":
        return net.pack(source.under("champion."), 1)
    theirs = {name: planes[:, 0] for name, planes in source.under("net.").items()}
    genes = np.zeros((len(next(iter(theirs.values()))), net.genes), np.float32)
    sides = source.card.settings["actions"] == "sides"
    for name, ours in net.views(genes).items():
        # The account's inputs come last, so cutting each matrix down to size leaves them out. The last row is the bias.
        if name in theirs and (name != "output" or sides):
            rows, columns = ours.shape[1:]
            ours[:, :-1], ours[:, -1] = theirs[name][:, : rows - 1, :columns], theirs[name][:, -1, :columns]
    return genes
