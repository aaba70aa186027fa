"""The `runs` command."""

import webbrowser
from typing import Annotated, Any

import typer
from rich import box
from rich.table import Table
from rich.text import Text

from bot.cli import options
from bot.research import runs
from bot.research.runs import SavedRun
from bot.text import printable
from kernels.errors import UserError

Numbers = Annotated[list[str] | None, typer.Argument(metavar="[A [B]]", help="Runs by number, or `last`.")]
Open = Annotated[bool, typer.Option("--open", help="Open the run's report in the browser.")]


def command(
    numbers: Numbers = None,
    opens: Open = False,
    config_file: options.ConfigFile = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """List the saved runs, show one, or compare two."""
    config = options.configure(config_file, overrides)
    if numbers and numbers[2:]:
        raise UserError("Name one run to see it, or two to compare them.")
    chosen = [runs.find(config, number) for number in numbers or ["last"] * opens]
    if len(chosen) == 2:
        _compare(chosen[0], chosen[1], as_json)
    elif chosen:
        _show(chosen[0], as_json)
    else:
        _list(runs.saved(config), as_json)
    for run in chosen if opens else ():
        webbrowser.open(run.report.resolve().as_uri())


def _list(saved: list[SavedRun], as_json: bool) -> None:
    if as_json:
        options.print_json({"runs": [_plain(run) for run in saved]})
        return
    table = _table("Run", "When", "Kind", "Strategy", "Symbols", "Trades", "Net profit", "Verdict")
    for run in reversed(saved):
        symbols, figures = " ".join(stamp.symbol for stamp in run.data), run.figures
        facts = run.number, f"{run.time:%Y-%m-%d %H:%M}", run.kind, run.strategy, symbols
        _add(table, *facts, figures.get("trades"), f"{figures.get('net_profit', 0):,.2f}", run.verdict)
    options.console().print(table if saved else "No run has been saved yet. Try `replay --data FILE`.")


def _show(run: SavedRun, as_json: bool) -> None:
    if as_json:
        options.print_json(_plain(run))
        return
    screen, table = options.console(), _table("Figure", "Value")
    screen.print(printable(f"Run {run.number}: {run.kind} of {run.strategy}, {run.time:%Y-%m-%d %H:%M}"))
    for each in run.data:
        span = f"{each.bars:,} bars from {each.first} to {each.last}"
        screen.print(printable(f"{each.symbol}: {each.file}, {span}, fingerprint {each.fingerprint}"))
    for name, value in (run.figures | {"verdict": run.verdict}).items():
        _add(table, name, value)
    screen.print("", table, "", f"Report: {run.report}", f"Settings and source: {run.folder}", sep="\n")


def _compare(first: SavedRun, second: SavedRun, as_json: bool) -> None:
    differences, source = runs.differences(first, second), runs.source_diff(first, second)
    if as_json:
        changes = [difference._asdict() for difference in differences]
        options.print_json({"runs": [_plain(first), _plain(second)], "differences": changes, "source_diff": source})
        return
    screen, table = options.console(), _table("", "What differs", f"Run {first.number}", f"Run {second.number}")
    for difference in differences:
        _add(table, *difference)
    screen.print(table if differences else "The data, the settings and the results are the same.")
    if source:
        screen.print("", *map(printable, source.splitlines()), sep="\n")


def _plain(run: SavedRun) -> dict[str, Any]:
    return run.model_dump() | {"report": run.report}


def _table(*headings: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0))
    for heading in headings:
        table.add_column(heading, overflow="fold", justify="right" if heading in ("Trades", "Net profit") else "left")
    return table


def _add(table: Table, *cells: Any) -> None:
    texts = ("-" if cell is None else str(round(cell, 4) if isinstance(cell, float) else cell) for cell in cells)
    table.add_row(*(Text(printable(text)) for text in texts))
