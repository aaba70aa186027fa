"""Calls the MetaTrader5 package in a child process, which is given up and started anew when it hangs or dies."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO, Any

import psutil

from bot.brokers.mt5 import host
from bot.brokers.port import Unavailable

PIPE_ERRORS = -10000
"""Error codes from here down mean that the pipe to the terminal is broken."""
START_SECONDS = 60
"""Python under Wine on a busy machine is slow to start, however short the calls' timeout is."""


class Failed(Unavailable):
    """A call gave no result. `code` is the package's error, or None where the call may still have acted."""

    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.answered = code is not None and code > PIPE_ERRORS
        """The terminal was reached, and said no."""


class NoPackage(Failed):
    """The configured Python does not start, or lacks the package."""


class Bridge:
    """One run of the host. After a timeout or a crash it is closed for good."""

    def __init__(self, python: Sequence[str], timeout: float) -> None:
        command = [*(python or [sys.executable]), host.__file__]
        self._timeout, self._complaint = timeout, ""
        self._answers: SimpleQueue[bytes | None] = SimpleQueue()
        try:
            # A group of its own keeps Ctrl+C from cutting an order off half-way.
            self._process: Any = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        except OSError as error:
            raise NoPackage(f"{command[0]} cannot be started: {error.strerror}") from None
        self.open = True
        self._family: list[psutil.Process] = []
        self._listener = Thread(target=self._listen, args=[self._process.stderr], daemon=True)
        self._listener.start()
        Thread(target=self._read, args=[self._process.stdout], daemon=True).start()
        try:
            self._receive("starting", max(timeout, START_SECONDS))
        except Failed as error:
            self.close()
            raise NoPackage(str(error).removeprefix("starting: ")) from None
        # Listed now, before the package can start a terminal, which must stay.
        with suppress(psutil.Error):
            self._family = psutil.Process(self._process.pid).children(recursive=True)

    def call(self, name: str, *arguments: Any, **keywords: Any) -> Any:
        """The function's result, with structures as dictionaries."""
        request = json.dumps({"call": name, "arguments": arguments, "keywords": keywords}, allow_nan=False)
        with suppress(OSError, ValueError):  # a dead host shows as the end of its answers
            self._process.stdin.write(request.encode() + b"\n")
            self._process.stdin.flush()
        return self._receive(name, self._timeout)

    def close(self) -> None:
        """Returns once the host is gone, so that a call which was given up cannot act later."""
        if not self.open:
            return
        self.open = False
        with suppress(OSError):
            self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(3)
        for member in self._family:
            with suppress(psutil.Error):
                member.kill()
        self._process.kill()
        self._process.wait()

    def _receive(self, name: str, timeout: float) -> Any:
        try:
            line = self._answers.get(timeout=timeout) if self.open else None
        except Empty:
            self.close()
            raise Failed(f"{name}: no answer from the terminal in {timeout:g} s") from None
        except BaseException:
            self.close()  # or the next call would be handed this one's answer
            raise
        if line is None:
            self.close()
            self._listener.join(1)
            raise Failed(f"{name}: the terminal's host process ended{self._complaint}")
        answer = json.loads(line)
        if "value" in answer:
            return answer["value"]
        code = answer.get("code")
        raise Failed(f"{name}: {answer['text']}" + ("" if code is None else f", error {code}"), code)

    def _read(self, stream: IO[bytes]) -> None:
        with stream:
            for line in stream:
                if line.startswith((b'{"value"', b'{"code"', b'{"text"')) and line.endswith(b"\n"):
                    self._answers.put(line)
        self._answers.put(None)

    def _listen(self, stream: IO[bytes]) -> None:
        """Keeps the host's last words, to say why it ended."""
        with stream:
            for line in stream:
                if line.strip() and (os.environ.get(host.PASSWORD) or "\n").encode() not in line.strip():
                    self._complaint = ": " + line.decode(errors="replace").strip()[:300]
