"""Settings of the walk-forward test."""

from pydantic import Field

from kernels.settings import Settings


class ValidationSettings(Settings):
    folds: int = Field(4, ge=2, le=100)
    """Stretches of equal length, each traded by a model trained on the bars before it."""
    seeds: int = Field(3, ge=1, le=100)
    """Walks of a strategy that draws random numbers. The one with the middle net profit is judged."""
    training_percent: float = Field(33, ge=5, le=95)
    """The share of the bars that comes before a learner's first fold."""
    gap_bars: int = Field(120, ge=1, le=1_000_000)
    """Left out between a model's last training bar and its fold."""
