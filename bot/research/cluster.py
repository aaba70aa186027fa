"""Work shared out over a Dask cluster."""

import hashlib
import logging
import re
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from copy import copy
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Self

from bot.config import Config
from bot.models.strategy_file import BUILT_IN, sources
from kernels.errors import UserError
from kernels.files import replacing

Shared = Callable[[str], Any]
"""Gives the future of a worker's copy of a value, from its address."""

CONNECT_SECONDS = 10
IDLE_SECONDS = 60
"""How long to wait while the cluster has no worker."""

_DEVICE = threading.Lock()
"""A worker's threads share one OpenCL queue, so they take turns."""


class Cluster:
    """If a worker dies, the scheduler gives its work to another."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def addresses(self) -> list[str]:
        return sorted(self._client.nthreads())

    def share(self, value: Any) -> Shared:
        """Sends a value once. As a task's result, unlike scattered data, it outlives the workers that hold it.

        Each worker gets a result of its own, because Dask now and then drops the spare replicas of a common one.
        """
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # Dask's advice to scatter it instead
            sent = self._client.submit(_unwrap, _Parcel(value), pure=False)
        return cache(lambda address: self._submit(address, copy, sent))

    def map[Item, Answer](
        self, work: Callable[[Any, Item], Answer], shared: Shared, items: Sequence[Item]
    ) -> Iterator[tuple[Item, Answer]]:
        """Yields each item with `work(the shared value, item)` as they finish. A worker is handed one at a time."""
        from distributed import wait

        waiting, staffed = list(items), time.monotonic()
        running: dict[Any, tuple[Item, str]] = {}
        while waiting or running:
            if addresses := self.addresses():
                staffed = time.monotonic()
            elif time.monotonic() - staffed > IDLE_SECONDS:
                raise UserError("The cluster has no worker. Start one, then run the same command again to resume.")
            busy = {address for _, address in running.values()}
            for address in [address for address in addresses if address not in busy][: len(waiting)]:
                item = waiting.pop(0)
                running[self._submit(address, _in_turn, work, shared(address), _Parcel(item))] = item, address
            if not running:
                time.sleep(1)
                continue
            with suppress(TimeoutError):
                wait(list(running), timeout=1, return_when="FIRST_COMPLETED")
            for future in [future for future in running if future.done()]:
                yield running.pop(future)[0], future.result()

    def _submit(self, address: str, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._client.submit(function, *arguments, pure=False, workers=address, allow_other_workers=True)


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError
    except ImportError:
        raise UserError('--scheduler needs Dask: install this project with its extra, as in ".[cluster]".') from None
    if not re.fullmatch(r"((tcp|tls)://)?[^\s/]+:\d{1,5}", address):
        raise UserError(f"--scheduler takes the address that `dask scheduler` prints, tcp://HOST:PORT, not {address}.")
    for name in "distributed", "distributed.client":  # their tracebacks would bury the line that we print
        logging.getLogger(name).setLevel(logging.CRITICAL)

    class Guest(Client):
        def __del__(self) -> None:
            """Dask's own hangs, and then prints a traceback, if the client never got to connect."""

    try:
        client = Guest(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise UserError(f"No Dask scheduler answers at {address}: {error}") from None
    client.scheduler_comm.interval = 0.001  # by default a message waits up to 10 ms for others to go with it
    try:
        with client, client.as_current():
            yield Cluster(client)
    except KilledWorker:
        raise UserError("One piece of work killed several workers. Their logs say why.") from None
    except CancelledError, CommClosedError:
        raise UserError("The scheduler was lost. Run the same command again to resume.") from None


class Luggage(NamedTuple):
    """The user's own strategy and feature files, of which a worker has no copy."""

    files: dict[str, dict[str, bytes]]
    """By the name that the configuration has for each: the file and then its neighbours."""

    @classmethod
    def of(cls, config: Config) -> Self:
        strategies = [config.strategy, *(own.strategy for own in config.symbols.values())]
        inputs = [str(settings.inputs) for settings in (config.evd, config.genetic) if settings.inputs]
        return cls({name: sources(name) for name in (*strategies, *inputs) if name and name not in BUILT_IN})

    @contextmanager
    def unpacked(self) -> Iterator[Callable[[Config], Config]]:
        """On a worker. Gives a function that points a configuration to where the files lie for now."""
        with TemporaryDirectory() as folder:
            places = {}
            for number, (name, files) in enumerate(self.files.items()):
                for path, source in files.items():
                    with replacing(Path(folder, str(number), path)) as draft:
                        draft.write_bytes(source)
                function = name[name.lower().rindex(".py") + 3 :]
                places[name] = f"{Path(folder, str(number), next(iter(files)))}{function}"
            yield partial(_relocated, places)


def _relocated(places: Mapping[str, str], config: Config) -> Config:
    def moved(table: Any, key: str, kind: type = str) -> Any:
        place = places.get(str(getattr(table, key)))
        return table.model_copy(update={key: kind(place)}) if place else table

    learners = {name: moved(getattr(config, name), "inputs", Path) for name in ("evd", "genetic")}
    symbols = {name: moved(own, "strategy") for name, own in config.symbols.items()}
    return moved(config, "strategy").model_copy(update=learners | {"symbols": symbols})


def without_secrets(config: Config) -> Config:
    """No worker needs a login or a token."""
    tables = "terminal", "notify", "dashboard", "telegram"
    return config.model_copy(update={name: Config.model_fields[name].default for name in tables})


class _Parcel:
    """Keeps Dask from searching a tuple or a list for tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value
        self.code = _code()


def _unwrap(parcel: _Parcel) -> Any:
    if parcel.code != _code():
        raise UserError("A worker runs another version of the bot. Install the same one everywhere and restart it.")
    return parcel.value


def _in_turn[Item, Answer](work: Callable[[Any, Item], Answer], shared: Any, item: _Parcel) -> Answer:
    with _DEVICE:
        return work(shared, _unwrap(item))


@cache
def _code() -> str:
    """A digest of the installed source, whatever its line ends."""
    root = Path(__file__).parents[2]
    files = (path for name in ("bot", "strategies", "kernels") for path in (root / name).rglob("*"))
    sources = sorted(path.read_text("utf-8") for path in files if path.suffix in (".py", ".cl"))
    return hashlib.sha256("".join(sources).encode()).hexdigest()
