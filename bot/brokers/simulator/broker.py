"""A broker that plays history back: several symbols on one account.

while symbols := broker.advance():              # new bars open; swap is charged and gaps are settled
    ...                                         # the cycle acts
    while broker.play(floor, ceiling, until):   # the bars play out, with pauses
        ...                                     # the cycle acts again
"""

from collections.abc import Sequence
from math import inf

from bot.brokers.port import Account, Deal, Position, Quote, Receipt, Request, RestingOrder, Unavailable
from bot.brokers.simulator.charts import ClosedBars
from bot.brokers.simulator.dealer import Dealer
from bot.brokers.simulator.ledger import Ledger
from bot.brokers.simulator.matching import Matching
from bot.brokers.simulator.tape import Tape
from bot.config.broker import Simulator
from bot.market.bars import DAY, length_name
from bot.market.market import Market
from bot.market.terms import Terms
from kernels.errors import UserError
from strategies.base import Bars

_new = tuple.__new__  # a third of the cost of calling a NamedTuple, for what is asked on every bar


class SimulatedBroker:
    def __init__(
        self, markets: Sequence[Market], settings: Simulator, start: int | None = None, end: int | None = None
    ) -> None:
        """Plays the bars from `start` up to but without `end`; earlier ones are there to be read."""
        currencies = {market.terms.currency for market in markets}
        if len(currencies) > 1:
            raise UserError(f"The symbols' terms are in {' and '.join(sorted(currencies))}: set simulator.currency")
        self._currency = currencies.pop()
        self._tape = tape = Tape(markets, start, end)
        self.feeds = tape.feeds
        self.times = tape.times
        """Every time at which a bar will open."""
        self.ledger = Ledger(float(settings.balance), settings.hedging)
        self._dealer, self._charts = Dealer(self.ledger), ClosedBars(markets)
        self._matching = Matching(tape, self.ledger, settings.stop_out_percent)
        self._timeframe = length_name(tape.seconds)
        self._endings: dict[int, list[str]] = {}
        for symbol, feed in self.feeds.items():
            if feed.times and feed.times[-1] < self.times[-1]:
                self._endings.setdefault(feed.times[-1], []).append(symbol)

    @property
    def time(self) -> int:
        return self._tape.time

    @property
    def doubtful(self) -> int:
        """How many trades a bar was counted against that could have gone either way."""
        return len(self._matching.doubtful)

    def advance(self) -> list[str]:
        """Opens the next bars and names their symbols. At the end it names none, and the last close can be traded."""
        tape, ledger = self._tape, self.ledger
        while tape.edge < tape.closes:
            self.play()
        before = tape.time
        symbols = tape.open()
        if symbols and (ledger.holdings or ledger.orders):
            if before // DAY != tape.time // DAY:
                ledger.charge_swap(before, tape.time)
            self._matching.at_a_gap()
        return symbols

    def play(self, floor: float = -inf, ceiling: float = inf, until: float = inf, goal: float = inf) -> bool:
        """Plays on to the close, or pauses and returns True, where a trader who watched every tick would act.

        That is at the first price that takes equity down to the floor or up to the goal, at each extreme and close
        where it is above the ceiling, after a resting order has been reached, and once it is `until`.

        Inside a bar with no finer ones behind it, the price at `until` is unknown. Up to the bar's middle, the pause
        is at its open, with all the rest still to come. After the middle, the pause is put off until the close.
        """
        return self._matching.play(floor, ceiling, until, goal)

    def ending(self) -> Sequence[str]:
        """The symbols for which this bar is the last, while others go on. They can be traded until `advance`."""
        return self._endings.get(self._tape.opened, ())

    def account(self) -> Account:
        books = self.ledger
        who = 0, "simulator", self._currency, False, books.hedging
        return _new(Account, (*who, books.balance, books.equity(), books.margin, 0.0, ""))

    def terms(self, symbol: str) -> Terms:
        """With this moment's conversion rate."""
        return self.feeds[symbol].terms

    def quote(self, symbol: str) -> Quote:
        feed = self.feeds[symbol]
        if feed.place < 0:
            raise Unavailable(f"{symbol} has no price yet")
        return _new(Quote, (feed.time, feed.bid, feed.bid + feed.spread, feed.times[feed.place], feed.opening))

    def bars(self, symbol: str, count: int, timeframe: str | None = None) -> Bars:
        feed = self.feeds.get(symbol)
        if timeframe is None and feed and feed.trading:
            end = feed.first + feed.place
            return feed.bars[end - count if end > count else 0 : end]
        return self._charts.closed(symbol, timeframe or self._timeframe, count, self._tape.known_until())

    def positions(self) -> list[Position]:
        positions = []
        for held in self.ledger.holdings:
            symbol, profit = held.feed.terms.symbol, held.profit()
            entry = held.id, symbol, held.magic, held.lots, held.price, held.time
            positions.append(_new(Position, (*entry, held.stop, profit, held.swap, held.target)))
        return positions

    def resting(self) -> list[RestingOrder]:
        return [
            RestingOrder(
                id=order.id,
                symbol=order.feed.terms.symbol,
                magic=order.magic,
                lots=order.lots,
                price=order.price,
                stop=order.stop,
                target=order.target,
                expires=order.expires,
            )
            for order in self.ledger.orders
        ]

    def deals(self, since: int) -> list[Deal]:
        deals = self.ledger.deals
        first = len(deals)
        while first and deals[first - 1].time >= since:
            first -= 1
        return deals[first:]

    def in_flight(self, symbol: str, magic: int) -> bool:
        return False

    def send(self, request: Request) -> Receipt:
        tape, feed = self._tape, self.feeds[request.symbol]
        last_call = tape.edge >= tape.closes and feed.place == len(feed.times) - 1
        return self._dealer.take(request, feed, tape.time, last_call=last_call)
