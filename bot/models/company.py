"""Symbols that are learnt together. They share one screen, whose findings are proven through the trading cycle."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import TypeAdapter, ValidationError

from bot.config import Config
from bot.market.bars import TIMEFRAMES
from bot.market.market import Histories, Market
from bot.models.features_file import FeaturesFile
from kernels.files import replacing

if TYPE_CHECKING:
    from strategies.screen.guide import Screening
    from strategies.settings import LearnerSettings

KEPT_SCREENS = 4


class Company:
    def __init__(self, config: Config, markets: Sequence[Market], folder: Path | None = None) -> None:
        """With a `folder`, trainings in separate processes share the screen too."""
        self.config, self.markets, self.folder = config, markets, folder
        self._screened: dict[str, dict[str, Screening]] = {}

    def market(self, symbol: str) -> Market:
        return next(market for market in self.markets if market.symbol == symbol)

    def before(self, end: int | None) -> Company:
        return Company(self.config, [market.between(None, end) for market in self.markets], self.folder)

    def histories(self) -> Histories:
        return Histories.of(self.markets, TIMEFRAMES[self.config.market.timeframe])

    @cached_property
    def digest(self) -> bytes:
        rules = [(market.terms, self.config.for_symbol(market.symbol).risk) for market in self.markets]
        digest = hashlib.sha256(
            repr((rules, self.config.market.timeframe, self.config.market.server_timezone)).encode()
        )
        for symbol, (bars, columns) in self.histories().items():
            for part in symbol.encode(), bars.tobytes(), *(values.tobytes() for values in columns.values()):
                digest.update(part)
        return digest.digest()

    def screening(self, symbol: str, settings: LearnerSettings) -> Screening:
        """The screen draws no random numbers, so every symbol and seed is served by one run of it."""
        features = FeaturesFile(settings.inputs).digest if settings.inputs else ""
        recipe = repr((settings.window, settings.screen, settings.holdout, features))
        key = hashlib.sha256(self.digest + recipe.encode()).hexdigest()[:24]
        if key not in self._screened:
            self._screened[key] = self._screen(settings, self.folder and self.folder / f"{key}.json")
        return self._screened[key][symbol]

    def _screen(self, settings: LearnerSettings, file: Path | None) -> dict[str, Screening]:
        from bot.models.screening import Screening, screen  # slow to import

        if file is None or len(self.markets) == 1:
            return screen(self.config, settings, self.markets)
        stored = TypeAdapter(dict[str, Screening])
        with suppress(OSError, ValidationError):
            return stored.validate_json(file.read_bytes())
        screenings = screen(self.config, settings, self.markets)
        with suppress(OSError):
            with replacing(file) as draft:
                draft.write_bytes(stored.dump_json(screenings))
            for old in sorted(file.parent.glob("*.json"), key=lambda path: path.stat().st_mtime)[:-KEPT_SCREENS]:
                old.unlink()
        return screenings
