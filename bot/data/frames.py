"""Markets as DataFrames, and back."""

from pathlib import Path

import pandas as pd

from bot.config import Config
from bot.config.market import MarketSettings
from bot.data.catalogue import plausible, terms_for
from bot.data.history import in_points, read_history, tradable
from bot.data.history.tables import frame_sheet
from bot.market.market import Market
from kernels.errors import UserError

ORIGIN = "bot.origin"


def to_frame(market: Market, file: Path | None = None, config: Config | None = None) -> pd.DataFrame:
    """Its `attrs`, which slices inherit, remember the symbol, how the file was read, and where the terms may lie.

    The index's name tells the reader not to convert the times again, also where `attrs` are lost.
    """
    frame = pd.DataFrame(market.bars).astype({"time": "datetime64[s]"}).set_index("time").rename_axis("server time")
    origin = {"source": market.source, "synthetic": market.synthetic, "file": file and str(file.resolve())}
    read = {"notes": list(market.notes), "zones": config and [config.market.timezone, config.market.server_timezone]}
    frame.attrs = {"symbol": market.symbol, ORIGIN: origin | read}
    return frame


def to_market(frame: pd.DataFrame, config: Config) -> Market:
    """Any table of bars is checked as a file would be. One from `to_frame` is not converted a second time."""
    if not isinstance(frame, pd.DataFrame):
        raise UserError(f"Bars must be a DataFrame, as from load_bars(), not a {type(frame).__name__}.")
    symbol, origin = frame.attrs.get("symbol", config.market.symbols[0]), frame.attrs.get(ORIGIN)
    settings = _settings_once_loaded(config.market, origin["zones"]) if origin else config.market
    history = read_history(frame_sheet(frame), settings, symbol, plausible(symbol))
    if not origin:
        terms = terms_for(symbol, config)
        market = tradable(in_points(history, terms), terms, "DataFrame")
        assumed = [] if "symbol" in frame.attrs else [f'It has no attrs["symbol"], so it is taken for {symbol}.']
        return market._replace(synthetic=config.market.synthetic, notes=(*assumed, *market.notes))
    market = tradable(history, terms_for(symbol, config, origin["file"] and Path(origin["file"])), origin["source"])
    news = tuple(note for note in market.notes if note not in origin["notes"])
    return market._replace(synthetic=origin["synthetic"] or config.market.synthetic, notes=news)


def _settings_once_loaded(settings: MarketSettings, zones: list[str | None] | None) -> MarketSettings:
    if zones and zones != [settings.timezone or zones[0], settings.server_timezone]:
        raise UserError("These bars were loaded under other time zones: pass the same config= to load_bars().")
    return settings.model_copy(update={"timezone": None})
