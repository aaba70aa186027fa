"""The `challenge` command."""

from pathlib import Path

from rich import box
from rich.table import Table

from bot.cli import options, validate
from bot.research.challenge.attempts import challenge
from bot.research.challenge.odds import SURE, Odds, Shares
from bot.research.keeping import Keeper

COLUMNS = "Passes", "Fails daily", "Fails total", "Out of time", "Days to pass"


def command(
    data: options.DataFiles = None,
    also: options.Also = None,
    strategy: options.StrategyName = None,
    model: options.ModelFile = None,
    seed: options.Seed = 0,
    out: validate.Out = Path("results/challenge"),
    start: options.From = None,
    end: options.To = None,
    config_file: options.ConfigFile = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """The chance of passing a prop firm's test, by risk per trade, beside that of the same trading with no edge.

    The firm's rules are the settings under "challenge". A learner is judged only on bars that it has not seen.
    """
    config = options.configure(config_file, overrides, strategy, model)
    markets = options.markets_between(data, also, config, seed, start, end)
    keeper = Keeper("challenge", config, markets, seed, out)
    found = challenge(config, markets, seed, options.progress)
    report = keeper.keep_challenge(found)
    if as_json:
        options.print_json(found.figures() | {"report": report})
    else:
        _show(found.odds)
        options.console().print(f"\nReport: {report}")


def _show(odds: Odds) -> None:
    screen, rules = options.console(), odds.rules
    screen.soft_wrap = False
    daily = f"{rules.daily_loss_percent:g}% in a day or " * bool(rules.daily_loss_percent)
    within = f", within {rules.max_days} days" * bool(rules.max_days)
    goal = f"To gain {rules.target_percent:g}% before losing {daily}{rules.max_loss_percent:g}% in all{within}"
    screen.print(f"\n{goal}, from {odds.days:,} days and {odds.trades:,} trades\n", style="bold")
    table = Table("Risk", "", box=box.SIMPLE_HEAD, show_edge=False)
    for heading in COLUMNS:
        table.add_column(heading, justify="right", overflow="fold")
    for risk in odds.risks:
        spans = (
            f"{low}-{high}" if high != "-" else "-"
            for low, high in zip(_spelt(risk.low), _spelt(risk.high), strict=True)
        )
        table.add_row(f"{risk.percent:g}%", "as traded", *_spelt(risk.outcome), style="bold")
        table.add_row("", "interval", *spans)
        table.add_row("", "no edge", *_spelt(risk.by_luck), end_section=True)
    screen.print(table)
    lesson = f"Only the lead over no edge counts. {SURE:.0%} of other histories this long would fall in the interval."
    screen.print(lesson, *odds.notes, sep="\n")


def _spelt(shares: Shares) -> list[str]:
    *ends, days = shares
    return [*(f"{share:.0%}" for share in ends), "-" if days is None else f"{days:,.0f}"]
