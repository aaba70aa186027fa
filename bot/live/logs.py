"""The live bot's log, on standard error and in rotating files."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from pathlib import Path
from typing import Any

from loguru import logger

from bot.text import printable


@contextmanager
def logging_to(file: Path) -> Iterator[None]:
    # With `diagnose`, a traceback would show variables, and those could hold a password.
    style: dict[str, Any] = {"format": "{time:YYYY-MM-DD HH:mm:ss} {level:<7} {message}", "diagnose": False}
    logger.remove()
    logger.add(sys.stderr, backtrace=False, colorize=False, **style)
    logger.add(file, backtrace=False, rotation="5 MB", retention=10, encoding="utf-8", watch=True, catch=False, **style)
    try:
        yield
    finally:
        with redirect_stderr(None), suppress(OSError):  # on a full disk, Python complains of the file's unwritten lines
            logger.remove()


def log(line: str, level: str = "INFO", error: Exception | None = None) -> str:
    """Returns the line as it is logged. A full disk is reported by the journal, not once per line."""
    line = printable(line)
    with suppress(OSError):
        logger.opt(exception=error).log(level, line)
    return line
