"""Serves the fake terminal, and gives a test its hold on the market, the account and the faults."""

import json
import os
import socketserver
import threading
from contextlib import contextmanager, suppress
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import NamedTuple

from bot.brokers.port import Order
from bot.config.broker import Simulator
from tests.fake_terminal.codes import Action, DealType, Reason
from tests.fake_terminal.faults import Fault, FaultyCalls

PACKAGE = Path(__file__).with_name("package")


class Logged(NamedTuple):
    request: dict
    time: int
    """The market's."""
    seconds: float
    """The stopwatch's."""
    retcode: int | None
    """None if the call failed."""


class FakeTerminal(FaultyCalls):
    """Use it in a `with`. It starts at the open of the first bar from `start` on. See `Switches` too."""

    def __init__(self, markets, settings=None, start=None):
        super().__init__(markets, settings or Simulator(), start)
        self.lock = threading.Condition()
        """Held during each call. Hold it to change several things at once, or to use `broker` directly."""
        self.requests = []  # of every order_send that arrived
        self.log = []  # the same, with their times and answers
        self.initialized = []  # the stopwatch at each call of initialize
        self.hosts = set()  # process ids
        self.hung = set()  # those that were told to hang
        self.before = self.after = lambda name: None
        """Hooks around each call, before its answer is sent: the place to kill the bot."""
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.terminal = self
        self.venue.advance()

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

    def serve(self, name, arguments, keywords, host):
        with self.lock:
            self.hosts.add(host)
            self.before(name)
            answer = self._answer(name, arguments, keywords)
            if answer.get("act") == "hang":
                self.hung.add(host)
            if name == "initialize":
                self.initialized.append(self.stopwatch())
            if name == "order_send":
                retcode = (answer.get("value") or {}).get("retcode")
                self.requests.append(arguments[0])
                self.log.append(Logged(arguments[0], time=self.venue.time, seconds=self.stopwatch(), retcode=retcode))
            self.after(name)
            self.calls[name] += 1
            self.lock.notify_all()
            return answer

    def wait(self, call, times=1, timeout=120):
        """Until that call has been made so many more times."""
        with self.lock:
            wanted = self.calls[call] + times
            assert self.lock.wait_for(lambda: self.calls[call] >= wanted, timeout), f"{call} was not called"

    # The market

    def advance(self):
        """Plays the bar out and opens the next. False at the end of the history."""
        with self.lock:
            self._act_on_late(bar_ends=True)
            return self.venue.advance()

    def tick(self, until=inf):
        """Moves to the bar's next extreme, or its close. False if it is there already, or at that time.

        It stops short at the time `until`, and right after a pending order has filled.
        """
        with self.lock:
            self._act_on_late()
            return self.venue.tick(until)

    def set_spread(self, symbol, points):
        """From now on, until it is set to None. It can reach a stop or an order."""
        with self.lock:
            tape = self.venue.tapes[symbol]
            tape.fixed_spread = points
            tape.requote()
            self.venue.settle()

    def spoil_next_open(self, symbol, factor=0.1, *, traded=False):
        """The next bar's first tick is wrong, and stays in the history. If `traded`, the broker believes it too."""
        with self.lock:
            self.venue.tapes[symbol].spoil_next_open(factor, traded)

    def change_terms(self, symbol, **terms):
        with self.lock:
            self.change_contract(symbol, terms=replace(self.broker.terms(symbol), **terms))

    def change_contract(self, symbol, **fields):
        """Those of `Contract`: the calculation mode, the swap mode, the freeze level and so on."""
        with self.lock:
            tape = self.venue.tapes[symbol]
            tape.contract = replace(tape.contract, **fields)

    # The account

    def deposit(self, amount):
        self.book(DealType.BALANCE, amount)

    def grant_credit(self, amount):
        self.book(DealType.CREDIT, amount)

    def book(self, deal_type, amount):
        with self.lock:
            self.venue.ledger.book(deal_type, amount, self.venue.time)

    def trade_by_hand(self, symbol, lots, closes=0):
        with self.lock:
            return self.broker.send(Order(symbol, lots, 0, closes=closes))

    def close_by(self, position, opposite):
        """The owner closes two positions against each other. Both are identifiers."""
        with self.lock:
            tickets = {"position": self.broker.ticket(position), "position_by": self.broker.ticket(opposite)}
            return self.dealer.execute({"action": Action.CLOSE_BY} | tickets, Reason.HAND)

    def reopen_positions(self, reason=Reason.CLEARING):
        """Closes and reopens each at the present price, with a new ticket and the same identifier."""
        with self.lock:
            for held in self.venue.ledger.holdings:
                self.venue.ledger.reopen(held, reason, self.venue.time)

    def wipe_stops(self):
        """And targets, of every position."""
        with self.lock:
            for held in self.venue.ledger.holdings:
                held.stop = held.target = 0.0

    # Faults

    def inject(self, call, answer, *, times=1, **how):
        """Spoils the next calls of that name. `Fault` says how else.

        answer: "none" (None), "pipe" (None, and the link is lost), "empty", "hang", "die" (the host does),
            "raise", a dict of wrong fields, or for order_send a retcode.
        """
        with self.lock:
            self._faults[call].extend([Fault(answer, **how)] * times)

    @contextmanager
    def switched(self, **switches):
        """For the length of a `with`, such as one poll."""
        usual = {name: getattr(self, name) for name in switches}
        vars(self).update(switches)
        try:
            yield
        finally:
            vars(self).update(usual)

    def pending(self):
        """Whether a fault has yet to be met, or a late request to be acted on."""
        with self.lock:
            self._act_on_late()
            return bool(self._late or any(self._faults.values()))

    def clear_faults(self):
        with self.lock:
            self._faults.clear()


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True


class _Handler(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            for line in self.rfile:
                self.wfile.write(json.dumps(self.server.terminal.serve(*json.loads(line))).encode() + b"\n")
