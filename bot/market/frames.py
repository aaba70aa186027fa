"""Markets as DataFrames, and back."""

from pathlib import Path

import pandas as pd

from bot.config import Config
from bot.config.market import SERVER
from bot.market.catalogue import plausible, terms_for
from bot.market.history import in_points, read_history, tradable
from bot.market.history.tables import frame_sheet
from bot.market.market import Market
from kernels.errors import UserError

ZONES = {"timezone", "server_timezone"}


def to_frame(market: Market, file: Path | None = None, config: Config | None = None) -> pd.DataFrame:
    """Its `attrs`, which slices inherit, remember the symbol, how the file was read, and where the terms may lie."""
    frame = pd.DataFrame(market.bars).astype({"time": "datetime64[s]"}).set_index("time")
    origin = {"source": market.source, "synthetic": market.synthetic, "file": file and str(file.resolve())}
    frame.attrs = {"symbol": market.symbol, "origin": origin | {"zones": config and _zones(config)}}
    return frame


def to_market(frame: pd.DataFrame, config: Config) -> Market:
    """Any table of bars is checked as a file would be. One from `to_frame` is not converted a second time."""
    if not isinstance(frame, pd.DataFrame):
        raise UserError(f"Bars must be a DataFrame, as from load_bars(), not a {type(frame).__name__}.")
    symbol, origin = frame.attrs.get("symbol", config.market.symbols[0]), frame.attrs.get("origin")
    settings = config.market
    if origin:
        zoned = getattr(frame.index, "tz", None) is not None
        if not zoned and settings.model_fields_set & ZONES and origin["zones"] not in (None, _zones(config)):
            raise UserError("These bars were loaded under other time zones: pass the same config= to load_bars().")
        settings = settings.model_copy(update={"timezone": "UTC" if zoned else SERVER})
    history = read_history(frame_sheet(frame), settings, symbol, plausible(symbol))
    if not origin:
        terms = terms_for(symbol, config)
        return tradable(in_points(history, terms), terms, "DataFrame")
    terms = terms_for(symbol, config, origin["file"] and Path(origin["file"]))
    return tradable(history, terms, origin["source"])._replace(synthetic=origin["synthetic"], notes=())


def _zones(config: Config) -> dict[str, str | None]:
    return config.market.model_dump(include=ZONES)
