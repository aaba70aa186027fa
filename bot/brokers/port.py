"""What the cycle may ask of a broker. Times are seconds on the server's clock; lots are signed, positive for a buy."""

from collections.abc import Callable
from typing import Literal, NamedTuple, Protocol

from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from bot.market.terms import Terms
from strategies.base import Bars, Late


class Unavailable(Late):
    """The broker gave no usable answer. Wait and ask again: this never means "nothing there"."""


class Unconfirmed(Unavailable):
    """A tick is too far from the last one, in price or in time, to be believed before something bears it out."""

    def __init__(self, text: str, time: int) -> None:
        super().__init__(text)
        self.time = time
        """The latest that is known to have come."""


class Account(NamedTuple):
    login: int
    server: str
    currency: str
    real: bool
    hedging: bool
    balance: float
    equity: float
    margin: float
    credit: float = 0.0
    barred: str = ""
    """Why no request would go through."""


class Quote(NamedTuple):
    time: int
    bid: float
    ask: float
    bar: int
    """Opening time of the unfinished bar."""
    open: float
    """Its first bid."""


class Position(NamedTuple):
    id: int
    """Never changes, and equals its deals' `position`."""
    symbol: str
    magic: int
    lots: float
    price: float
    time: int
    stop: float
    """0 is none."""
    profit: float
    swap: float
    target: float = 0.0


class RestingOrder(NamedTuple):
    """A stop or limit entry that waits at the broker."""

    id: int
    symbol: str
    magic: int
    lots: float
    price: float
    stop: float
    target: float
    expires: int
    """0 is never."""


class Deal(NamedTuple):
    id: int
    order: int
    position: int
    symbol: str
    magic: int
    time: int
    kind: Literal["in", "out", "reverse", "funds", "credit", "charge"]
    """`funds` are deposits and withdrawals; `credit` is the broker's money; `charge` is any other booking."""
    cause: Literal["program", "manual", "stop", "target", "stop-out", "reopening", "other"]
    """By `reopening`, clearing or a swap closes a position and opens it again under the same id."""
    lots: float
    price: float
    profit: float
    commission: float
    """With fees; a cost is negative."""
    swap: float
    spread: float = 0.0
    """What the price cost in spread, which the profit already includes. Only the simulator knows it."""
    slippage: float = 0.0


class Order(NamedTuple):
    """A market order. It opens or adds to a position, or closes all or part of the one it names; it never reverses."""

    symbol: str
    lots: float
    magic: int
    stop: float = 0.0
    closes: int = 0
    target: float = 0.0


class Protect(NamedTuple):
    """Sets both levels of a position. 0 is none."""

    symbol: str
    position: int
    stop: float
    target: float


class Place(NamedTuple):
    """An entry that rests. A buy above the ask or a sell below the bid is a stop order, and any other a limit order."""

    symbol: str
    lots: float
    magic: int
    price: float
    stop: float = 0.0
    target: float = 0.0
    expires: int = 0


class Cancel(NamedTuple):
    symbol: str
    order: int


Request = Order | Protect | Place | Cancel


class Receipt(NamedTuple):
    outcome: Literal["done", "refused", "unknown"]
    reason: str = ""
    retry: Literal["now", "soon", "later", "never"] = "never"
    """After a refusal: at once with a fresh price, on the next poll since it never left, after a rest, or not so."""
    lots: float = 0.0
    """Filled, which can be less than was asked for. The position may show up later than the receipt."""
    order: int = 0


class Broker(Protocol):
    """Every query raises `Unavailable` rather than give a stale, short or empty answer for a failed one."""

    def account(self) -> Account: ...

    def terms(self, symbol: str) -> Terms: ...

    def quote(self, symbol: str) -> Quote: ...

    def bars(self, symbol: str, count: int, timeframe: str | None = None) -> Bars:
        """The latest closed bars: `count` of them, or all that exist.

        With a timeframe, the symbol need not be traded, and a bar is closed once its time is over.
        """

    def positions(self) -> list[Position]:
        """Everyone's, in every symbol, oldest first."""

    def resting(self) -> list[RestingOrder]:
        """Everyone's, in every symbol."""

    def deals(self, since: int) -> list[Deal]:
        """Everyone's from that time on, oldest first."""

    def in_flight(self, symbol: str, magic: int) -> bool:
        """Whether the broker is still working on such an order."""

    def send(self, request: Request) -> Receipt:
        """Sends once and never repeats. Trouble on the way is an outcome, not an exception."""


def patiently[Answer](ask: Callable[[], Answer], seconds: float) -> Answer:
    """Asks again while the broker is unavailable, as a terminal is for a moment after connecting."""
    retrying = Retrying(
        retry=retry_if_exception_type(Unavailable), stop=stop_after_delay(seconds), wait=wait_fixed(0.1), reraise=True
    )
    return retrying(ask)
