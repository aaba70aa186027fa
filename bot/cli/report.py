"""The `report` command."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from bot.cli import options
from bot.config import Config, SymbolSettings
from bot.engine.state import Memory
from bot.journal.database import Journal
from bot.journal.folder import StateFolder
from bot.journal.run import read_run
from bot.market.bars import iso
from bot.models.checkpoints import Checkpoints
from bot.research import summary
from bot.research.baselines import baselines
from bot.research.report import write_results
from kernels.errors import UserError
from strategies.learner import Card
from strategies.models import read_card

Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="Where the report, trades and decisions go.")]


def command(
    out: Out = Path("results/live"),
    config_file: options.ConfigFile = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Write report.html, trades.csv and decisions.csv from the live journal.

    Works while the bot runs, and needs no terminal.
    """
    config = options.configure(config_file, overrides)
    folder = StateFolder(config.live.state_dir)
    run = read_run(folder.path)
    with Journal(folder) as journal:
        markets, memory = journal.markets(), journal.memory
    config = _as_traded(config, memory)
    warnings = []
    if earlier := round(run.decided[0].result, 2):
        warnings.append(
            f"The journal's decisions begin on {iso(run.decided[0].time)[:10]}. The net profit includes "
            f"{summary.money(earlier)} {run.currency} from before; the charts and the baselines do not."
        )
    others, cards = baselines(config, markets, run), list(_cards(config, memory, folder))
    report = write_results(out, config, markets, run, baselines=others, cards=cards, warnings=warnings, live=True)
    if as_json:
        options.print_json(summary.summarise(run)._asdict() | {"warnings": warnings, "report": report})
    else:
        options.console().print(summary.table({"live": run} | others), "", *warnings, f"Report: {report}", sep="\n")


def _as_traded(config: Config, memory: Memory) -> Config:
    """`live` may have been started with other flags than this command."""
    symbols = {}
    for symbol, stance in memory.stances.items():
        own = config.for_symbol(symbol)
        strategy = memory.reigns[symbol][-1].strategy if stance.model else stance.strategy
        risk = own.risk.model_dump(exclude_unset=True)
        symbols[symbol] = SymbolSettings(strategy=strategy or own.strategy, risk=risk)
    market = config.market.model_copy(update={"timeframe": memory.timeframe, "symbols": tuple(symbols)})
    return config.model_copy(update={"symbols": symbols, "market": market})


def _cards(config: Config, memory: Memory, folder: StateFolder) -> Iterator[Card]:
    """Of the models in charge. The running bot may delete a checkpoint at any time."""
    for symbol, stance in memory.stances.items():
        shelf = Checkpoints(config, symbol, folder.models)
        for time in shelf.times(stance.model)[:1]:
            with suppress(UserError, OSError):
                yield read_card(shelf.path(stance.model, time))
