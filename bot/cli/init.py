"""`init`: a commented config file to start from, or an example of a strategy file."""

import re
from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

import bot
from bot.cli import options
from bot.config import DEFAULT_FILE
from kernels.errors import UserError
from kernels.files import replacing

_PACKAGE = Path(bot.__file__).parent
# The wheel carries the checkout's config.toml inside the package.
TEMPLATES = (_PACKAGE / DEFAULT_FILE, _PACKAGE.parent / DEFAULT_FILE)
EXAMPLES = "breakout", "trend", "reversion"
Example = Annotated[
    str | None, typer.Option("--strategy", metavar="NAME", help=f"Write NAME.py: {', '.join(EXAMPLES)}.")
]


def command(
    strategy: Example = None,
    config_file: options.ConfigFile = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Writes the default settings, with comments, to config.toml or to the --config FILE. It overwrites nothing.

    With --strategy it writes that example beside the config file, and the config file too if there is none.
    """
    config = config_file or DEFAULT_FILE
    if overrides:
        raise UserError("init writes the defaults: leave out --set, and edit the file afterwards.")
    settings, flags = next(filter(Path.exists, TEMPLATES)).read_text("utf-8"), f" --config {config}" * bool(config_file)
    written = {"config": (config, settings)}
    if strategy is not None:
        if (name := strategy.lower().removesuffix(".py")) not in EXAMPLES:
            raise UserError(f"There is no example {strategy!r}: use one of {', '.join(EXAMPLES)}.")
        file = config.parent / f"{name}.py"
        written = {"strategy": (file, (resources.files("strategies.examples") / file.name).read_text("utf-8"))}
        if config.exists():
            flags += f" --strategy {file}"
        else:
            written["config"] = config, re.sub(r'(?m)^strategy = "\w+"', f'strategy = "{file.name}"', settings)
    for path, _ in written.values():
        if path.exists():
            raise UserError(f"{path} exists already. Move it away, or name a new place with --config.")
    for path, text in written.values():
        with replacing(path) as draft:
            draft.write_text(text, "utf-8")
    if as_json:
        options.print_json({kind: path for kind, (path, _) in written.items()})
    else:
        print(
            f"Wrote {' and '.join(str(path) for path, _ in written.values())}. Try it with: python -m bot replay{flags}"
        )
