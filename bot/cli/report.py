"""The `report` command."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli import options
from bot.live.review import review
from bot.research import summary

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
    run, others, warnings, report = review(options.configure(config_file, overrides), out)
    if as_json:
        options.print_json(summary.summarise(run)._asdict() | {"warnings": warnings, "report": report})
    else:
        options.console().print(summary.table({"live": run} | others), "", *warnings, f"Report: {report}", sep="\n")
