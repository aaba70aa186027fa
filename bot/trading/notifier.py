"""Messages through Apprise, and the heartbeat. Each has a thread of its own, so that a dead server delays nothing."""

import time
import urllib.request
from collections import deque
from threading import Condition, Thread

from loguru import logger

from bot.config.trading import Notify
from kernels.errors import UserError

BURST = 5
"""Messages that may follow each other at once. After them there is one per `notify.gap_seconds`."""
LINES = 30
"""In one message. Beyond them the oldest ordinary ones are only counted."""


class Notifier:
    def __init__(self, settings: Notify) -> None:
        self._settings, self._changed = settings, Condition()
        self._urgent: deque[str] = deque(maxlen=LINES)
        self._lines: deque[str] = deque(maxlen=LINES)
        self._dropped, self._closing = 0, False
        self._sender: Thread | None = None
        self._beating: Thread | None = None
        self._next_beat, self._beat_failed = 0.0, False
        if settings.urls:
            import apprise  # takes half a second, which only those who use it should pay

            self._apprise = apprise.Apprise()
            for place, url in enumerate(settings.urls, 1):
                if not self._apprise.add(url.get_secret_value()):
                    raise UserError(f"Address {place} of notify.urls is not one that Apprise knows.")
            self._sender = Thread(target=self._send_all, daemon=True)
            self._sender.start()

    def tell(self, line: str, *, urgent: bool = False) -> None:
        if self._sender:
            with self._changed:
                self._dropped += not urgent and len(self._lines) == LINES
                (self._urgent if urgent else self._lines).append(line)
                self._changed.notify()

    def beat(self) -> None:
        """After each poll that reached the broker."""
        url, now = self._settings.heartbeat_url, time.monotonic()
        if url and now >= self._next_beat and not (self._beating and self._beating.is_alive()):
            self._next_beat = now + self._settings.heartbeat_seconds
            self._beating = Thread(target=self._fetch, args=[url.get_secret_value()], daemon=True)
            self._beating.start()

    def close(self, seconds: float = 3) -> None:
        """Gives the last messages a moment to leave."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        for thread in filter(None, (self._sender, self._beating)):
            thread.join(seconds)

    def _send_all(self) -> None:
        gap, free_at, retry_at, failed = self._settings.gap_seconds, 0.0, 0.0, False
        while True:
            with self._changed:
                while not self._closing:
                    due = retry_at if self._urgent else max(retry_at, free_at - (BURST - 1) * gap)
                    waiting = self._urgent or self._lines
                    if waiting and time.monotonic() >= due:
                        break
                    self._changed.wait(due - time.monotonic() if waiting else None)
                urgent, lines, dropped, last = [*self._urgent], [*self._lines], self._dropped, self._closing
                self._urgent.clear()
                self._lines.clear()
                self._dropped = 0
            body = "\n".join([*urgent, *[f"({dropped} earlier lines are in the log)"] * bool(dropped), *lines])
            sent = not body or bool(self._apprise.notify(body, "MT5 learning bot", body_format="text"))
            if last:
                return
            free_at = max(free_at, time.monotonic()) + gap
            if not sent and not failed:
                logger.warning("A notification could not be delivered")
                # One more try: with several addresses, trying for ever would flood those that work.
                with self._changed:
                    self._urgent.extendleft(reversed(urgent))
                retry_at = time.monotonic() + gap
            failed = not sent

    def _fetch(self, url: str) -> None:
        try:
            urllib.request.urlopen(url, timeout=10).close()
            self._beat_failed = False
        except Exception as error:
            if not self._beat_failed:
                logger.warning(f"The heartbeat failed: {type(error).__name__}")  # its text can hold the secret address
            self._beat_failed = True
