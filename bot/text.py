"""Text from outside the program."""

import os
from pathlib import Path

from charset_normalizer import from_bytes

from kernels.errors import UserError


def read_text(path: Path, limit: int) -> str:
    """Refuses a file of more than `limit` bytes."""
    size = path.stat().st_size
    if size > limit:
        raise UserError(f"{path} is larger than the limit of {limit // 10**6:,} MB.")
    with path.open("rb") as file:
        content = file.read(size or limit)  # a pipe has no size
    return decoded(content, path)


def decoded(content: bytes, source: Path) -> str:
    match = from_bytes(content, threshold=1).best()
    if match is None:
        raise UserError(f"{source} is not a text file.")
    return str(match)


def user_path(text: str) -> Path:
    """A leading ~ is the home folder, which Windows shells and config files leave as it is."""
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path's own raises on a name such as ~$bars.csv)


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def printable(text: str) -> str:
    """On one line, and with no control character that could steer a terminal."""
    return text if text.isprintable() else "".join(letter if letter.isprintable() else " " for letter in text)


def file_version(path: Path) -> tuple[int, int] | None:
    """Changes when the file does."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
