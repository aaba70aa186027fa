"""Answers go out in order from a task of their own, so that one which is held up delays no command."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta

from telegram.error import BadRequest, NetworkError, RetryAfter, TelegramError
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, stop_after_attempt

from bot.live.logs import log

Sleep = Callable[[float], Awaitable[None]]
Call = Callable[[], Awaitable[object]]

TRIES = 5
MOST_WAITING = 100
LONGEST_PAUSE = 15


class Outbox:
    def __init__(self, sleep: Sleep, describe: Callable[[Exception], str]) -> None:
        self._sleep, self._describe = sleep, describe
        self.waiting: asyncio.Queue[Call] = asyncio.Queue(MOST_WAITING)

    def add(self, call: Call) -> None:
        with suppress(asyncio.QueueFull):
            self.waiting.put_nowait(call)

    async def run(self) -> None:
        while True:
            call = await self.waiting.get()
            attempts = AsyncRetrying(
                self._sleep, stop_after_attempt(TRIES), _wait, retry_if_exception(_may_pass), reraise=True
            )
            try:
                async for attempt in attempts:
                    with attempt:
                        await call()
            except TelegramError as error:
                log(f"Telegram: an answer could not be sent: {self._describe(error)}", "WARNING")
            self.waiting.task_done()


def patience(error: BaseException | None, failures: int) -> float:
    """Seconds before the next try: what Telegram asks for, or more after each failure."""
    if isinstance(error, RetryAfter):
        return wait.total_seconds() if isinstance(wait := error.retry_after, timedelta) else wait
    return min(failures**2, LONGEST_PAUSE)


def _wait(state: RetryCallState) -> float:
    return patience(state.outcome.exception() if state.outcome else None, state.attempt_number)


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, RetryAfter | NetworkError) and not isinstance(error, BadRequest)
