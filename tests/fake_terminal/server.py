"""Serves the fake terminal, moves its market and injects its faults."""

import json
import os
import socketserver
import threading
from collections import Counter, defaultdict, deque
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from bot.brokers.port import Order
from bot.config.broker import Simulator
from tests.fake_terminal.calls import Calls, Error, result

PACKAGE = Path(__file__).with_name("package")
ERRORS = {"none": (-1, "Terminal: Call failed"), "pipe": (-10002, "IPC recv failed")}


class Fault(NamedTuple):
    answer: str | int
    filled: bool
    share: float
    late: int
    listed: bool


class FakeTerminal(Calls):
    """Use it in a `with`. It starts at the open of the first bar from `start` on. Its switches are in `Calls`."""

    def __init__(self, markets, settings=None, start=None):
        super().__init__(markets, settings or Simulator(), start)
        self.lock = threading.Condition()
        """Held during each call. Hold it to change several things at once, or to use `broker` directly."""
        self.calls = Counter()
        self.requests = []  # of every order_send that arrived
        self.hosts = set()  # process ids
        self.before = self.after = lambda name: None
        """Hooks around each call, before its answer is sent: the place to kill the bot."""
        self._faults = defaultdict(deque)
        self._late = []
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.terminal = self
        self.broker.advance()

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def environment(self):
        """What a process needs in its environment for its host to find this terminal."""
        path = os.pathsep.join(filter(None, [str(PACKAGE), os.environ.get("PYTHONPATH")]))
        return {"PYTHONPATH": path, "FAKE_TERMINAL_PORT": str(self._server.server_address[1])}

    def advance(self):
        """Plays the bar out and opens the next. False at the end of the history."""
        with self.lock:
            self._fill_late(everything=True)
            return bool(self.broker.advance())

    def tick(self):
        """Moves to the bar's next extreme, or its close. False if it is there already."""
        with self.lock:
            return self.broker.play(ceiling=float("-inf"))

    def deposit(self, amount):
        with self.lock:
            self.broker.ledger.fund(amount, self.broker.time)

    def trade_by_hand(self, symbol, lots, closes=0):
        with self.lock:
            return self.broker.send(Order(symbol, lots, 0, closes=closes))

    def inject(self, call, answer, *, times=1, filled=False, share=1.0, late=0, listed=True):
        """Spoils the next calls of that name.

        answer: "none" (None), "pipe" (None, and the link is lost), "empty", "hang", "die" (the host does),
            "raise", or for order_send a retcode.
        filled: the order is executed all the same, or a `share` of it is.
        late: it is filled only after this many calls of positions_get, or with the next bar at the latest.
            Until then it is in orders_get, if `listed`.
        """
        with self.lock:
            self._faults[call].extend([Fault(answer, filled or late > 0 or share < 1, share, late, listed)] * times)

    def change_terms(self, symbol, **terms):
        with self.lock:
            feed = self.broker.feeds[symbol]
            feed.terms = replace(feed.terms, **terms)

    def pending(self):
        """Whether a fault has yet to be met, or a late order to be filled."""
        with self.lock:
            return bool(self._late or any(self._faults.values()))

    def clear_faults(self):
        with self.lock:
            self._faults.clear()

    def wait(self, call, times=1, timeout=30):
        """Until that call has been made so many more times."""
        with self.lock:
            wanted = self.calls[call] + times
            assert self.lock.wait_for(lambda: self.calls[call] >= wanted, timeout), f"{call} was not called"

    def serve(self, name, arguments, keywords, host):
        with self.lock:
            self.hosts.add(host)
            self.before(name)
            if name == "order_send":
                self.requests.append(arguments[0])
            if name == "positions_get":
                self._fill_late()
            try:
                if self._faults[name]:
                    answer = self._spoil(self._faults[name].popleft(), arguments)
                else:
                    answer = {"value": getattr(self, name)(*arguments, **keywords)}
            except Error as error:
                answer = {"error": error.args}
            self.after(name)
            self.calls[name] += 1
            self.lock.notify_all()
            return answer

    def _spoil(self, fault, arguments):
        outcome = result(fault.answer)
        if fault.filled:
            request = arguments[0] | {"volume": max(round(arguments[0]["volume"] * fault.share, 2), 0.01)}
            if fault.late:
                self._late.append((self.calls["positions_get"] + fault.late, request))
                self.working += [request] * fault.listed
                outcome["volume"] = request["volume"] * (fault.answer in (10009, 10010))
            elif (real := self.order_send(request))["retcode"] != 10009:
                outcome = real
            elif fault.answer in (10009, 10010):
                outcome = real | {"retcode": fault.answer}
        if fault.answer in ERRORS:
            raise Error(*ERRORS[fault.answer])
        if fault.answer in ("hang", "die", "raise"):
            return {"act": fault.answer}
        return {"value": [] if fault.answer == "empty" else outcome}

    def _fill_late(self, everything=False):
        for due, request in list(self._late):
            if everything or due <= self.calls["positions_get"]:
                self._late.remove((due, request))
                self.working = [order for order in self.working if order is not request]
                self.execute(request)


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True


class _Handler(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            for line in self.rfile:
                self.wfile.write(json.dumps(self.server.terminal.serve(*json.loads(line))).encode() + b"\n")
