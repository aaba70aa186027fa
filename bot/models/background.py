"""Two ways to run a training: at once, as replay does, or in a process of its own, so that no order waits for it."""

import multiprocessing
import os
import signal
from collections.abc import Callable
from concurrent.futures import Future
from multiprocessing.connection import Connection
from threading import Lock, Thread
from typing import Any

from bot.models.priority import give_way
from kernels.errors import UserError

Start = Callable[..., Future]
"""Takes a function and its arguments."""

_one_at_a_time = Lock()


def at_once(function: Callable[..., Any], *arguments: Any) -> Future:
    future: Future = Future()
    try:
        future.set_result(function(*arguments))
    except UserError as error:
        future.set_exception(error)
    return future


def in_background(function: Callable[..., Any], *arguments: Any) -> Future:
    future: Future = Future()
    Thread(target=_supervise, args=[future, function, arguments], daemon=True).start()
    return future


def _supervise(future: Future, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    context = multiprocessing.get_context("spawn")
    with _one_at_a_time:
        try:
            ours, theirs = context.Pipe(duplex=False)
            process = context.Process(target=_work, args=[theirs, function, arguments], daemon=True)
            with ours:
                with theirs:
                    process.start()
                result, failure = ours.recv()
            process.join()
        except (EOFError, OSError) as error:
            result, failure = None, f"the training process ended early ({type(error).__name__})"
    if failure:
        future.set_exception(UserError(failure))
    else:
        future.set_result(result)


def _work(pipe: Connection, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_end_with_parent, daemon=True).start()
    give_way()
    try:
        pipe.send((function(*arguments), ""))
    except Exception as error:
        pipe.send((None, str(error) if isinstance(error, UserError) else repr(error)))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
