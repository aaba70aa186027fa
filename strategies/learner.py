"""What the two learners have in common: a card that says what they have seen, and a model file."""

from abc import abstractmethod
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from strategies.base import Strategy


class Card(BaseModel):
    """Where a model comes from."""

    strategy: Literal["evd", "genetic"]
    symbol: str
    timeframe: str
    seed: int
    settings: dict[str, Any]
    first_bar: int
    """Opening time of the first bar it has seen."""
    last_bar: int
    """Opening time of the last bar it has seen, in training or online. Only later bars are out of sample."""
    synthetic: bool = False
    """Trained on a generated market."""
    run: str = ""
    """Digest of the data, settings and seed of its training."""
    finished: bool = False
    device: str = ""
    curves: dict[str, list[float]] = {}
    """Learning curves by name, one value per generation or episode."""
    note: str = ""
    """In plain words, what the held-back bars showed and whether the model therefore trades."""


class Learner(Strategy):
    card: Card

    @abstractmethod
    def save(self, path: Path) -> None:
        """Writes, atomically, all that is needed to trade and to go on learning."""

    def healthy(self) -> bool:
        """False once learning has diverged or given a NaN."""
        return True
