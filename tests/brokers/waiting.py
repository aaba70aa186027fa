"""Takes the wall clock out of the link's waits, so that a busy machine changes no outcome."""

from queue import Empty, Queue

from bot.brokers.mt5 import bridge, history


class Stopwatch:
    """Stands in for the `time` module. Time passes only in sleep, and at once."""

    seconds = 1.0

    def monotonic(self):
        return self.seconds

    def sleep(self, seconds):
        self.seconds += seconds


def skip_waits_for_history(monkeypatch):
    monkeypatch.setattr(history, "time", Stopwatch())


def time_out_only_when_hung(monkeypatch, terminal):
    """A call's time is up as soon as the terminal has made it hang, and never before."""

    class Answers(Queue):
        def get(self, timeout):
            while True:
                try:
                    return super().get(timeout=0.01)
                except Empty:
                    if terminal.hung:
                        terminal.hung.clear()
                        raise

    monkeypatch.setattr(bridge, "SimpleQueue", Answers)
