"""`train`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from bot.cli import options
from bot.market.bars import iso
from bot.models import training
from kernels.errors import UserError
from strategies.learner import Learner


def command(
    data: options.DataFiles = None,
    also: options.Also = None,
    strategy: options.StrategyName = None,
    until: options.To = None,
    seed: options.Seed = 0,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The model, or a folder for several. Default: in models/.")
    ] = None,
    export: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also save a population's champion by itself.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Score a population on this Dask cluster.")
    ] = None,
    config_file: options.ConfigFile = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Train a learner on the bars before --to, and save its model.

    Several symbols are learnt together, and get a model each.
    After an interruption, the same command resumes and ends with the same model.
    """
    config = options.configure(config_file, overrides, strategy)
    markets = options.markets_between(data, also, config, seed, None, until)
    if (export or scheduler) and any(config.for_symbol(market.symbol).strategy != "genetic" for market in markets):
        raise UserError(f"{'--export' if export else '--scheduler'} is for --strategy genetic.")
    if export and markets[1:]:
        raise UserError("--export saves one symbol's champion: give one --data, and the others with --also.")
    if export:
        training.claim(export)

    def run(job: training.Job) -> Learner:
        if job.checkpoint and job.checkpoint.exists():
            options.say("Resuming the interrupted run.")
        if not scheduler:
            return training.train(job)
        from bot.research.scoring import scoring

        with scoring(scheduler, job) as scorer:
            return training.train(job, scorer)

    began = time.monotonic()
    path, learners = training.train_each(training.Company(config, markets), seed, out, options.progress, run)
    if export:
        learners[0].save(export)
    cards, seconds = [learner.card for learner in learners], time.monotonic() - began
    card, bars = cards[0], sum(len(market.bars) for market in markets)
    if as_json:
        facts = {"strategy": card.strategy, "symbol": card.symbol, "bars": bars, "last": iso(card.last_bar)}
        facts |= card.model_dump(include={"device", "note", "findings", "advice"})
        symbols = {each.symbol: each.model_dump(include={"note", "findings", "advice"}) for each in cards}
        options.print_json({"model": path, "seconds": seconds, "symbols": symbols} | facts)
    else:
        what = (
            f"{card.strategy} on {bars:,} bars of {', '.join(each.symbol for each in cards)} up to {iso(card.last_bar)}"
        )
        lines = f"Trained {what} in {seconds:.0f} s on {card.device}.", *training.accounts(cards), f"Model: {path}"
        options.console().print(*lines, sep="\n")
