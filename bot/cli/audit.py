"""`audit`."""

import typer

from bot.cli import options
from bot.live.audit import audit, describe, faults
from bot.text import printable


def command(
    since: options.From = None,
    config_file: options.ConfigFile = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Replay the live journal and name the first bar that differs; compare costs, and the broker's deals.

    Works while the bot runs, and sends no order. The exit status is 1 if the journal and the broker's deals differ.
    """
    findings = audit(options.configure(config_file, overrides), options.date(since) or 0)
    if as_json:
        options.print_json(findings)
    else:
        print("\n".join(map(printable, describe(findings))))
    raise typer.Exit(1 if faults(findings["deals"]) else 0)
