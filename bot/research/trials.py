"""The count of settings tried on a stretch of history. The more were tried, the better the luckiest one looks."""

import hashlib
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from bot.config import Config
from bot.market.market import Market
from bot.models.strategy_file import BUILT_IN, sources, uses_seed
from bot.models.training import LEARNERS
from kernels.errors import UserError
from kernels.files import replacing

WEEK = 7 * 86_400
SAME_PRICES = 0.002
"""Two brokers' weekly closes usually differ by far less than this share."""


class Trial(BaseModel):
    version: Literal[1] = 1
    settings: str
    closes: dict[int, float]
    """By week. They tell that a longer, shorter, renamed or resampled file is still the same data."""

    def shares_data(self, other: "Trial") -> bool:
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


def settings_digest(config: Config, symbol: str, seed: int) -> str:
    """Of all that a user can vary in search of a better result, and of nothing else."""
    own = config.for_symbol(symbol)
    model = own.model or (own.genetic.start_from if own.strategy == "genetic" else None)
    content = model.expanduser().read_bytes() if model else _source(own.strategy)
    recipe = (
        own.strategy,
        {"evd": own.evd, "genetic": own.genetic}.get(own.strategy),
        hashlib.sha256(content).hexdigest(),
    )
    tables = own.market.timeframe, own.risk, own.costs, own.simulator, own.retrain, own.validation
    parameters = [] if own.strategy in BUILT_IN else sorted(own.parameters.items())
    return digest(recipe, seed if is_seeded(own.strategy) else 0, tables, *parameters)


def record(config: Config, market: Market, seed: int) -> int:
    """Notes these settings, and returns how many different ones were tried on this data, these included."""
    weeks = (market.bars["time"] + 3 * 86_400) // WEEK
    lasts = np.diff(weeks, append=weeks[-1] + 1) > 0
    closes = dict(zip(weeks[lasts].tolist(), market.bars["close"][lasts].tolist(), strict=True))
    trial = Trial(settings=settings_digest(config, market.symbol, seed), closes=closes)
    # A file for each trial needs no lock, however many runs are going.
    ledger = folder(config) / "trials"
    with replacing(ledger / f"{digest(trial)}.json") as draft:
        draft.write_text(trial.model_dump_json(), "utf-8")
    return len({other.settings for other in map(_read, ledger.glob("*.json")) if trial.shares_data(other)})


def _read(path: Path) -> Trial:
    try:
        return Trial.model_validate_json(path.read_bytes())
    except ValidationError:
        raise UserError(f"{path} is damaged or from a newer release: upgrade, or delete it to forget it.") from None
