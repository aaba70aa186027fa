"""The `validate` command."""

from pathlib import Path
from typing import Annotated

import typer
from rich import box
from rich.table import Table
from rich.text import Text

from bot.cli import options
from bot.research import summary
from bot.research.keeping import Keeper
from bot.research.validation import Finding, validate

Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="Where the report, trades and decisions go.")]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="A Dask scheduler to share the work out on.")
]


def command(
    data: options.DataFiles = None,
    also: options.Also = None,
    strategy: options.StrategyName = None,
    seed: options.Seed = 0,
    out: Out = Path("results/validate"),
    start: options.From = None,
    end: options.To = None,
    scheduler: Scheduler = None,
    config_file: options.ConfigFile = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Walks forward through history, and tests the result against luck. A learner trades only bars that it has not
    seen. --from and --to bound the bars used, for training too. Run it again to resume after an interruption."""
    config = options.configure(config_file, overrides, strategy)
    markets = options.markets_between(data, also, config, seed, start, end)
    keeper = Keeper("validate", config, markets, seed, out)
    for model in {config.for_symbol(market.symbol).model for market in markets} - {None}:
        options.say(f"{model} is left aside: a walk-forward test trains anew for every fold.")
    with options.progress("Walking forward") as advance:
        found = validate(config, markets, seed, scheduler=scheduler, progress=advance)
    report = keeper.keep_finding(found)
    if as_json:
        options.print_json(found.figures() | {"symbol": markets[0].symbol, "report": report})
    else:
        show(found, config.market.timeframe)
        options.console().print(f"\nReport: {report}")


def show(found: Finding, timeframe: str) -> None:
    screen = options.console()
    screen.soft_wrap = False
    folds = Table("Fold", box=box.SIMPLE_HEAD, show_edge=False)
    for heading in "Trades", "Net profit", "Buy and hold", "Random":
        folds.add_column(heading, justify="right", overflow="fold")
    for fold in found.folds.to_dict("records"):
        amounts = (summary.money(fold[key]) for key in ("net_profit", "hold", "random"))
        folds.add_row(f"{fold['first'][:10]} to {fold['last'][:10]}", f"{fold['trades']:,}", *amounts)
    traded = f"{', '.join(found.run.bars)} {timeframe}"
    screen.print(f"\n{found.strategy} on {traded}{', out of sample' * found.trained}\n", style="bold")
    screen.print(folds, "", summary.table({"strategy": found.run, **found.baselines}), "")
    if len(found.run.bars) > 1:
        screen.print(summary.symbol_table(found.run), "")
    if found.learnt:
        screen.print("What the last fold's training found:", *found.learnt, "", sep="\n")
    if len(found.seeds) > 1:
        nets = "; ".join(map(summary.money, found.seeds["net_profit"]))
        screen.print(f"Net profit by seed: {nets}. The middle one, seed {found.seed}, is judged.")
    screen.print(f"Net profit at double cost: {summary.money(found.evidence.double_cost_net_profit)}\n")
    reasons = Table.grid(padding=(0, 1))
    for check in found.checks:
        mark = Text("pass", "green") if check.passed else Text("FAIL", "red")
        reasons.add_row(mark, Text(f"{check.name}. {check.reason}"))
    for caution in [*found.cautions, found.reach]:
        reasons.add_row(Text("note", "yellow"), Text(caution))
    screen.print(reasons)
    screen.print(f"\nVerdict: {found.verdict}. {found.conclusion}", style="bold")
