"""`replay`."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli import options
from bot.market.bars import iso
from bot.market.market import notes_on
from bot.models import training
from bot.research import summary
from bot.research.backtest import backtest

SYNTHETIC = "These prices are synthetic, as the demo market's are: the result says nothing about real prices."


def command(
    data: options.DataFiles = None,
    also: options.Also = None,
    strategy: options.StrategyName = None,
    model: options.ModelFile = None,
    since: options.From = None,
    until: options.To = None,
    seed: options.Seed = 0,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write trades.csv, decisions.csv and report.html here.")
    ] = None,
    config_file: options.ConfigFile = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Trade history through the simulated broker, from --from up to --to.

    With no model, a learner first trains on the bars before --from, or on the first 70% of them all.
    A model is never replayed on bars that it has seen.
    """
    config = options.configure(config_file, overrides, strategy, model)
    start, end = options.date(since), options.date(until)
    markets = options.markets(data, config, seed, also=also, start=start, end=end)
    if synthetic := any(market.synthetic for market in markets):
        options.say(SYNTHETIC)
    run, cards, others, notes, warnings, report = backtest(config, markets, start, end, seed, out, options.progress)
    names = {m.symbol: config.for_symbol(m.symbol).strategy for m in markets} | {c.symbol: c.strategy for c in cards}
    name = " + ".join(dict.fromkeys(Path(name).name for name in names.values()))
    first, last = iso(run.decided[0].time), iso(run.decided[-1].time)
    device = training.device_name(config.using(cards[0].strategy)) if cards else "none"
    if as_json:
        for warning in warnings:
            options.say(warning)
        figures = {label: summary.summarise(other)._asdict() for label, other in others.items()}
        symbols = {symbol: result._asdict() for symbol, result in summary.by_symbol(run).items()}
        facts = {"strategy": name, "symbols": symbols, "bars": len(run.decided), "first": first, "last": last}
        facts |= {"device": device, "currency": run.currency, "synthetic": synthetic, "halts": len(run.halts)}
        facts["doubtful_trades"] = run.doubtful
        rest = {"baselines": figures, "notes": notes_on(markets) + notes, "warnings": warnings, "report": report}
        options.print_json(summary.summarise(run)._asdict() | facts | rest)
        return
    screen = options.console()
    what = f"{', '.join(names)} {config.market.timeframe}{' (synthetic)' if synthetic else ''}"
    screen.print(f"{what}: {len(run.decided):,} bars from {first} to {last}{', out of sample' if cards else ''}\n")
    screen.print(summary.table({name: run} | {label: other for label, other in others.items() if label != name}))
    if markets[1:]:
        screen.print("", summary.symbol_table(run))
    for line in "", *notes, *warnings, *[f"Device: {device}"] * bool(cards), *[f"Report: {report}"] * bool(report):
        screen.print(line)
