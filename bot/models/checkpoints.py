"""One symbol's model files. `3-1700000000.safetensors` is model 3 once it had learnt from the bar of that time."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bot.config import Config
from bot.journal.folder import file_name
from bot.market.bars import TIMEFRAMES
from bot.models import training
from kernels.errors import UserError
from strategies.learner import Learner


class Checkpoint(NamedTuple):
    learner: Learner
    time: int


class Checkpoints:
    def __init__(self, config: Config, symbol: str, models: Path) -> None:
        self.config, self.symbol, self.folder = config, symbol, models / file_name(symbol)
        self.candidate = self.folder / "candidate.safetensors"

    def save(self, learner: Learner, number: int, time: int) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        learner.save(self.path(number, time))

    def times(self, number: int) -> list[int]:
        """Of this model's checkpoints, oldest first."""
        stamps = (path.stem.partition("-")[2] for path in self.folder.glob(f"{number}-*.safetensors"))
        return sorted(int(stamp) for stamp in stamps if stamp.isdecimal())

    def load(self, number: int, time: int) -> Learner:
        return training.load(self.config, self.symbol, self.path(number, time))

    def latest(self, number: int) -> Checkpoint | None:
        """The newest one that is sound."""
        for time in reversed(self.times(number)):
            with suppress(UserError, OSError):
                if (learner := self.load(number, time)).healthy():
                    return Checkpoint(learner, time)
        return None

    def names_after(self, number: int, time: int) -> list[str]:
        return [self.path(number, later).name for later in self.times(number) if later > time]

    def tidy(self, numbers: Iterable[int]) -> None:
        """Keeps each model's first file and its last two, and a few between them from which an audit can start."""
        stretch = self.config.live.keep_bars * TIMEFRAMES[self.config.market.timeframe] // 2
        kept = {self.candidate}
        for number in numbers:
            times = self.times(number)
            anchors = list({time // stretch: time for time in reversed(times)}.values())[:4]
            kept |= {self.path(number, time) for time in (*times[:1], *anchors, *times[-2:])}
        for path in set(self.folder.glob("[0-9]*")) - kept:
            with suppress(OSError):
                path.unlink()

    def clear(self, number: int) -> None:
        """Of what a kill left behind before the journal had heard of this model."""
        for time in self.times(number):
            self.path(number, time).unlink()

    def path(self, number: int, time: int) -> Path:
        return self.folder / f"{number}-{time}.safetensors"


def teach(learner: Learner, experiences: Iterable[tuple[int, bytes]]) -> None:
    for _, experience in experiences:
        learner.learn(np.frombuffer(experience, np.float32).copy())
