"""Two ways to run a training: at once, as replay does, or in a process of its own, so that no order waits for it."""

import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import nullcontext, suppress
from threading import Lock, Thread
from typing import Any

import psutil

from bot.models.priority import give_way
from kernels.errors import UserError

Start = Callable[..., Future]
"""Takes a function and its arguments."""

_one_at_a_time = Lock()
_SEARCH_PATH = tuple(sys.path)
"""As it is while no user's file runs."""


def at_once(function: Callable[..., Any], *arguments: Any) -> Future:
    future: Future = Future()
    try:
        future.set_result(function(*arguments))
    except UserError as error:
        future.set_exception(error)
    return future


def in_background(function: Callable[..., Any], *arguments: Any) -> Future:
    """After any earlier training, and at the lowest priority."""
    return beside(function, *arguments, training=True)


def beside(function: Callable[..., Any], *arguments: Any, training: bool = False) -> Future:
    future: Future = Future()
    Thread(target=_supervise, args=[future, function, arguments, training], daemon=True).start()
    return future


def _supervise(future: Future, function: Callable[..., Any], arguments: tuple[Any, ...], training: bool) -> None:
    with _one_at_a_time if training else nullcontext():
        try:
            # In a group of its own it never hears Ctrl+C, not even while it starts. It ends with this process.
            ended = subprocess.run(
                [sys.executable, "-P", "-m", __name__, str(os.getpid()), *["training"] * training],
                input=pickle.dumps((function, arguments)),
                stdout=subprocess.PIPE,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(_SEARCH_PATH)},
                process_group=0,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
            result, failure = pickle.loads(ended.stdout)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            result, failure = None, f"its process ended early ({type(error).__name__})"
    if failure:
        future.set_exception(UserError(failure))
    else:
        future.set_result(result)


def _work(parent: int, training: bool) -> None:
    if training:
        give_way()
    end_with(parent)
    with os.fdopen(os.dup(1), "wb") as answer:
        os.dup2(2, 1)  # whatever is printed must not get into the answer
        try:
            function, arguments = pickle.load(sys.stdin.buffer)
            pickle.dump((function(*arguments), ""), answer)
        except Exception as error:
            pickle.dump((None, str(error) if isinstance(error, UserError) else repr(error)), answer)


def end_with(parent: int) -> None:
    """From now on, this process ends as soon as that one has, even if it was killed."""
    Thread(target=_await_end, args=[parent], daemon=True).start()


def _await_end(parent: int) -> None:
    with suppress(psutil.Error):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.1)
    os._exit(1)


if __name__ == "__main__":
    _work(parent=int(sys.argv[1]), training="training" in sys.argv)
