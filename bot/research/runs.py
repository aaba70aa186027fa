"""The saved runs: listing them, finding one and comparing two."""

import difflib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from bot.config import Config
from bot.text import read_text
from kernels.errors import UserError

RECORD, REPORT, SOURCE = "run.json", "report.html", "source"
Kind = Literal["replay", "validate", "optimize", "challenge"]


class DataStamp(BaseModel):
    symbol: str
    file: str
    bars: int
    first: str
    last: str
    fingerprint: str
    """Of the bars as they were read."""


class SavedRun(BaseModel):
    version: Literal[1] = 1
    number: int
    kind: Kind
    time: datetime
    strategy: str
    data: list[DataStamp]
    settings: dict[str, Any]
    """By dotted key."""
    figures: dict[str, Any]
    """Those of a `Summary`, and whatever the kind adds."""
    verdict: str | None = None
    folder: Path = Field(Path(), exclude=True)

    @property
    def report(self) -> Path:
        return self.folder / REPORT

    def sources(self) -> dict[str, str]:
        """The strategy's files as they were, by name."""
        files = sorted((self.folder / SOURCE).rglob("*.py"))
        return {file.relative_to(self.folder / SOURCE).as_posix(): read_text(file, 10**8) for file in files}


class Difference(NamedTuple):
    section: Literal["run", "data", "settings", "figures"]
    name: str
    first: Any
    second: Any


def home(config: Config) -> Path:
    return config.live.state_dir.expanduser() / "runs"


def folders(config: Config) -> list[Path]:
    """Newest first, with those that were left unfinished."""
    numbered = (path for path in home(config).glob("*") if path.name.isdecimal() and path.is_dir())
    return sorted(numbered, key=lambda path: -int(path.name))


def saved(config: Config) -> list[SavedRun]:
    """Newest first."""
    return [run for folder in folders(config) if (run := _read(folder))]


def find(config: Config, name: str) -> SavedRun:
    """By its number, or `last`."""
    runs = saved(config)
    for run in runs:
        if name in ("last", str(run.number)):
            return run
    known = f"The numbers go from {runs[-1].number} to {runs[0].number}." if runs else "None has been saved yet."
    raise UserError(f"There is no run {name:.40} in {home(config)}. {known}")


def differences(first: SavedRun, second: SavedRun) -> list[Difference]:
    theirs = dict(_sections(second))
    return [
        Difference(section, name, own.get(name), theirs[section].get(name))
        for section, own in _sections(first)
        for name in {**own, **theirs[section]}
        if own.get(name) != theirs[section].get(name)
    ]


def source_diff(first: SavedRun, second: SavedRun) -> str:
    """A unified diff, which is empty if the code is the same."""
    old, new = first.sources(), second.sources()
    pairs = [(*old, *new)] if len(old) == len(new) == 1 else [(name, name) for name in {**old, **new}]
    lines: list[str] = []
    for before, after in pairs:
        labels = f"{first.number}/{before}", f"{second.number}/{after}"
        lines += difflib.unified_diff(
            old.get(before, "").splitlines(), new.get(after, "").splitlines(), *labels, lineterm=""
        )
    return "\n".join(lines)


def dotted(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from dotted(value, f"{prefix}{key}.")
        elif value is not None:
            yield prefix + key, value


def _sections(run: SavedRun) -> Iterator[tuple[Any, dict[str, Any]]]:
    yield "run", {"kind": run.kind, "strategy": run.strategy, "verdict": run.verdict}
    yield "data", dict(dotted({stamp.symbol: stamp.model_dump(exclude={"symbol"}) for stamp in run.data}))
    yield "settings", run.settings
    yield "figures", run.figures


def _read(folder: Path) -> SavedRun | None:
    with suppress(FileNotFoundError, ValidationError):  # unfinished, just deleted, or damaged
        return SavedRun.model_validate_json((folder / RECORD).read_bytes()).model_copy(update={"folder": folder})
    return None
