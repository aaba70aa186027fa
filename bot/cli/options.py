"""The options that commands share, and their output."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic_core import to_json
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from bot.config import Config, load
from bot.market.bars import iso
from bot.market.dates import seconds
from bot.market.market import Market, notes_on
from bot.models.strategy_file import choose
from kernels.errors import UserError

ConfigFile = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="Settings. Default: config.toml, if there is one.")
]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Overrides a setting, as in risk.lots=0.1.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Seed = Annotated[int, typer.Option("--seed", metavar="N", min=0, max=2**32 - 1, help="Seed of all random draws.")]
DataFiles = Annotated[
    list[str] | None,
    typer.Option(
        "--data", metavar="[SYMBOL=]FILE", help="History file or folder; repeat it. Default: the demo market."
    ),
]
Also = Annotated[
    list[str] | None,
    typer.Option("--also", metavar="[SYMBOL=]FILE", help="History that is read but not traded; repeat it."),
]
StrategyName = Annotated[
    str | None,
    typer.Option("--strategy", metavar="S", help="evd, genetic, flat, hold, random, crossover, or your own FILE.py."),
]
OneSymbol = Annotated[str | None, typer.Argument(metavar="[SYMBOL]", help="Default: all of them.")]
ModelFile = Annotated[Path | None, typer.Option("--model", metavar="FILE", help="A trained model.")]
From = Annotated[str | None, typer.Option("--from", metavar="DATE", help="First day, as in 2020-01-31.")]
To = Annotated[str | None, typer.Option("--to", metavar="DATE", help="First day that is left out.")]


def configure(
    path: Path | None, overrides: list[str] | None, strategy: str | None = None, model: Path | None = None
) -> Config:
    """The configuration that --config, --set, --strategy and --model make together."""
    return choose(load(path, overrides or []), strategy, model)


def date(text: str | None) -> int | None:
    """The value of --from or --to, in seconds on the server's clock."""
    return None if text is None else seconds(text)


def markets(
    data: list[str] | None,
    config: Config,
    seed: int = 0,
    *,
    also: list[str] | None = None,
    start: int | None = None,
    end: int | None = None,
) -> list[Market]:
    """Those of --data and --also, or the demo. Says what the user should know of them."""
    # Imported here, since `status` must answer in less time than pandas takes to load.
    from bot.data.demo import demo_market
    from bot.data.history import load_markets

    if also and not data:
        raise UserError("--also gives bars that are not traded: name those to trade with --data.")
    loaded = load_markets(data, config, also or (), start=start, end=end) if data else [demo_market(config, seed)]
    for note in notes_on(loaded):
        say(note)
    return loaded


def markets_between(
    data: list[str] | None, also: list[str] | None, config: Config, seed: int, since: str | None, until: str | None
) -> list[Market]:
    """With only the bars from --from up to --to."""
    start, end = date(since), date(until)
    loaded = markets(data, config, seed, also=also, start=start, end=end)
    for market in loaded:
        if not len(market.between(start, end).bars):
            first, last = map(iso, market.bars["time"][[0, -1]])
            raise UserError(f"There are no bars between these dates: {market.source} runs from {first} to {last}.")
        if market.synthetic:
            say(f"The prices of {market.source} are synthetic, so the result says nothing of a real market.")
    return [market.between(start, end) for market in loaded]


def console(*, stderr: bool = False) -> Console:
    """Prints text as it is: a square bracket in a file name or a broker's message is no markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def say(message: str) -> None:
    """A remark beside the result."""
    print(message, file=sys.stderr, flush=True)


def print_json(result: Mapping[str, Any]) -> None:
    """Takes NumPy values, paths and models too. JSON has no NaN or infinity, so these become null."""
    plain = json.loads(to_json(result, fallback=lambda value: value.tolist()), parse_constant=lambda name: None)
    print(json.dumps(plain), flush=True)


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on standard error, to be told the steps done and the steps in all. A log file gets a line a quarter."""
    screen = console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    bar = Progress(*columns, console=screen, refresh_per_second=4, redirect_stdout=False)
    task = bar.add_task(label)
    shown = -1

    def advance(done: int, total: int) -> None:
        nonlocal shown
        quarter = 4 * done // max(total, 1)
        if screen.is_terminal:
            bar.start()
            bar.update(task, completed=done, total=total)
        elif quarter != shown:
            shown = quarter
            say(f"{label}: {done / max(total, 1):.0%}")

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()
