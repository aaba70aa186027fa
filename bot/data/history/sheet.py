"""The cells of a history, by what they mean, with the line that each row came from."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kernels.errors import UserError

PRICES = ("open", "high", "low", "close")
QUOTES = ("bid", "ask")
ROLES = ("date", "time", *PRICES, *QUOTES, "volume", "spread")
MAX_ROWS = 20_000_000

type Ints = NDArray[np.int64]
type Mask = NDArray[np.bool_]


@dataclass
class Origin:
    """Where rows come from, so that a message can name their line."""

    source: str
    lines: Ints
    unit: str = "line"
    notes: list[str] = field(default_factory=list)

    def place(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]}"

    def error(self, row: int, cause: str) -> UserError:
        return UserError(f"{self.source}, {self.place(row)}: {cause}")

    def refuse(self, wrong: Mask, cause: Callable[[int], str]) -> None:
        """Raises for the first wrong row, if there is one."""
        if wrong.any():
            row = int(wrong.argmax())
            raise self.error(row, cause(row))


@dataclass
class Sheet:
    origin: Origin
    columns: dict[str, pa.ChunkedArray]
    """By role: `date` or `time` or both, the four prices or a tick's two, and perhaps `volume` and `spread`.

    Any further column is under the name that the user gave it.
    """
    headings: dict[str, str]
    """By role, as the file spells them."""

    @property
    def holds_ticks(self) -> bool:
        return "bid" in self.columns

    @property
    def prices(self) -> tuple[str, ...]:
        return QUOTES if self.holds_ticks else PRICES

    @property
    def extras(self) -> list[str]:
        return [name for name in self.columns if name not in ROLES]

    def cell(self, role: str, row: int) -> str:
        return repr(as_text(self.columns[role][row])[:40])


def as_text(cell: pa.Scalar) -> str:
    try:
        return str(cell)
    except OverflowError, ValueError:  # a date that Python's cannot hold
        return f"an impossible {cell.type}"
