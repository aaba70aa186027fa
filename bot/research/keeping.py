"""Writes a run's results where the user asked, and keeps a copy among the saved runs."""

import hashlib
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any

from bot.config import Config
from bot.journal.run import Run
from bot.market.bars import iso
from bot.market.market import Market
from bot.models.strategy_file import BUILT_IN, sources
from bot.research import runs
from bot.research.summary import summarise
from kernels.files import replacing

if TYPE_CHECKING:
    from bot.research.challenge.attempts import Challenge
    from bot.research.validation import Finding

PRIVATE = {"terminal", "notify", "dashboard", "telegram", "live", "runs"}
"""Tables that shape no result."""


class Keeper:
    """Made before the run, since the strategy's file may be edited while it lasts."""

    def __init__(self, kind: runs.Kind, config: Config, markets: Sequence[Market], seed: int, out: Path | None) -> None:
        if out:
            out.mkdir(parents=True, exist_ok=True)  # fail now rather than after the long wait
        self._kind, self._config, self._markets, self._seed, self._out = kind, config, markets, seed, out
        names = dict.fromkeys(config.for_symbol(market.symbol).strategy for market in markets)
        self._sources = {path: code for name in names if name not in BUILT_IN for path, code in sources(name).items()}
        is_demo = all(market.synthetic for market in markets) and not (config.market.synthetic or self._sources)
        self._saves = bool(config.runs.keep_mb) and not is_demo

    def keep(self, run: Run, figures: Mapping[str, Any] = {}, **shown: Any) -> Path | None:
        """Gives the report's path. `shown` is passed to `write_results`."""
        if not (self._out or self._saves):
            return None
        from bot.research.report import facts, write_results  # slow to import

        config, markets = self._config, self._markets
        report = self._out and write_results(self._out, config, markets, run, **shown)
        if not self._saves:
            return report
        folder = _new_folder(config)
        if report:
            shutil.copyfile(report, folder / runs.REPORT)
        else:
            report = write_results(folder, config, markets, run, tables=False, **shown)
        for path, code in self._sources.items():
            with replacing(folder / runs.SOURCE / path) as draft:
                draft.write_bytes(code)
        record = runs.SavedRun(
            number=int(folder.name),
            kind=self._kind,
            time=datetime.now().astimezone().replace(microsecond=0),
            strategy=facts.strategy_name(config, markets, shown.get("cards", ())),
            data=[_stamp(market) for market in markets],
            settings=self._settings(run),
            figures=summarise(run)._asdict() | dict(runs.dotted(figures)),
            verdict=finding.verdict if (finding := shown.get("finding")) else None,
            folder=folder,
        )
        with replacing(folder / runs.RECORD) as draft:
            draft.write_text(record.model_dump_json(indent=1), "utf-8")
        _prune(config)
        return report

    def keep_finding(self, found: Finding, figures: Mapping[str, Any] = {}, **shown: Any) -> Path | None:
        shown |= {"baselines": found.baselines, "cards": found.cards, "warnings": found.cautions, "finding": found}
        return self.keep(found.run, figures, **shown)

    def keep_challenge(self, found: Challenge) -> Path | None:
        self._config = found.config
        return self.keep(found.run, found.headline(), odds=found.odds)

    def _settings(self, run: Run) -> dict[str, Any]:
        tables = self._config.model_dump(mode="json", exclude=PRIVATE | {"parameters"})
        traded = {"seed": self._seed, "from": iso(run.decided[0].time), "to": iso(run.decided[-1].time)}
        in_force = {
            f"symbols.{symbol}.parameters" if len(self._markets) > 1 else "parameters": values
            for symbol, values in run.parameters.items()
        }
        return dict(runs.dotted(traded | tables | in_force))


def fingerprint(market: Market) -> str:
    return hashlib.sha256(market.bars.tobytes()).hexdigest()[:12]


def _stamp(market: Market) -> runs.DataStamp:
    times = market.bars["time"]
    return runs.DataStamp(
        symbol=market.symbol,
        file=PureWindowsPath(market.source).name,
        bars=len(times),
        first=iso(times[0]),
        last=iso(times[-1]),
        fingerprint=fingerprint(market),
    )


def _new_folder(config: Config) -> Path:
    """Making it claims its number, however many runs end at once."""
    numbers = count(1 + max((int(folder.name) for folder in runs.folders(config)), default=0))
    runs.home(config).mkdir(parents=True, exist_ok=True)
    while True:
        with suppress(FileExistsError):
            (folder := runs.home(config) / str(next(numbers))).mkdir()
            return folder


def _prune(config: Config) -> None:
    size = 0
    for age, folder in enumerate(runs.folders(config)):
        with suppress(FileNotFoundError):  # another run is pruning too
            size += sum(file.stat().st_size for file in folder.rglob("*"))
        if age and size > config.runs.keep_mb * 10**6:
            shutil.rmtree(folder, ignore_errors=True)
