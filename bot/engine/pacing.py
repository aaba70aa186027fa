"""Leaves the broker in peace after it has refused an order."""

from bot.engine.reasons import CloseOut

LONGEST_REST = 10
"""Polls between tries of an order that keeps being refused."""


class Backoff:
    def __init__(self) -> None:
        self._refusals = self._polls_to_rest = 0
        self._refused_close_out: CloseOut | None = None
        self._refused_at = 0

    def reset(self) -> None:
        self._refusals = self._polls_to_rest = 0

    def refused(self, close_out: CloseOut | None, tick_time: int) -> None:
        self._polls_to_rest = min(self._refusals, LONGEST_REST)
        self._refusals += 1
        self._refused_close_out, self._refused_at = close_out, tick_time

    def rests(self, close_out: CloseOut | None, tick_time: int) -> bool:
        """Counts one poll. A close-out tries each new price."""
        new_price = tick_time != self._refused_at or close_out != self._refused_close_out
        if not self._polls_to_rest or (close_out and new_price):
            return False
        self._polls_to_rest -= 1
        return True
