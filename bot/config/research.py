"""Settings of the walk-forward test, the challenge and the saved runs."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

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


class ChallengeSettings(Settings):
    """A prop firm's rules. Percentages are of the starting capital, and days are those on which the market is open."""

    target_percent: float = Field(10, gt=0, le=1000)
    daily_loss_percent: float = Field(5, ge=0, le=100)
    """0 is no limit."""
    max_loss_percent: float = Field(10, gt=0, le=100)
    drawdown: Literal["fixed", "trailing"] = "fixed"
    """Whether `max_loss_percent` counts from the start or from the highest equity."""
    min_days: int = Field(4, ge=0, le=1000)
    max_days: int = Field(0, ge=0, le=5200)
    """0 is no limit."""
    risk_percents: tuple[Annotated[float, Field(gt=0, le=100)], ...] = Field(
        (0.25, 0.5, 1, 1.5, 2, 3), min_length=1, max_length=20
    )
    """The risks per trade to compare."""

    @model_validator(mode="after")
    def _time_to_pass(self) -> Self:
        if 0 < self.max_days < self.min_days:
            raise ValueError("max_days is less than min_days")
        return self


class RunsSettings(Settings):
    keep_mb: float = Field(1000, ge=0, le=10**6)
    """The oldest saved runs are deleted to stay within this size; 0 saves none."""
