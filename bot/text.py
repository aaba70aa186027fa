"""Text from outside the program."""

import locale
import os
from pathlib import Path

from charset_normalizer import from_bytes

from kernels.errors import UserError

# What Notepad, Excel and MetaTrader write. The locale's encoding is the one that Windows calls ANSI.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", locale.getencoding(), "cp1252"]


def read_text(path: Path, limit: int) -> str:
    """Refuses a file of more than `limit` bytes."""
    size = path.stat().st_size
    if size > limit:
        raise UserError(f"{path} is larger than the limit of {limit // 10**6:,} MB.")
    with path.open("rb") as file:
        content = file.read(size or limit)  # a pipe has no size
    match = from_bytes(content, cp_isolation=ENCODINGS, threshold=1, preemptive_behaviour=False).best()
    if match is None:
        raise UserError(f"{path} is not a text file.")
    return str(match)


def user_path(text: str) -> Path:
    """A leading ~ is the home folder, which Windows shells and config files leave as it is."""
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path's own raises on a name such as ~$bars.csv)


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def printable(text: str) -> str:
    """On one line, and with no control character that could steer a terminal."""
    return text if text.isprintable() else "".join(letter if letter.isprintable() else " " for letter in text)
