"""The terms of the screen in model files of format 1: products of up to three factors. No new model has them."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from strategies.base import Vector
from strategies.features import NAMES


class Factor(NamedTuple):
    kind: Literal["value", "size", "sum", "session", "weekday"]
    a: int
    b: int = 0

    def values(self, features: Vector, times: NDArray[np.int64]) -> Vector:
        """For every bar. Those without enough bars before them get values that mean nothing."""

        def ago(column: int, bars: int) -> Vector:
            return np.roll(features[:, column], bars)

        match self.kind:
            case "value":
                return ago(self.b, self.a)
            case "size":
                return np.abs(ago(0, self.a))
            case "sum":
                return sum((ago(0, lag) for lag in range(1, self.a)), ago(0, 0))
            case "session":
                return ((times // 3600 - self.a) % 24 < self.b).astype(np.float32)
            case "weekday":
                return ((times // 86400 + 3) % 7 == self.a).astype(np.float32)

    def __str__(self) -> str:
        when = "the last bar" if self.a == 0 else f"the bar {self.a} before the last"
        match self.kind:
            case "value":
                return f"{NAMES[self.b]} of {when}"
            case "size":
                return f"size of {when}"
            case "sum":
                return f"move over {self.a} bars"
            case "session":
                return f"last bar from {self.a}:00 to {(self.a + self.b) % 24}:00"
            case "weekday":
                return ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")[self.a]


class Product(NamedTuple):
    factors: tuple[tuple[Factor, float, float], ...]
    """Each with its mean and deviation on the training bars."""
    significant: bool

    def values(self, features: Vector, times: NDArray[np.int64]) -> Vector:
        parts = [(factor.values(features, times) - mean) / deviation for factor, mean, deviation in self.factors]
        return np.prod(parts, axis=0).clip(-6, 6)

    def __str__(self) -> str:
        return " x ".join(str(factor) for factor, _, _ in self.factors)
