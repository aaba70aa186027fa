"""`init`: a commented config file to start from."""

from pathlib import Path

import bot
from bot.cli import options
from bot.config import DEFAULT_FILE
from kernels.errors import UserError
from kernels.files import replacing

_PACKAGE = Path(bot.__file__).parent
# The wheel carries the checkout's config.toml inside the package.
TEMPLATES = (_PACKAGE / DEFAULT_FILE, _PACKAGE.parent / DEFAULT_FILE)


def command(
    config_file: options.ConfigFile = None, overrides: options.Overrides = None, as_json: options.Json = False
) -> None:
    """Writes the default settings, with comments, to config.toml or to the --config FILE. It overwrites nothing."""
    path = config_file or DEFAULT_FILE
    if overrides:
        raise UserError("init writes the defaults: leave out --set, and edit the file afterwards.")
    if path.exists():
        raise UserError(f"{path} exists already. Move it away, or name a new file with --config.")
    with replacing(path) as draft:
        draft.write_text(next(filter(Path.exists, TEMPLATES)).read_text("utf-8"), "utf-8")
    if as_json:
        options.print_json({"config": path})
    else:
        print(f"Wrote {path}. Try it with: python -m bot replay{f' --config {path}' if config_file else ''}")
