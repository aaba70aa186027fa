"""The state folder: what lies where, who may write, and how a second shell gives orders to the running bot."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

import platformdirs
from filelock import FileLock, Timeout

from kernels.errors import UserError

WAIT_SECONDS = 20


class Unusable(UserError):
    """The journal is missing, damaged, or cannot be opened."""


class StateFolder:
    def __init__(self, path: Path) -> None:
        self.path = path = path.expanduser()
        self.journal, self.models, self.log = path / "journal.sqlite", path / "models", path / "logs" / "bot.log"
        self.calendar = path / "calendar.json"
        self.paused, self.flatten, self.resume = path / "paused", path / "flatten", path / "resume"
        self._lock = path / "bot.lock"
        self._claims = ExitStack()

    def pause_of(self, symbol: str) -> Path:
        return self.path / f"paused-{file_name(symbol)}" if symbol else self.paused

    def flatten_of(self, symbol: str) -> Path:
        return self.path / f"flatten-{file_name(symbol)}" if symbol else self.flatten

    def rollback(self, symbol: str) -> Path:
        return self.path / f"rollback-{file_name(symbol)}"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        with self._claims:
            self.claim_anew()
            yield

    def claim_anew(self) -> None:
        """A lock on a file that has been deleted keeps nobody out."""
        self._claims.close()
        self.path.mkdir(parents=True, exist_ok=True)
        self._claims.enter_context(_held(self._lock, f"Another copy of the bot is running on {self.path}."))

    def names(self) -> set[str]:
        return {file.name for file in self.path.glob("*")}

    def has_orders(self) -> bool:
        return any(name.startswith(("flatten", "resume", "rollback-")) for name in self.names())

    def used(self) -> Self:
        """An order left in a folder that no bot has used would go unheard."""
        if not self.journal.exists():
            raise Unusable(f"There is no journal in {self.path}: start `live` first, or check live.state_dir.")
        return self

    def await_bot(self, order: Path) -> None:
        """Until the bot has carried out the order, if it is running."""
        deadline = time.monotonic() + WAIT_SECONDS
        while order.exists() and self.running() and time.monotonic() < deadline:
            time.sleep(0.05)

    def running(self) -> bool:
        try:
            with FileLock(self._lock, timeout=0.05, poll_interval=0.01):  # rides out another look like this one
                return False
        except Timeout:
            return True


def file_name(symbol: str) -> str:
    """Brokers put all sorts of signs in a symbol's name."""
    return "".join(letter if letter.isalnum() else f"%{ord(letter):02X}" for letter in symbol)


@contextmanager
def account_claimed(server: str, login: int, magic: int) -> Iterator[None]:
    """Keeps out a copy that has another state folder."""
    name = hashlib.sha256(f"{server} {login} {magic}".encode()).hexdigest()[:16]
    path = platformdirs.user_state_path("mt5-learning-bot", appauthor=False, ensure_exists=True) / f"{name}.lock"
    with _held(path, f"Another copy of the bot is trading account {login}: give this one its own live.magic."):
        yield


@contextmanager
def _held(path: Path, refusal: str) -> Iterator[None]:
    # The wait rides out a `status` that is testing the lock.
    lock = FileLock(path, timeout=0.5, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(refusal) from None
    try:
        yield
    finally:
        lock.release()
