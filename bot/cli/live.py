"""`live`."""

from typing import Annotated

import typer

from bot.cli import options
from bot.config import file_in_use
from bot.live.service import live


def command(
    strategy: options.StrategyName = None,
    model: options.ModelFile = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Decide and log, but send no order.")] = False,
    once: Annotated[bool, typer.Option("--once", help="Do one cycle and stop.")] = False,
    seed: options.Seed = 0,
    config_file: options.ConfigFile = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Trade the terminal's account until Ctrl+C.

    With no model, a learner first trains on the terminal's history. A restart goes on where the last run ended.
    """
    config = options.configure(config_file, overrides, strategy, model)
    if config.telegram.token and not (dry_run or once):
        from bot.telegram.listener import listen_beside  # needs the extra

        listen_beside(config)
    status = live(config, file_in_use(config_file), seed=seed, dry_run=dry_run, once=once)
    if as_json:
        options.print_json(status)
