"""Work shared out over this machine's cores."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import suppress
from queue import SimpleQueue
from threading import Event, Thread
from typing import Any

import psutil

from bot.models.background import end_with
from kernels.errors import UserError

HEAD_START = 0.5
"""Seconds. Work that is done by then starts no process."""
HELPER_BYTES = 600 * 10**6
"""Of free memory, that each further process needs."""

_shared: list[Any] = []
"""In a helper."""


def helpers() -> int:
    """How many processes may work beside this one."""
    from loky import cpu_count

    return min(cpu_count() - 1, psutil.virtual_memory().available // HELPER_BYTES)


def on_every_core[Item, Answer](
    work: Callable[[Any, Item], Answer],
    shared: Any,
    items: Sequence[Item],
    here: Callable[[Item], Answer] | None = None,
) -> Iterator[tuple[Item, Answer]]:
    """Yields each item with `work(shared, item)` as they finish.

    This process sets to work at once, with `here` if that is given. Helpers join in as soon as they have started.
    """
    waiting, ended = deque(items), Event()
    answers: SimpleQueue[tuple[Item, Answer] | BaseException] = SimpleQueue()
    crew = [_Helper(work, shared, waiting, answers, ended) for _ in range(min(len(items) - 1, helpers()))]
    try:
        for _ in items:
            item = _next(waiting) if answers.empty() else ()
            answer = (item[0], here(item[0]) if here else work(shared, item[0])) if item else answers.get()
            if isinstance(answer, BaseException):
                raise answer
            yield answer
    finally:
        ended.set()
        waiting.clear()
        for helper in crew:
            helper.dismiss()


class _Helper(Thread):
    """Hands one process its items."""

    def __init__(self, work: Callable, shared: Any, waiting: deque, answers: SimpleQueue, ended: Event) -> None:
        from loky import ProcessPoolExecutor

        super().__init__(daemon=True)
        self._work, self._shared, self._waiting, self._answers, self._ended = work, shared, waiting, answers, ended
        self._process = ProcessPoolExecutor(1, initializer=_begin, initargs=[os.getpid()])
        self.start()

    def run(self) -> None:
        if self._ended.wait(HEAD_START) or not self._waiting:
            return
        with suppress(Exception, CancelledError):  # a helper that cannot start leaves the work to the others
            self._process.submit(_take, self._work, self._shared).result()
            while item := _next(self._waiting):
                self._answers.put(self._answer(*item))

    def dismiss(self) -> None:
        self._process.shutdown(wait=False, kill_workers=True)

    def _answer(self, item: Any) -> Any:
        try:
            return item, self._process.submit(_do, item).result()
        except BrokenExecutor:
            return UserError("A process was ended, perhaps for lack of memory. Run the same command again to resume.")
        except BaseException as error:
            return error


def _next(waiting: deque) -> tuple:
    """The next item, alone in a tuple. Empty if there is none."""
    with suppress(IndexError):
        return (waiting.popleft(),)
    return ()


def _begin(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    end_with(parent)


def _take(work: Callable, shared: Any) -> None:
    _shared[:] = work, shared


def _do(item: Any) -> Any:
    work, shared = _shared
    return work(shared, item)
