"""What goes wrong between a call and its answer."""

from collections import Counter, defaultdict, deque
from typing import NamedTuple

from tests.fake_terminal.calls import CALL_FAILED, Calls
from tests.fake_terminal.codes import Action, Error, Retcode, result

PIPE_BROKE = -10002, "IPC recv failed"
NOT_STARTED = -10003, "IPC initialize failed, Process create failed"
ERRORS = {"none": CALL_FAILED, "pipe": PIPE_BROKE}


class Fault(NamedTuple):
    answer: str | int | dict
    """A dict replaces fields of the true answer; a function in it is given the true value."""
    action: int | None = None
    """Only a request with this action meets it."""
    filled: bool = False
    """The request is acted on all the same. The next four imply it."""
    share: float = 1.0
    """Only so much of its volume is."""
    drop_stop: bool = False
    """It is without its stop and target."""
    late: int = 0
    """It is only after this many calls of positions_get, or with the next bar at the latest."""
    seconds: float = 0.0
    """It is only after this long on the stopwatch, however many bars open meanwhile."""
    listed: bool = True
    """A late order is in orders_get until then."""
    numbered: bool = False
    """The answer gives a late order's ticket."""


class LateRequest(NamedTuple):
    request: dict
    due: float
    timed: bool
    """Whether it is due by the stopwatch, and not by the count of calls."""


class FaultyCalls(Calls):
    def __init__(self, markets, settings, start):
        super().__init__(markets, settings, start)
        self.calls = Counter()
        self._faults = defaultdict(deque)
        self._late = []

    def _answer(self, name, arguments, keywords):
        self._act_on_late(reading=name == "positions_get")
        try:
            if not self.running:
                raise Error(*(NOT_STARTED if name == "initialize" else PIPE_BROKE))
            action = arguments[0]["action"] if name == "order_send" else None
            fault = next((fault for fault in self._faults[name] if fault.action in (None, action)), None)
            if fault is None:
                return {"value": getattr(self, name)(*arguments, **keywords)}
            self._faults[name].remove(fault)
            if isinstance(fault.answer, dict):
                return {"value": _misstated(getattr(self, name)(*arguments, **keywords), fault.answer)}
            return self._spoilt(fault, arguments)
        except Error as error:
            return {"error": error.args}

    def _spoilt(self, fault, arguments):
        acts = fault.filled or fault.share < 1 or fault.drop_stop or fault.late or fault.seconds
        outcome = self._act_despite(fault, dict(arguments[0])) if acts else result(fault.answer)
        if fault.answer in ERRORS:
            raise Error(*ERRORS[fault.answer])
        if fault.answer in ("hang", "die", "raise"):
            return {"act": fault.answer}
        return {"value": [] if fault.answer == "empty" else outcome}

    def _act_despite(self, fault, request):
        if fault.share < 1 and request["volume"]:
            request["volume"] = max(round(request["volume"] * fault.share, 2), 0.01)
        if fault.drop_stop:
            request |= {"sl": 0.0, "tp": 0.0}
        claims_done = fault.answer in (Retcode.DONE, Retcode.PARTLY_DONE)
        if fault.late or fault.seconds:
            self._postpone(fault, request)
            return result(
                fault.answer, order=request["ticket"] * fault.numbered, volume=request["volume"] * claims_done
            )
        real = self.order_send(request)
        if real["retcode"] != Retcode.DONE:
            return real
        return real | {"retcode": fault.answer} if claims_done else result(fault.answer)

    def _postpone(self, fault, request):
        ledger = self.venue.ledger
        closes = next((held.identifier for held in ledger.holdings if held.ticket == request["position"]), 0)
        request |= {"ticket": next(ledger.order_tickets), "time": self.venue.time, "position_id": closes}
        due = self.stopwatch() + fault.seconds if fault.seconds else self.calls["positions_get"] + fault.late
        self._late.append(LateRequest(request, due, timed=fault.seconds > 0))
        if fault.listed and request["action"] in (Action.DEAL, Action.PLACE):
            self.working.append(request)

    def _act_on_late(self, reading=False, bar_ends=False):
        for late in list(self._late):
            counted_out = bar_ends or (reading and late.due <= self.calls["positions_get"])
            if late.due <= self.stopwatch() if late.timed else counted_out:
                self._late.remove(late)
                self.working = [request for request in self.working if request is not late.request]
                self.dealer.execute(late.request, ticket=late.request["ticket"])


def _misstated(truth, fields):
    return truth | {key: wrong(truth[key]) if callable(wrong) else wrong for key, wrong in fields.items()}
