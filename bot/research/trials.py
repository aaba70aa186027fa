"""The count of settings tried on a stretch of history. The more were tried, the better the luckiest one looks."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from bot.config import Config
from bot.market.market import Market
from bot.models.strategy_file import BUILT_IN, sources, uses_seed
from bot.models.training import LEARNERS, model_file
from kernels.errors import UserError
from kernels.files import replacing
from strategies.parameters import Value

WEEK = 7 * 86_400
SAME_PRICES = 0.002
"""Two brokers' weekly closes usually differ by far less than this share."""


class Search(BaseModel):
    """What `optimize` tried."""

    source: str
    """A digest of the strategy."""
    over: dict[str, list[Value]]
    budget: int
    tried: int


class Trial(BaseModel):
    version: Literal[1] = 1
    settings: str
    closes: dict[int, float]
    """By week. They tell that a longer, shorter, renamed or resampled file is still the same data."""
    search: Search | None = None

    def shares_data(self, other: Trial) -> bool:
        gaps = [abs(self.closes[week] / other.closes[week] - 1) for week in self.closes.keys() & other.closes.keys()]
        return bool(gaps) and float(np.median(gaps)) < SAME_PRICES


def digest(*values: Any) -> str:
    return hashlib.sha256(to_json(values)).hexdigest()[:24]


def folder(config: Config) -> Path:
    return config.live.state_dir.expanduser() / "research"


def is_seeded(strategy: str) -> bool:
    return strategy in (*LEARNERS, "random") or (strategy not in BUILT_IN and uses_seed(strategy))


def _source(strategy: str) -> bytes:
    return b"" if strategy in BUILT_IN else b"".join(sources(strategy).values())


def settings_digest(config: Config, markets: Sequence[Market], seed: int) -> str:
    """Of all that a user can vary in search of a better result, and of nothing else."""
    each = {market.symbol: _own_digest(config, market.symbol, seed) for market in markets}
    return digest(sorted(each.items())) if len(markets) > 1 else each[markets[0].symbol]


def _own_digest(config: Config, symbol: str, seed: int) -> str:
    own = config.for_symbol(symbol)
    model = own.model or (own.genetic.start_from if own.strategy == "genetic" else None)
    content = model_file(model.expanduser(), symbol).read_bytes() if model else _source(own.strategy)
    if own.strategy in LEARNERS and (inputs := getattr(own, own.strategy).inputs):
        content += _source(str(inputs))
    recipe = (
        own.strategy,
        {"evd": own.evd, "genetic": own.genetic}.get(own.strategy),
        hashlib.sha256(content).hexdigest(),
    )
    tables = own.market.timeframe, own.risk, own.costs, own.simulator, own.retrain, own.validation
    parameters = [] if own.strategy in BUILT_IN else sorted(own.parameters.items())
    return digest(recipe, seed if is_seeded(own.strategy) else 0, tables, *parameters)


def source_digest(strategy: str) -> str:
    return digest(strategy if strategy in BUILT_IN else hashlib.sha256(_source(strategy)).hexdigest())


def record(config: Config, markets: Sequence[Market], seed: int, search: Search | None = None) -> int:
    """Notes these settings, and returns how many different ones were tried on this data, these included.

    A search is judged as one procedure, but against any other trial it counts with all the settings that it tried.
    """
    settings = settings_digest(config, markets, seed)
    settings = digest(settings, search) if search else settings
    for market in markets:
        trial = Trial(settings=settings, closes=_closes(market), search=search)
        # A file for each trial needs no lock, however many runs are going.
        with replacing(folder(config) / "trials" / f"{digest(trial)}.json") as draft:
            draft.write_text(trial.model_dump_json(exclude_none=True), "utf-8")
    counts = {other.settings: other.search.tried if other.search else 1 for other in _on(config, markets)}
    return sum((counts | {settings: 1}).values())


def latest_search(config: Config, market: Market) -> Search | None:
    """Of the symbol's strategy on this data."""
    source = source_digest(config.for_symbol(market.symbol).strategy)
    searches = [trial.search for trial in _on(config, [market]) if trial.search and trial.search.source == source]
    return searches[-1] if searches else None


def _closes(market: Market) -> dict[int, float]:
    weeks = (market.bars["time"] + 3 * 86_400) // WEEK
    lasts = np.diff(weeks, append=weeks[-1] + 1) > 0
    return dict(zip(weeks[lasts].tolist(), market.bars["close"][lasts].tolist(), strict=True))


def _on(config: Config, markets: Sequence[Market]) -> list[Trial]:
    """The trials on this data, oldest first."""
    data = [Trial(settings="", closes=_closes(market)) for market in markets]
    paths = sorted((folder(config) / "trials").glob("*.json"), key=lambda path: path.stat().st_mtime_ns)
    return [trial for trial in map(_read, paths) if any(own.shares_data(trial) for own in data)]


def _read(path: Path) -> Trial:
    try:
        return Trial.model_validate_json(path.read_bytes())
    except ValidationError:
        raise UserError(f"{path} is damaged or from a newer release: upgrade, or delete it to forget it.") from None
