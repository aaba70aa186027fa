"""The settings that the bot trades with, which need not be those that the config file holds now."""

from pathlib import Path
from typing import Any

from bot.config import Config
from bot.config.reading import read_file
from bot.engine.records import Event, EventKind
from bot.engine.state import State
from bot.journal.database import Journal
from bot.text import file_version
from kernels.errors import UserError

TRADING_TABLES = {"market": True, "symbols": True, "costs": True, "risk": True, "live": {"stale_percent"}}
"""They hold no secret."""


def keep_settings(config: Config, journal: Journal) -> None:
    kept = journal.state.settings
    values = config.model_dump(mode="json", include=TRADING_TABLES, exclude_unset=True)  # type: ignore[arg-type]
    if kept.values is not None and _trading(settings_in_force(config, journal.state)) != _trading(config):
        kept.since = journal.status.get("time", 0)
        journal.add(Event(kept.since, EventKind.SETTINGS, {"settings": values}))
    kept.values = values


def settings_in_force(config: Config, state: State) -> Config:
    """A journal from before settings were kept leaves them as given."""
    if state.settings.values is None:
        return config
    kept = Config.model_validate(state.settings.values)
    live = config.live.model_copy(update={"stale_percent": kept.live.stale_percent})
    return config.model_copy(update={table: getattr(kept, table) for table in TRADING_TABLES} | {"live": live})


def _trading(config: Config) -> dict[str, Any]:
    return config.model_dump(mode="json", include=TRADING_TABLES)  # type: ignore[arg-type]


class ConfigWatch:
    def __init__(self, file: Path) -> None:
        self.file = file.resolve()
        self._version, self._at_start = file_version(self.file), self._values()
        self._differs = False

    def differs(self) -> bool:
        """Whether the file now says something else than when the bot started."""
        if (version := file_version(self.file)) != self._version:
            self._version, self._differs = version, self._values() != self._at_start
        return self._differs

    def _values(self) -> dict[str, Any] | None:
        try:
            return read_file(self.file)
        except UserError, OSError:
            return None
