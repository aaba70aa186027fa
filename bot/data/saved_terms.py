"""The file beside a fetched history that holds the broker's terms for its symbol."""

import json
from dataclasses import asdict
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from bot.config.broker import Costs
from bot.market.terms import Terms
from kernels.errors import UserError

VERSION = 1


def terms_path(history: Path) -> Path:
    return history.with_suffix(".terms.json")


def terms_text(terms: Terms, server: str) -> str:
    return json.dumps({"version": VERSION, "server": server, "terms": asdict(terms)}, indent=2) + "\n"


def read_terms(history: Path) -> Terms | None:
    saved = read_saved(history)
    return saved[0] if saved else None


def read_saved(history: Path) -> tuple[Terms, str] | None:
    """The terms and the server that they come from, if the history has any."""
    path = terms_path(history)
    if not path.exists():
        return None
    try:
        saved = json.loads(path.read_bytes())
        if saved["version"] > VERSION:
            raise UserError(f"{path} was written by a newer release: upgrade the bot")
        terms = TypeAdapter(Terms).validate_python(saved["terms"])
        if unknown := saved["terms"].keys() - asdict(terms).keys():
            raise ValueError(f"unknown key {min(unknown)}")
        # Zero is the terminal's Sunday, which a user has no reason to set but a broker may state.
        Costs(**{key: getattr(terms, key) for key in Costs.model_fields if key != "triple_swap_day"})
        if not (terms.leverage > 0 and terms.tick_points > 0):
            raise ValueError("leverage and tick_points must be above 0")
        return terms, str(saved["server"])
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        cause = f"{type(error).__name__}: {error}"
    raise UserError(f"{path} is damaged ({cause}): put it right, or run `fetch` with another --out")
