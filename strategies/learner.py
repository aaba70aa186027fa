"""What the two learners have in common: a card that says what they have seen, and a model file."""

from abc import abstractmethod
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from strategies.base import Strategy


class Pattern(BaseModel):
    """Something that the screen found in the training bars."""

    words: str
    """Such as "after a rise over 2 days, the next 8 hours fall 6 points"."""
    points: float
    """The move that follows, with its sign."""
    cost_points: float
    """Of a round trip: spread, commission and slippage."""
    pays_below: float
    """The spread, in points, at which the move just covers that cost."""
    odds: float
    """That it is real, after allowing for all that was tried."""
    real: bool
    """False for the nearest thing to a pattern where chance explains all."""
    symbols: list[str]
    """That share it."""

    def __str__(self) -> str:
        pays = f"at a spread under {self.pays_below:,.1f}" if self.pays_below > 0 else "at no spread"
        shared = f" (in {len(self.symbols)} symbols)" if len(self.symbols) > 1 else ""
        return f"{self.words}{shared}. A trade costs {self.cost_points:,.1f} points, and this would pay {pays}."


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
    inputs_digest: str = ""
    """Of the file of features that it was trained with."""
    finished: bool = False
    device: str = ""
    curves: dict[str, list[float]] = {}
    """Learning curves by name, one value per generation or episode."""
    note: str = ""
    """In plain words, what the held-back bars showed and whether the model therefore trades."""
    findings: list[Pattern] = []
    """The strongest first."""
    advice: list[str] = []
    """What to try next, if it stays flat."""

    def account(self) -> list[str]:
        """All that it has to tell, a line for each."""
        found = [f"{'Found' if each.real else 'Nearest, but within chance'}: {each}" for each in self.findings[:3]]
        return [line for line in (self.note, *found, *(f"Try: {each}" for each in self.advice)) if line]


class Learner(Strategy):
    card: Card

    @abstractmethod
    def save(self, path: Path) -> None:
        """Writes, atomically, all that is needed to trade and to go on learning."""

    def healthy(self) -> bool:
        """False once learning has diverged or given a NaN."""
        return True
