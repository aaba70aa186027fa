"""Lays a net out in memory, and writes the OpenCL calls that run it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from kernels.errors import UserError

Weights = dict[str, NDArray[np.float32]]
"""A net's weights by name, in a form that is the same on every device and for both learners."""

MOST_FLOATS = 2**28
"""The kernels index a net's weights and a tile's values with 32-bit integers."""


def whole(count: int, size: int) -> int:
    """How many of this size hold the count."""
    return -(-count // size)


class Span(NamedTuple):
    """Rows of the tape that hold one layer's values."""

    at: int
    size: int
    token: int = 1
    """Values that belong to one place in a sequence."""
    learnt: bool = True
    """Whether any weight lies before it, and so whether errors need to flow back to it."""


class Matrix(NamedTuple):
    """Where some weights lie among a net's genes."""

    at: int
    shape: tuple[int, int]
    steps: tuple[int, int]
    centre: NDArray[np.float32] | float
    reach: NDArray[np.float32] | float
    """A fresh weight is uniform within this distance of the centre."""


class Step(NamedTuple):
    """One call of a function in a .cl file, with the fields of its struct."""

    op: str
    fields: dict[str, object]
    phases: tuple[str, ...]

    def call(self, phase: str, arguments: str) -> str:
        if phase == "forward_one" and phase not in self.phases:
            phase = "forward"
        fields = ", ".join(f".{name} = {value}" for name, value in self.fields.items())
        return f"{self.op}_{phase}(({self.op.title()}){{{fields}}}, {arguments});" if phase in self.phases else ""


class Net:
    """Layers add their steps to it, in order.

    A net that learns by gradient is given `lanes` and `samples`: its weights lie input by input, in whole vectors.
    One that is only scored keeps them filter by filter without gaps, so that every float is a gene.
    """

    def __init__(self, inputs: int, token: int, lanes: int = 0, samples: int = 0) -> None:
        self.lanes, self.samples = lanes, samples
        self.rows = self.genes = self.notes = self.multiplies = 0
        self.most_tokens = 1
        self.steps: list[Step] = []
        self.matrices: dict[str, Matrix] = {}
        self.scope = ""
        """Names the weights of the layer being added."""
        self.inputs = self.span(inputs, token, learnt=False)

    def span(self, size: int, token: int = 1, learnt: bool = True) -> Span:
        self.rows += size
        if self.rows * max(self.samples, 128) > MOST_FLOATS:
            raise UserError(f"it makes the net too large, at {self.rows:,} values for each sample")
        return Span(self.rows - size, size, token, learnt)

    def padded(self, x: Span, size: int) -> Span:
        """The newest span, filled up with zeros."""
        if size > x.size:
            assert x.at + x.size == self.rows
            self.span(size - x.size)
        return x._replace(size=max(size, x.size))

    def pitch(self, columns: int) -> int:
        return whole(columns, self.lanes) * self.lanes if self.lanes else columns

    def add(self, op: str, *phases: str, **fields: object) -> None:
        self.steps.append(Step(op, fields, ("forward", *phases)))

    def claim(self, name: str, matrix: Matrix, genes: int, notes: int) -> None:
        """Takes room for weights, and for so many floats of notes on their gradient."""
        self.matrices[f"{self.scope}{name}"] = matrix
        self.genes += genes
        self.notes += whole(notes, self.lanes or 1)
        if max(self.genes, notes) > MOST_FLOATS:
            raise UserError(f"it makes the net too large, at {self.genes:,} weights")

    def affine(
        self, name: str, x: Span, filters: int, activation: str, window: int = 0, step: int = 0, pace: float = 1.0
    ) -> Span:
        """Dense over all of x, or over each window of it."""
        window = window or x.size
        step = step or window
        positions = whole(x.size - window, step) + 1
        self.padded(x, (positions - 1) * step + window)
        y = self.span(positions * filters, filters if positions > 1 else 1)
        pitch = self.pitch(filters)
        steps = (pitch, 1) if self.lanes else (1, window + 1)
        self.add(
            "affine", "forward_one", "backward", "descend",
            x=x.at, y=y.at, positions=positions, window=window, step=step, filters=filters,
            activation=activation.upper(), weights=self.genes, in_step=steps[0], out_step=steps[1],
            notes=self.notes, blames_x=int(x.learnt), pace=f"{pace}f",
        )  # fmt: skip
        matrix = Matrix(self.genes, (window + 1, filters), steps, 0.0, (window + 1) ** -0.5)
        self.claim(name, matrix, (window + 1) * pitch, (window + 1 + pitch) * positions * self.samples)
        self.multiplies += positions * window * filters
        return y

    def views(self, genes: NDArray[np.float32]) -> Weights:
        """The weights within an array whose last axis is a net's genes. Writing to them changes the array."""
        return {
            name: as_strided(
                genes[..., m.at :], (*genes.shape[:-1], *m.shape), (*genes.strides[:-1], 4 * m.steps[0], 4 * m.steps[1])
            )
            for name, m in self.matrices.items()
        }

    def pack(self, weights: Weights, *lead: int) -> NDArray[np.float32]:
        genes = np.zeros((*lead, self.genes), np.float32)
        for name, view in self.views(genes).items():
            view[...] = weights[name]
        return genes

    def fresh_range(self) -> NDArray[np.float32]:
        """[2][genes]: the centre and the reach of each gene's fresh values."""
        centre = self.pack({name: np.asarray(m.centre, np.float32) for name, m in self.matrices.items()})
        reach = self.pack({name: np.asarray(m.reach, np.float32) for name, m in self.matrices.items()})
        return np.stack([centre, reach])

    def files(self) -> list[str]:
        """The .cl files that the steps are in."""
        shared = {"fractions": "quantiles", "modulate": "quantiles", "expect": "quantiles"}
        return ["product", *dict.fromkeys(shared.get(step.op, step.op) for step in self.steps)]

    def constants(self) -> dict[str, object]:
        return {"inputs": self.inputs.size, "rows": self.rows, "genes": self.genes, "most_tokens": self.most_tokens}


def calls(steps: Iterable[Step], **phases: str) -> str:
    """Each step's calls for these phases, given their arguments, as the body of a macro."""
    return " ".join(step.call(phase, arguments) for step in steps for phase, arguments in phases.items())
