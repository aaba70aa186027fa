"""The owner's standing orders. They are files, so they outlast a restart and can be left on a full disk."""

import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple, Self

from bot.journal.folder import StateFolder
from bot.market.bars import iso

ALL = ""
"""In place of a symbol."""


class Pause(NamedTuple):
    until: int = 0
    """0 is until `resume`."""
    on_pc: bool = False
    """Whether that is on the PC's clock, which measures a length of time, rather than on the server's."""

    @classmethod
    def read(cls, text: str) -> Self:
        """An empty file has no end."""
        clock, _, until = text.partition(" ")
        return cls(int(until), clock == "pc") if until.isdecimal() else cls()

    def text(self) -> str:
        return f"{'pc' if self.on_pc else 'server'} {self.until}" if self.until else ""

    def is_over(self, server_time: int) -> bool:
        return 0 < self.until <= (time.time() if self.on_pc else server_time)

    def ending(self) -> str:
        if not self.until:
            return "until `resume`"
        if self.on_pc:
            return time.strftime("until %Y-%m-%d %H:%M on this PC's clock", time.localtime(self.until))
        return f"until {iso(self.until)[:16].replace('T', ' ')} server time"


class StandingOrders(NamedTuple):
    """By symbol, or under ALL."""

    pauses: dict[str, Pause]
    flattening: set[str]

    @classmethod
    def read(cls, folder: StateFolder, symbols: Iterable[str]) -> Self:
        orders, files = cls({}, set()), folder.names()
        if any(name.startswith(("paused", "flatten")) for name in files):
            for symbol in ALL, *symbols:
                with suppress(FileNotFoundError):
                    orders.pauses[symbol] = Pause.read(folder.pause_of(symbol).read_text("ascii", "replace"))
                if folder.flatten_of(symbol).name in files:
                    orders.flattening.add(symbol)
        return orders

    def leave(self, folder: StateFolder) -> None:
        for symbol, pause in self.pauses.items():
            folder.pause_of(symbol).write_text(pause.text(), "ascii")
        for symbol in self.flattening:
            folder.flatten_of(symbol).touch()


def covered(named: Iterable[str], symbols: Iterable[str]) -> set[str]:
    """Those of the symbols that these orders apply to."""
    named = set(named)
    return set(symbols) if ALL in named else named.intersection(symbols)
