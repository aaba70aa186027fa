"""One run of training: what it is given, what identifies it, and its checkpoints."""

import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from glob import escape
from pathlib import Path
from typing import TYPE_CHECKING

from bot.config import Config
from bot.engine.replay import Progress
from bot.market import money
from bot.market.market import Market
from bot.models.company import Company
from bot.models.features_file import FeaturesFile
from kernels.errors import UserError
from strategies import models
from strategies.base import Tables
from strategies.inputs import Inputs, Sight, held_back_from
from strategies.learner import Card
from strategies.settings import LearnerSettings

if TYPE_CHECKING:
    from kernels.device import Device

CHECKPOINT_SECONDS = 2.0
TWIN_AT_WORK = FileNotFoundError, PermissionError
"""An equal run shares the checkpoint. It may have cleared a file away or, on Windows, be holding it open."""


def device_for(config: Config, strategy: str) -> Device:
    from kernels.device import open_device

    return open_device(config.compute.device, large_jobs=strategy == "genetic")


def claim(path: Path) -> None:
    """Checks a model's place before the training rather than after it. It may replace a model, and nothing else."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir() or (path.exists() and path.stat().st_size and path.suffix != ".safetensors"):
        try:
            models.read(path)
        except UserError:
            raise UserError(f"{path} exists and is not a model, so it is left alone. Name another file.") from None


def sight_of(model: models.SavedModel, settings: LearnerSettings) -> Sight:
    """`settings.inputs` says where the model's file of features is now."""
    from strategies.screen.guide import Guide

    if isinstance(dumped := model.state["inputs"], list):
        return Inputs.restore(settings, dumped)
    guide = Guide.restore(dumped)
    if guide.screening.scales and settings.inputs:
        guide.features = FeaturesFile(settings.inputs, model.card.inputs_digest)
    return guide


class Job:
    def __init__(
        self,
        config: Config,
        market: Market,
        seed: int = 0,
        out: Path | None = None,
        progress: Progress | None = None,
        company: Company | None = None,
    ) -> None:
        """The `company` holds this market and those that it is learnt with."""
        self.company = company or Company(config, [market])
        self.config, self.market, self.seed, self.out = config.for_symbol(market.symbol), market, seed, out
        self.progress = progress or (lambda done, total: None)
        self.strategy = self.config.strategy
        if self.strategy not in ("evd", "genetic"):
            raise UserError(f"Only evd and genetic can be trained, not {self.strategy}.")
        self.recipe: LearnerSettings = getattr(self.config, self.strategy).for_training()
        self.config = self.config.model_copy(update={self.strategy: self.recipe})
        self.settings = self.recipe.model_dump(mode="json")
        self.features = FeaturesFile(self.recipe.inputs) if self.recipe.inputs else None
        if self.features:
            self.settings["inputs"] = str(self.features.file)
        around = self.config.risk, self.config.simulator, self.config.market.timeframe, market.terms
        zone = self.config.market.server_timezone
        digest = hashlib.sha256(repr((self.strategy, self.settings, around, zone, seed)).encode())
        digest.update(self.company.digest + (self.features.digest.encode() if self.features else b""))
        if source := self.settings.get("start_from"):
            with Path(source).open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        self.run = digest.hexdigest()[:12]
        """The same for the same data, settings and seed, and only then."""
        self._due = time.monotonic() + CHECKPOINT_SECONDS

    @property
    def checkpoint(self) -> Path | None:
        """Beside the model, which stays as it is until the run has finished."""
        return self.out.with_name(f"{self.out.name}.{self.run}.checkpoint") if self.out else None

    def device(self) -> Device:
        return device_for(self.config, self.strategy)

    def tables(self) -> Tables:
        return money.tables(self.market.bars, self.market.terms, self.config.quiet_hours(), self.market.rates)

    def sight(self) -> Sight:
        """What the learner is to see. A population that starts from a model sees what that one saw."""
        from strategies.evolution import check_alike
        from strategies.screen.guide import Guide

        held_back_from(self.recipe, self.market.bars)  # refuses too few bars
        if not self.tables().may_trade.any():
            raise UserError("There is nothing to learn: every training bar falls in risk.quiet_hours.")
        if path := self.settings.get("start_from"):
            source = models.read(Path(path))
            check_alike(source.card, self.card(), self.config.genetic)
            sight = sight_of(source, self.recipe)
        elif self.recipe.screen:
            sight = Guide(self.company.screening(self.market.symbol, self.recipe), self.features)
        else:
            sight = Inputs(self.recipe)
        if isinstance(sight, Guide):
            sight.preview(self.company.histories())
        return sight

    def card(self) -> Card:
        seen = self.company.markets if self.recipe.screen else [self.market]
        ends = [int(time) for market in seen for time in (*market.bars["time"][:1], *market.bars["time"][-1:])]
        first, last = min(ends, default=0), max(ends, default=0)
        return Card.model_validate(
            {"strategy": self.strategy, "symbol": self.market.symbol, "timeframe": self.config.market.timeframe}
            | {"seed": self.seed, "settings": self.settings, "first_bar": first, "last_bar": last, "run": self.run}
            | {"device": self.device().name, "synthetic": any(market.synthetic for market in self.company.markets)}
            | {"inputs_digest": self.features.digest if self.features else ""}
        )

    def interrupted(self) -> models.SavedModel | None:
        """This run's checkpoint. Without a sound one it starts again, and comes to the same end."""
        with suppress(FileNotFoundError, UserError):
            return models.read(self.checkpoint) if self.checkpoint else None
        return None

    def pause(self, save: Callable[[Path], None]) -> None:
        """Marks a point from which the run can resume. Saving takes no more than a twentieth of the time."""
        if self.checkpoint and (began := time.monotonic()) >= self._due:
            with suppress(*TWIN_AT_WORK):
                save(self.checkpoint)
            self._due = time.monotonic() + max(CHECKPOINT_SECONDS, 20 * (time.monotonic() - began))

    def finish(self, card: Card, save: Callable[[Path], None]) -> None:
        card.finished = True
        if self.out and self.checkpoint:
            save(self.out)
            for leftover in self.out.parent.glob(f"{escape(self.checkpoint.name)}*"):
                with suppress(*TWIN_AT_WORK):
                    leftover.unlink()
