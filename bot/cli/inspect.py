"""`inspect`: what a history or model file holds."""

from pathlib import Path
from typing import Annotated, Any

import typer

from bot.cli import options
from bot.config import Config
from bot.data.history import read_file
from bot.data.history.joining import joined
from bot.data.history.locating import Source, locate, rate_sources
from bot.data.history.markets import markets_of
from bot.market.bars import TIMEFRAMES, iso, length_name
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
    source = locate(file, config)
    if source.path.is_dir():
        raise UserError(f"{source.path} is a folder: inspect its files one by one.")
    facts = _model(source.path) if _is_model(source.path) else _history(source, config)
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


def _history(source: Source, config: Config) -> dict[str, Any]:
    history = read_file(source, config)
    seconds = max(TIMEFRAMES[config.market.timeframe], history.seconds)
    try:
        pairs = [read_file(pair, config, traded=False) for pair in rate_sources(source, config)]
        [market] = markets_of([history], pairs, config)
        bars, notes = market.bars, market.notes
    except UserError as error:
        to_paste = [line for table in getattr(error, "__notes__", ()) for line in table.splitlines()]
        bars = joined([history], config.market.timeframe).bars
        notes = (*history.notes, f"It cannot be traded yet. {error}", *to_paste)
    gaps = find_gaps(bars, seconds)
    longest = sorted(sorted(gaps, key=lambda gap: -gap.missing)[:LONGEST_GAPS])
    return {
        "symbol": source.symbol,
        "timeframe": length_name(seconds),
        "bars": len(bars),
        "first": iso(bars["time"][0]),
        "last": iso(bars["time"][-1]),
        "last_close": float(bars["close"][-1]),
        "lowest": float(bars["low"].min()),
        "highest": float(bars["high"].max()),
        "rows": history.rows,
        "row_timeframe": "ticks" if history.ticks else length_name(history.seconds),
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
