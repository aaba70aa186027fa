"""The file beside a fetched history that holds the broker's terms for its symbol."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from bot.config.broker import Costs
from bot.market.terms import Terms
from kernels.errors import UserError

VERSION = 2
MAX_BYTES = 10**6


class Saved(NamedTuple):
    terms: Terms
    server: str
    rate_files: tuple[str, ...] = ()
    """The histories in the same folder that convert this symbol's profit."""
    rates_only: bool = False
    """It was fetched to convert another symbol's profit, so a replay of its folder does not trade it."""

    def text(self) -> str:
        return json.dumps({"version": VERSION} | self._asdict() | {"terms": asdict(self.terms)}, indent=2) + "\n"


def terms_path(history: Path) -> Path:
    return history.with_suffix(".terms.json")


def read_terms(history: Path) -> Terms | None:
    saved = read_saved(history)
    return saved.terms if saved else None


def read_saved(history: Path) -> Saved | None:
    """None if the history has no terms."""
    if not history.name or not (path := terms_path(history)).exists():
        return None
    try:
        with path.open("rb") as file:
            written = json.loads(file.read(MAX_BYTES))
        if written["version"] > VERSION:
            raise UserError(f"{path} was written by a newer release: upgrade the bot")
        saved = TypeAdapter(Saved).validate_python({key: written[key] for key in Saved._fields if key in written})
        if unknown := written["terms"].keys() - asdict(saved.terms).keys():
            raise ValueError(f"unknown key {min(unknown)}")
        _check(saved.terms)
        return saved
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        cause = f"{type(error).__name__}: {error}"
    raise UserError(f"{path} is damaged ({cause}): put it right, or run `fetch` with another --out")


def _check(terms: Terms) -> None:
    # For these, nothing is a value that a broker may state but a user has no reason to set.
    optional = "triple_swap_day", "profit_currency", "tick_value", "margin_per_lot"
    stated = {key: value for key, value in asdict(terms).items() if value or key not in optional}
    Costs(**{key: value for key, value in stated.items() if key in Costs.model_fields})
    if not (terms.leverage > 0 and terms.tick_points > 0):
        raise ValueError("leverage and tick_points must be above 0")
