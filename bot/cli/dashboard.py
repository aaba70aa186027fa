"""`dashboard`."""

from contextlib import nullcontext
from typing import Annotated

import typer

from bot.cli import options
from bot.live.startup import StopSignal
from bot.web.demo import demo_bot
from bot.web.server import DashboardServer

Demo = Annotated[bool, typer.Option("--demo", help="Show a sped-up bot on synthetic prices. Needs no terminal.")]


def command(
    demo: Demo = False,
    config_file: options.ConfigFile = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Serve a page that shows the bot and can pause, resume and flatten it, until Ctrl+C.

    Only this machine can reach it, and only with the secret in the address that is printed.
    """
    users = options.configure(config_file, overrides)
    with StopSignal(), demo_bot(users) if demo else nullcontext(users) as config:
        server = DashboardServer(config)
        if as_json:
            options.print_json({"url": server.address, "port": server.port})
        else:
            print(f"Open {server.address}\nWhoever has this address can close positions. Ctrl+C ends it.", flush=True)
        server.run()
