"""Runs a user's Python file, together with the modules that lie beside it."""

import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from bot.market.bars import iso
from bot.text import read_text
from kernels.errors import UserError

MAX_BYTES = 10**8


class Script:
    """One run of a file. It shares no variable and no neighbour with another, be that of the same file."""

    def __init__(self, file: Path, seed: int = 0) -> None:
        self.file, self._folder = file, str(file.parent)
        self._neighbours: dict[str, ModuleType] = {}
        source, module = read_text(file, MAX_BYTES), ModuleType(f"strategy_{file.stem}")
        self.names = vars(module)
        self.names.update(__file__=str(file), SEED=seed)
        sys.modules[module.__name__] = module  # dataclasses look their module up
        self.call(lambda: exec(compile(source, file, "exec"), self.names))

    @property
    def neighbours(self) -> list[Path]:
        """The files beside it that it has imported so far."""
        return sorted(Path(file) for module in self._neighbours.values() if (file := vars(module).get("__file__")))

    def call[Answer](self, function: Callable[..., Answer], *arguments: Any, time: int | None = None) -> Answer:
        """For every call into the file. Its neighbours can be imported only meanwhile.

        Its prints go to standard error, to keep JSON output whole. Its errors name the line of the user's file.
        """
        sys.path.insert(0, self._folder)
        sys.modules.update(self._neighbours)
        known, output, sys.stdout = len(sys.modules), sys.stdout, sys.stderr
        try:
            return function(*arguments)
        except (Exception, SystemExit) as error:
            raise UserError(self._failure(error, time)) from error
        finally:
            sys.stdout = output
            sys.path.remove(self._folder)
            if len(sys.modules) > known:
                self._adopt(dict(list(sys.modules.items())[known:]))
            for name in self._neighbours:
                sys.modules.pop(name, None)

    def _adopt(self, imported: dict[str, ModuleType]) -> None:
        beside = {name for name, module in imported.items() if "." not in name and self._lies_beside(module)}
        beside |= self._neighbours.keys()
        self._neighbours |= {name: module for name, module in imported.items() if name.partition(".")[0] in beside}

    def _lies_beside(self, module: ModuleType) -> bool:
        spec = getattr(module, "__spec__", None)
        places = (spec.submodule_search_locations or [spec.origin]) if spec else []
        return any(place and Path(place).parent == self.file.parent for place in places)

    def _failure(self, error: BaseException, time: int | None) -> str:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(self.file)]
        line = f", line {frames[-1].lineno}," if frames else ""
        when = "" if time is None else f" at {iso(time)}"
        return f"{self.file.name}{line} failed{when}: {type(error).__name__}: {error}"
