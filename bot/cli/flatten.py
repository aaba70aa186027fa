"""`flatten`."""

import typer

from bot.cli import options
from bot.config import load_for_closing
from bot.live import answers, controls


def command(
    symbol: options.OneSymbol = None,
    config_file: options.ConfigFile = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Close the bot's positions and cancel its orders, and no others, then stay paused until `resume`.

    Works whether or not the bot is running. The exit status is 1 if something could not be closed yet.
    """
    config = load_for_closing(config_file, overrides or [])
    outcome = controls.flatten(config, symbol)
    for remark in answers.flatten_remarks(outcome, config.live.magic):
        options.say(remark)
    if as_json:
        options.print_json({"flat": outcome.flat, "paused": True, **answers.left_open(outcome)})
    else:
        print(answers.flattened(outcome))
    raise typer.Exit(0 if outcome.flat else 1)
