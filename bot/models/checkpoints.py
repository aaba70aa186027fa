"""One symbol's model files. `3-1700000000.safetensors` is model 3 once it had learnt from the bar of that time."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from bot.config import Config
from bot.engine.state import ModelTerm
from bot.journal.folder import file_name
from bot.market.bars import TIMEFRAMES
from bot.models import training
from kernels.errors import UserError
from strategies.learner import Learner


class Checkpoints:
    def __init__(self, config: Config, symbol: str, models: Path) -> None:
        self.config, self.symbol, self.folder = config, symbol, models / file_name(symbol)
        self.candidate = self.folder / "candidate.safetensors"

    def put(self, learner: Learner, number: int, time: int) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        learner.save(self.path(number, time))

    def times(self, number: int) -> list[int]:
        """Of this model's checkpoints, oldest first."""
        stamps = (path.stem.partition("-")[2] for path in self.folder.glob(f"{number}-*.safetensors"))
        return sorted(int(stamp) for stamp in stamps if stamp.isdecimal())

    def take(self, number: int, time: int) -> Learner:
        return training.load(self.config, self.symbol, self.path(number, time))

    def latest(self, number: int, damaged: list[str]) -> tuple[Learner, int] | None:
        """The newest sound checkpoint and its time. The names of newer ones are added to `damaged`."""
        for time in reversed(self.times(number)):
            with suppress(UserError, OSError):
                if (learner := self.take(number, time)).healthy():
                    return learner, time
            damaged.append(self.path(number, time).name)
        return None

    def tidy(self, reigns: list[ModelTerm]) -> None:
        """Keeps each model's first file and its last two, and a few between them from which an audit can start."""
        stretch = self.config.live.keep_bars * TIMEFRAMES[self.config.market.timeframe] // 2
        kept = {self.candidate}
        for reign in reigns:
            times = self.times(reign.number)
            anchors = list({time // stretch: time for time in reversed(times)}.values())[:4]
            kept |= {self.path(reign.number, time) for time in (*times[:1], *anchors, *times[-2:])}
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
