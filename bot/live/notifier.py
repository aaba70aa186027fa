"""Messages through Apprise, and the heartbeat. Each has a thread of its own, so that a dead server delays nothing."""

import time
import urllib.request
from collections import deque
from collections.abc import Callable
from threading import Condition, Thread

from tenacity import RetryCallState, Retrying, retry_if_result, stop_after_attempt, wait_incrementing

from bot.config.trading import Notify
from bot.live.logs import log
from kernels.errors import UserError

BURST = 5
"""Messages that may follow each other at once. After them there is one per `notify.gap_seconds`."""
LINES = 30
"""That wait to be sent. Beyond them the oldest ordinary ones are only counted."""
LONGEST_MESSAGE = 1900
"""Characters. Discord refuses more than 2,000, with the title."""
TRIES = 10
"""After a failure, at growing intervals."""
PARTING_SECONDS = 3


class Channel:
    """One address, with what it has yet to be told."""

    def __init__(self, deliver: Callable[[str], bool], gap: float) -> None:
        self._deliver, self._gap, self._changed = deliver, gap, Condition()
        self._urgent: deque[str] = deque(maxlen=LINES)
        self._lines: deque[str] = deque(maxlen=LINES)
        self._dropped, self._closing, self._fresh_urgent = 0, False, False
        self.thread = Thread(target=self._send_all, daemon=True)
        self.thread.start()

    def tell(self, line: str, urgent: bool) -> None:
        with self._changed:
            self._dropped += not urgent and len(self._lines) == LINES
            self._fresh_urgent |= urgent
            (self._urgent if urgent else self._lines).append(line)
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify()

    def _send_all(self) -> None:
        free_at = 0.0
        while body := self._next_message(free_at - (BURST - 1) * self._gap):
            self._keep_trying(body)
            free_at = max(free_at, time.monotonic()) + self._gap

    def _keep_trying(self, body: str) -> None:
        retrying = Retrying(
            retry=retry_if_result(lambda delivered: not delivered and not self._closing),
            stop=stop_after_attempt(1 + TRIES),
            wait=wait_incrementing(self._gap, self._gap),
            sleep=self._rest,
            before_sleep=_log_first_failure,
            retry_error_callback=lambda _: False,
        )
        retrying(self._deliver, body)

    def _rest(self, seconds: float) -> None:
        """Between the tries of one message. Urgent news does not wait behind it, and stays if it fails too."""
        until = time.monotonic() + seconds
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closing or self._fresh_urgent, until - time.monotonic())
                if self._closing or not self._fresh_urgent:
                    return
                self._fresh_urgent, urgent = False, _take(self._urgent, LONGEST_MESSAGE)
            if urgent and not self._deliver("\n".join(urgent)):
                with self._changed:
                    self._urgent.extendleft(reversed(urgent))

    def _next_message(self, due: float) -> str:
        """Empty once closed with nothing left to say."""
        with self._changed:
            while not (self._closing or self._urgent or (self._lines and time.monotonic() >= due)):
                self._changed.wait(due - time.monotonic() if self._lines else None)
            self._fresh_urgent, lines = False, _take(self._urgent, LONGEST_MESSAGE)
            if self._dropped:
                lines, self._dropped = [*lines, f"({self._dropped} earlier lines are in the log)"], 0
            room = LONGEST_MESSAGE - sum(len(line) + 1 for line in lines)
            lines += _take(self._lines, room)
            return "\n".join(lines)


def _take(lines: deque[str], room: int) -> list[str]:
    """From the front, as many as fit. One that is too long by itself goes in parts."""
    if lines and len(lines[0]) > room == LONGEST_MESSAGE:
        part, lines[0] = lines[0][:room], lines[0][room:]
        return [part]
    taken = []
    while lines and len(lines[0]) <= room:
        room -= len(lines[0]) + 1
        taken.append(lines.popleft())
    return taken


class Notifier:
    def __init__(self, settings: Notify, dry_run: bool = False) -> None:
        """A dry run has no heartbeat, which would hide the death of the real bot."""
        self._settings = settings.model_copy(update={"heartbeat_url": None}) if dry_run else settings
        title = "MT5 learning bot" + " (dry run)" * dry_run
        self._channels = [
            Channel(_delivery(url.get_secret_value(), place, title), settings.gap_seconds)
            for place, url in enumerate(settings.urls, 1)
        ]
        self._beating: Thread | None = None
        self._next_beat, self._beat_failed = 0.0, False

    def tell(self, line: str, *, urgent: bool = False) -> None:
        for channel in self._channels:
            channel.tell(line, urgent)

    def beat(self) -> None:
        """After each poll that reached the broker and could protect the account."""
        url, now = self._settings.heartbeat_url, time.monotonic()
        if url and now >= self._next_beat and not (self._beating and self._beating.is_alive()):
            self._next_beat = now + self._settings.heartbeat_seconds
            self._beating = Thread(target=self._fetch, args=[url.get_secret_value()], daemon=True)
            self._beating.start()

    def close(self) -> None:
        """Gives the last messages a moment to leave."""
        for channel in self._channels:
            channel.close()
        deadline = time.monotonic() + PARTING_SECONDS
        for thread in filter(None, [*(channel.thread for channel in self._channels), self._beating]):
            thread.join(max(deadline - time.monotonic(), 0))

    def _fetch(self, url: str) -> None:
        try:
            urllib.request.urlopen(url, timeout=10).close()
            self._beat_failed = False
        except Exception as error:
            if not self._beat_failed:
                log(f"The heartbeat failed: {type(error).__name__}", "WARNING")  # its text can hold the address
            self._beat_failed = True


def _log_first_failure(call: RetryCallState) -> None:
    if call.attempt_number == 1:
        log("A notification could not be delivered", "WARNING")


def _delivery(url: str, place: int, title: str) -> Callable[[str], bool]:
    import apprise  # slow, and only those who use it should pay for that

    target = apprise.Apprise()
    if not target.add(url):
        raise UserError(f"Address {place} of notify.urls is not one that Apprise knows.")
    if "overflow=" not in url:
        target[0].overflow_mode = apprise.OverflowMode.SPLIT  # for services that take even less, such as SMS
    return lambda body: bool(target.notify(body, title, body_format=apprise.NotifyFormat.TEXT))
