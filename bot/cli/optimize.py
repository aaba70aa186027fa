"""The `optimize` command."""

from pathlib import Path
from typing import Annotated

import typer
from rich import box
from rich.table import Table
from rich.text import Text

from bot.cli import options, validate
from bot.research.keeping import Keeper
from bot.research.search.optimization import Optimizer
from bot.research.search.result import HeatMap, SearchResult
from bot.research.search.space import in_words, parse_over
from bot.research.summary import money
from bot.text import printable

Over = Annotated[
    list[str] | None,
    typer.Option("--over", metavar="KEY=LIST", help="Values to search, as in risk.stop_atr=1,2,3 or fast=5:50:5."),
]
Budget = Annotated[
    int | None, typer.Option("--budget", metavar="N", help="The most settings to try. A larger grid is bred from.")
]
REPLAYS = (
    "Each setting takes a whole replay: the strategy reads its position, rests orders, or a key is not the device's."
)
WIDEST_MAP = 12


def command(
    data: options.DataFiles = None,
    also: options.Also = None,
    strategy: options.StrategyName = None,
    over: Over = None,
    budget: Budget = None,
    seed: options.Seed = 0,
    out: validate.Out = Path("results/optimize"),
    start: options.From = None,
    end: options.To = None,
    scheduler: validate.Scheduler = None,
    config_file: options.ConfigFile = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Searches a strategy's parameters and risk settings before each walk-forward fold, trades the choice on that fold,
    and tests the whole procedure against luck. Run it again to resume after an interruption."""
    config, lists = options.configure(config_file, overrides, strategy), parse_over(over or [])
    markets = options.markets_between(data, also, config, seed, start, end)
    optimizer = Optimizer(config, markets, lists, seed=seed, budget=budget)
    keeper = Keeper("optimize", config, markets, seed, out)
    if optimizer.replays:
        options.say(REPLAYS)
    found = optimizer.run(scheduler, options.progress)
    tuning = found.tuning
    report = keeper.keep_finding(found.finding, found.headline(), tuning=tuning)
    for failure in tuning.failures:
        options.say(printable(f"With {in_words(failure.settings)}: {failure.error}"))
    if tuning.failed:
        options.say(f"{tuning.failed:,} of {tuning.tried:,} settings failed, and were left out.")
    if as_json:
        options.print_json(found.figures() | {"report": report})
        return
    _show(tuning)
    validate.show(found.finding, config.market.timeframe)
    advice = "to paste into config.toml" if found.finding.verdict == "edge" else "which showed no edge"
    options.console().print(f"\nReport: {report}\n\n# The choice on all the bars, {advice}\n{tuning.paste}")


def _show(tuning: SearchResult) -> None:
    screen = options.console()
    screen.soft_wrap = False
    if len((first := tuning.heat_maps[0]).columns) <= WIDEST_MAP:
        names = f"{first.down} (down) and {first.across} (across)" if first.down else first.across
        screen.print(f"\nSharpe ratio in sample, by {names}\n", style="bold")
        screen.print(_heat_table(first))
    table = Table("Fold", "", box=box.SIMPLE_HEAD, show_edge=False)
    table.add_column(Text(", ".join(tuning.best)), overflow="fold")
    for heading in "Sharpe before", "Sharpe on fold", "Net profit":
        table.add_column(heading, justify="right")
    for each in tuning.choices:
        for fold, name, settings, before, after, net in (
            (each.first[:10], "traded", each.settings, each.in_sample_sharpe, each.sharpe, each.net_profit),
            ("", "peak", each.peak, each.peak_in_sample_sharpe, each.peak_sharpe, each.peak_net_profit),
        ):
            values = Text(printable(", ".join(map(str, settings.values()))))
            table.add_row(fold, name, values, f"{before:.2f}", "-" if after is None else f"{after:.2f}", money(net))
    screen.print(
        f"\n{tuning.tried:,} of {tuning.possible:,} settings, tuned on the bars before each fold\n", style="bold"
    )
    screen.print(table)
    if tuning.overfit_probability is not None:
        screen.print(
            f"\nProbability of overfitting: {tuning.overfit_probability:.0%}. That often, the best setting on half of "
            "the bars was worse than the middle one on the other half. Pure chance gives 50%."
        )


def _heat_table(heat: HeatMap) -> Table:
    table = Table("", box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1), collapse_padding=True)
    for value in heat.columns:
        table.add_column(Text(printable(str(value))), justify="right", overflow="fold")
    for value, row in zip(heat.rows or [""], heat.sharpe, strict=True):
        cells = (Text("-") if cell is None else Text(f"{cell:z.1f}", "green" if cell > 0 else "red") for cell in row)
        table.add_row(Text(printable(str(value))), *cells)
    return table
