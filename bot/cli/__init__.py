"""The command line. Each command is the function `command` in the module of its name."""

import importlib
import io
import re
import sys
from collections.abc import Sequence
from typing import Any

import typer
from typer.core import TyperCommand

from bot.text import printable
from kernels.errors import UserError

COMMANDS = {
    "replay": "Trade history through the simulated broker.",
    "train": "Train a learner and save its model.",
    "validate": "Test a strategy against luck, walking forward.",
    "optimize": "Search a strategy's settings, and test the search against luck.",
    "challenge": "Work out the odds of passing a prop firm's test.",
    "runs": "List the saved runs, or compare two.",
    "live": "Trade the terminal's account.",
    "inspect": "Say what a history or model file holds.",
    "init": "Write a commented config.toml.",
    "fetch": "Download bars and terms from the terminal.",
    "doctor": "Check the device, the terminal and the account.",
    "status": "Show positions, limits and the last decision.",
    "dashboard": "Serve a local page that shows and steers the bot.",
    "telegram": "Answer Telegram commands, also while the bot is down.",
    "pause": "Open no new positions until resumed.",
    "resume": "Lift a pause or a halt.",
    "flatten": "Close the bot's positions.",
    "audit": "Check the live journal against a replay and the broker.",
    "rollback": "Go back to the previous model.",
    "report": "Write the HTML report of the live journal.",
}


class _DiscreetCommand(TyperCommand):
    """Typer would repeat a stray word in full, and that may be a secret address that a space parted from its --set."""

    allow_extra_args = True

    def invoke(self, ctx: Any) -> Any:
        if ctx.args:
            word = re.sub(r"(?s):(?!\\).*", ":...", ctx.args[0])
            raise UserError(f"Unexpected argument {word}. Put a value with spaces in quotes, or try --help.")
        return super().invoke(ctx)


def _application(wanted: str) -> typer.Typer:
    """Imports the wanted command alone, so that none pays for another's libraries."""
    app = typer.Typer(
        help="A learning trading bot for MetaTrader 5.",
        add_completion=False,
        context_settings={"help_option_names": ["-h", "--help"]},
        # Typer's own tracebacks can show a password among the local variables.
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name, summary in COMMANDS.items():
        command = importlib.import_module(f"bot.cli.{name}").command if name == wanted else lambda: None
        app.command(name, short_help=summary, cls=_DiscreetCommand)(command)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit status."""
    words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if words[0] == "--":
        del words[0]
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            # A Windows pipe has a narrow code page, which a file name or a broker's text may not fit.
            stream.reconfigure(errors="replace")
    try:
        _application(words[0] if words else "")(words, prog_name="python -m bot")
    except SystemExit as ending:
        return _refuse(ending.code) if isinstance(ending.code, str) else ending.code or 0
    except KeyboardInterrupt:
        return 130
    except UserError as error:
        return _refuse(str(error), *getattr(error, "__notes__", ()))
    except MemoryError:
        return _refuse("Out of memory: use fewer bars or a smaller net.")
    except OSError as error:
        if error.strerror is None:
            return _refuse(str(error))
        path = error.filename2 or error.filename
        return _refuse(f"{path}: {error.strerror}" if path else error.strerror)
    return 0


def _refuse(message: str, *tables: str) -> int:
    """The tables are for the user to paste."""
    print(f"Error: {printable(message)}", file=sys.stderr)
    for table in tables:
        print("", *map(printable, table.splitlines()), sep="\n", file=sys.stderr)
    return 2
