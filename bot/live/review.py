"""The report of the live journal."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bot.config import Config, SymbolSettings
from bot.engine.state import State
from bot.journal.database import Journal
from bot.journal.folder import StateFolder
from bot.journal.run import Run
from bot.live.in_force import settings_in_force
from bot.market.bars import iso
from bot.models.checkpoints import Checkpoints
from bot.research import summary
from bot.research.baselines import baselines
from bot.research.report import write_results
from kernels.errors import UserError
from strategies.learner import Card
from strategies.models import read_card


class Review(NamedTuple):
    run: Run
    baselines: dict[str, Run]
    warnings: list[str]
    report: Path


def review(config: Config, out: Path) -> Review:
    folder = StateFolder(config.live.state_dir)
    with Journal(folder) as journal:
        run, markets, state = Run.of_journal(journal), journal.markets(), journal.state
    config = _as_traded(settings_in_force(config, state), state)
    warnings = []
    if (changed := state.settings.since) >= run.decided[0].time:
        warnings.append(
            f"The settings changed on {iso(changed)[:10]}. Those shown, and the baselines', are the latest."
        )
    if earlier := round(run.decided[0].result, 2):
        warnings.append(
            f"The journal's decisions begin on {iso(run.decided[0].time)[:10]}. The net profit includes "
            f"{summary.money(earlier)} {run.currency} from before; the charts and the baselines do not."
        )
    without_news = config.model_copy(update={"risk": config.risk.model_copy(update={"calendar": None})})
    others, cards = baselines(without_news, markets, run), list(_cards(config, state, folder))
    report = write_results(out, config, markets, run, baselines=others, cards=cards, warnings=warnings, live=True)
    return Review(run, others, warnings, report)


def _as_traded(config: Config, state: State) -> Config:
    """`live` may have been started with other flags than this command."""
    symbols = {}
    for symbol, known in state.symbols.items():
        own = config.for_symbol(symbol)
        strategy = state.lineages[symbol].models[-1].strategy if known.wish.model else known.wish.strategy
        risk = own.risk.model_dump(exclude_unset=True)
        symbols[symbol] = SymbolSettings(strategy=strategy or own.strategy, risk=risk)
    market = config.market.model_copy(update={"timeframe": state.purpose.timeframe, "symbols": tuple(symbols)})
    return config.model_copy(update={"symbols": symbols, "market": market})


def _cards(config: Config, state: State, folder: StateFolder) -> Iterator[Card]:
    """Of the models in charge. The running bot may delete a checkpoint at any time."""
    for symbol, known in state.symbols.items():
        checkpoints = Checkpoints(config, symbol, folder.models)
        for time in checkpoints.times(known.wish.model)[:1]:
            with suppress(UserError, OSError):
                yield read_card(checkpoints.path(known.wish.model, time))
