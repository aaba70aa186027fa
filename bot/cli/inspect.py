"""`inspect`: what a history or model file holds."""

from pathlib import Path
from typing import Annotated, Any

import typer

from bot.cli import options
from bot.config import Config
from bot.data.catalogue import terms_for
from bot.data.history import in_points, locate, read_file, tradable
from bot.market.bars import TIMEFRAMES, iso
from bot.market.gaps import find_gaps
from bot.text import printable
from kernels.errors import UserError

LONGEST_GAPS = 10


def command(
    file: Annotated[str, typer.Argument(metavar="[SYMBOL=]FILE", help="A history, or a model's .safetensors.")],
    config_file: options.ConfigFile = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Says what a history or model file holds. A history is read just as `replay` would read it."""
    config = options.configure(config_file, overrides)
    symbol, path = locate(file, config)
    facts = _model(path) if _is_model(path) else _history(path, symbol, config)
    if as_json:
        options.print_json(facts)
        return
    for name, value in facts.items():
        lines = [_shown(item) for item in value] if isinstance(value, list) else [_shown(value)]
        for index, line in enumerate(lines):
            print(f"{'' if index else name.replace('_', ' ').capitalize():14}{printable(line)}")


def _is_model(path: Path) -> bool:
    """`train --out` takes any name. A safetensors file starts with the length of its JSON header."""
    with path.open("rb") as file:
        return path.suffix.lower() == ".safetensors" or file.read(9)[4:] == b"\0\0\0\0{"


def _history(path: Path, symbol: str, config: Config) -> dict[str, Any]:
    history = read_file(path, symbol, config)
    try:
        terms = terms_for(symbol, config, path)
        notes = tradable(in_points(history, terms), terms, path).notes
    except UserError as error:
        notes = (*history.notes, f"It cannot be traded yet. {error}")
    bars = history.bars
    gaps = find_gaps(bars, TIMEFRAMES[config.market.timeframe])
    longest = sorted(sorted(gaps, key=lambda gap: -gap.missing)[:LONGEST_GAPS])
    return {
        "symbol": symbol,
        "timeframe": config.market.timeframe,
        "bars": len(bars),
        "first": iso(bars["time"][0]),
        "last": iso(bars["time"][-1]),
        "last_close": float(bars["close"][-1]),
        "lowest": float(bars["low"].min()),
        "highest": float(bars["high"].max()),
        "rows": history.rows,
        "row_timeframe": history.length,
        "missing": list(history.missing),
        "gaps": len(gaps),
        "longest_gaps": [{"after": iso(gap.after), "before": iso(gap.before), "bars": gap.missing} for gap in longest],
        "notes": list(notes),
    }


def _model(path: Path) -> dict[str, Any]:
    from strategies.models import read_card

    card = read_card(path)
    return card.model_dump(exclude={"curves"}) | {"first_bar": iso(card.first_bar), "last_bar": iso(card.last_bar)}


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {inner}" for name, inner in value.items())
    return f"{value:.10g}" if isinstance(value, float) else str(value)
