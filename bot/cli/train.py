"""`train`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from bot.cli import options
from bot.market.bars import iso
from bot.models import training
from kernels.errors import UserError


def command(
    data: options.Data = None,
    also: options.Also = None,
    strategy: options.StrategyName = None,
    until: options.To = None,
    seed: options.Seed = 0,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="The model. Default: a file in models/.")] = None,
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

    After an interruption, the same command resumes and ends with the same model.
    """
    config, end = options.configure(config_file, overrides, strategy), options.date(until)
    market = options.market(data, config, seed, also=also)
    if end is not None:
        if end <= market.bars["time"][0]:
            raise UserError(f"--to {until} leaves no bars: {market.source} starts at {iso(market.bars['time'][0])}.")
        market = market.between(None, end)
    job = training.Job(config, market, seed)
    if (export or scheduler) and job.strategy != "genetic":
        raise UserError(f"{'--export' if export else '--scheduler'} is for --strategy genetic.")
    job.out = out or Path("models", f"{market.symbol}-{config.market.timeframe}-{job.strategy}-{job.run}.safetensors")
    if export:
        training.claim(export)
    if market.synthetic:
        options.say("These prices are synthetic, as the demo market's are: the model is of no use on real prices.")
    if job.checkpoint and job.checkpoint.exists():
        options.say("Resuming the interrupted run.")

    began = time.monotonic()
    with options.progress("Training") as job.progress:
        if scheduler:
            from bot.research.scoring import scoring

            with scoring(scheduler, job) as scorer:
                learner = training.train(job, scorer)
        else:
            learner = training.train(job)
    if export:
        learner.save(export)
    card, seconds = learner.card, time.monotonic() - began
    if as_json:
        facts = {"strategy": card.strategy, "symbol": card.symbol, "bars": len(market.bars), "last": iso(card.last_bar)}
        options.print_json({"model": job.out, "device": card.device, "seconds": seconds, "note": card.note} | facts)
    else:
        what = f"{card.strategy} on {len(market.bars):,} bars of {card.symbol} up to {iso(card.last_bar)}"
        options.console().print(f"Trained {what} in {seconds:.0f} s on {card.device}.\n{card.note}\nModel: {job.out}")
