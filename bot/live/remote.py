"""The controls by name, with their outcome in words, for the dashboard and Telegram."""

from enum import StrEnum
from typing import NamedTuple

from bot.config import Config
from bot.live import answers, controls


class Control(StrEnum):
    PAUSE = "pause"
    RESUME = "resume"
    FLATTEN = "flatten"


class Answer(NamedTuple):
    done: bool
    text: str


def obey(config: Config, control: Control, symbol: str | None = None, length: str | None = None) -> Answer:
    match control:
        case Control.PAUSE:
            return Answer(True, answers.paused(controls.pause(config, symbol, length=length)))
        case Control.RESUME:
            resumed = controls.resume(config, symbol)
            return Answer(True, "\n".join([answers.resumed(resumed), *answers.resume_remarks(resumed)]))
        case Control.FLATTEN:
            flattened = controls.flatten(config, symbol)
            remarks = answers.flatten_remarks(flattened, config.live.magic)
            return Answer(flattened.flat, "\n".join([answers.flattened(flattened), *remarks]))
