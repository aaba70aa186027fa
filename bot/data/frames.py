"""Markets as DataFrames, and back."""

from collections.abc import Sequence
from contextlib import suppress
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import pandas as pd

from bot.config import Config
from bot.config.market import MarketSettings
from bot.data.catalogue import TermsUnknown
from bot.data.history import bounds, read_file, read_files
from bot.data.history.joining import joined
from bot.data.history.locating import Source, locate, rate_sources
from bot.data.history.markets import markets_of, terms_of
from bot.data.history.reading import HistoryFile, read_history
from bot.data.history.spreads import borrowing, in_points
from bot.data.history.tables import frame_sheet
from bot.data.saved_terms import read_terms
from bot.market.market import Market
from kernels.errors import UserError
from strategies.base import Bars

ORIGIN = "bot.origin"

Given = pd.DataFrame | str | PathLike[str]
"""Bars, or a history file or folder as `--data` takes it."""


def to_frame(market: Market) -> pd.DataFrame:
    return _frame(market.bars, market.symbol, source=market.source, synthetic=market.synthetic)


def load_frame(spec: str, config: Config) -> pd.DataFrame:
    """A file's bars, which need no terms. `attrs[ORIGIN]["notes"]` says how it was read."""
    history = read_file(locate(spec, config), config)
    with suppress(TermsUnknown):
        history = in_points(history, terms_of(history, config))
    whole, settings = joined([history], config.market.timeframe), config.for_symbol(history.symbol).market
    return _frame(
        whole.bars,
        history.symbol,
        source=history.source,
        synthetic=history.synthetic,
        file=str(Path(history.source).resolve()),
        notes=[
            *whole.notes,
            *["No spread in the file: a replay charges the usual one."] * ("spread" in history.missing),
        ],
        zones=[settings.timezone, settings.server_timezone],
        digits=history.digits,
        finer=bool(whole.finer),
        ticks=history.ticks,
        in_points=history.in_points,
    )


def _frame(bars: Bars, symbol: str, **origin: Any) -> pd.DataFrame:
    """Its `attrs`, which slices inherit, remember the symbol, how the file was read, and where the terms may lie.

    The index's name tells the reader not to convert the times again, also where `attrs` are lost.
    """
    frame = pd.DataFrame(bars).astype({"time": "datetime64[s]"}).set_index("time").rename_axis("server time")
    frame.attrs = {"symbol": symbol, ORIGIN: origin}
    return frame


def to_market(bars: Given, config: Config) -> Market:
    first, *more = to_markets(bars, config)
    if more:
        raise UserError("This takes the bars of one symbol.")
    return first


def to_markets(
    bars: Given | Sequence[Given],
    config: Config,
    also: Given | Sequence[Given] = (),
    *,
    start: int | None = None,
    end: int | None = None,
) -> list[Market]:
    """Any table of bars is checked as a file would be. One from `load_frame` is not converted a second time."""
    (frames, files), (watched_frames, watched_files) = _sorted(bars), _sorted(also)
    if not frames and not files:
        raise UserError("There are no bars: the list is empty.")
    traded, watched = read_files(files, config, watched_files)
    traded += [_history(frame, config, traded=True) for frame in frames]
    watched += [_history(frame, config, traded=False) for frame in watched_frames]
    given = {history.symbol for history in (*traded, *watched)}
    fetched = [Source(history.symbol, history.path) for history in traded if history.path]
    pairs = dict.fromkeys(pair for source in fetched for pair in rate_sources(source, config))
    watched += [read_file(pair, config, traded=False) for pair in pairs if pair.symbol not in given]
    origins = {frame.attrs.get("symbol"): frame.attrs.get(ORIGIN, {}) for frame in frames}
    markets = markets_of(traded, watched, config, start, end)
    return [_with_finer(market, origins.get(market.symbol, {}), config) for market in markets]


def _sorted(given: Given | Sequence[Given]) -> tuple[list[pd.DataFrame], list[str]]:
    items = list(given) if isinstance(given, list | tuple) else [given]
    if odd := [item for item in items if not isinstance(item, pd.DataFrame | str | PathLike)]:
        raise UserError(f"Bars must be a DataFrame, as from load_bars(), or a path, not a {type(odd[0]).__name__}.")
    frames = [item for item in items if isinstance(item, pd.DataFrame)]
    return frames, [fspath(item) for item in items if isinstance(item, str | PathLike)]


def _history(frame: pd.DataFrame, config: Config, *, traded: bool) -> HistoryFile:
    symbol, origin = frame.attrs.get("symbol", config.market.symbols[0]), frame.attrs.get(ORIGIN)
    settings = config.for_symbol(symbol).market
    sheet = frame_sheet(frame, settings.columns if traded else ())
    if not origin:
        history = read_history(sheet, settings, symbol, bounds(symbol, config))
        guessed = "symbol" not in frame.attrs
        guess = [f'It has no attrs["symbol"], so it is taken for {symbol}.'] * guessed
        return history._replace(guessed=guessed, notes=(*guess, *history.notes))
    fetched = "file" in origin and read_terms(Path(origin["file"]))
    history = read_history(
        sheet, _once_loaded(settings, origin.get("zones")), symbol, None if fetched else bounds(symbol, config)
    )
    return history._replace(
        source=origin["source"],
        synthetic=origin["synthetic"] or history.synthetic,
        notes=tuple(note for note in history.notes if note not in origin.get("notes", ())),
        path=Path(origin["file"]) if "file" in origin else None,
        digits=origin.get("digits", history.digits),
        ticks=origin.get("ticks", False),
        in_points=origin.get("in_points", True),
    )


def _once_loaded(settings: MarketSettings, zones: list[str | None] | None) -> MarketSettings:
    if zones and zones != [settings.timezone or zones[0], settings.server_timezone]:
        raise UserError("These bars were loaded under other time zones: pass the same config= to load_bars().")
    return settings.model_copy(update={"timezone": None})


def _with_finer(market: Market, origin: dict[str, Any], config: Config) -> Market:
    """A frame holds only the timeframe's bars, so the finer ones come from its file. They count where they fit."""
    if not origin.get("finer") or not Path(origin["file"]).exists():
        return market
    settings = config.for_symbol(market.symbol)
    zoned = settings.model_copy(update={"market": settings.market.model_copy(update={"timezone": origin["zones"][0]})})
    history = in_points(read_file(Source(market.symbol, Path(origin["file"])), zoned, traded=False), market.terms)
    finer = [borrowing(layer, market.bars) for layer in joined([history], config.market.timeframe).finer]
    return market._replace(finer=(*finer, *market.finer))
