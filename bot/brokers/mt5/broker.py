"""The Broker port on a MetaTrader 5 terminal. It speaks of symbols by their configured names, whatever their suffix."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Self

import numpy as np

from bot.brokers.mt5 import rows, symbols
from bot.brokers.mt5.commission import paid_per_lot
from bot.brokers.mt5.dealing import INVALID_STOPS, Dealing
from bot.brokers.mt5.history import DealHistory, TerminalChart
from bot.brokers.mt5.sanity import TickWatch, mended
from bot.brokers.mt5.terminal import Info, Mistake, Terminal, barred, is_real
from bot.brokers.port import Account, Deal, Position, Quote, Receipt, Request, RestingOrder, Unavailable
from bot.config import Config
from bot.config.broker import Costs
from bot.data.catalogue import with_costs
from bot.market.bars import DAY, HOUR
from bot.market.names import is_spelling
from bot.market.terms import Terms
from kernels.errors import UserError
from strategies.base import Bars

EXCHANGE_MODEL, HEDGING = 1, 2
"""An account's margin_mode."""
COMMISSION_DAYS = 90
WIDEST_ORDINARY_SPREAD = 3
"""Times what the bars record, which is each one's narrowest."""
TERMS_SECONDS = 300
"""Swaps, stops levels and conversion rates change, but slowly."""
_ASSUMED = {
    "commission",
    "slippage_points",
    "min_spread_points",
    "swap_long",
    "swap_short",
    "swap_unit",
    "triple_swap_day",
}
"""The costs that the config may state. On the contract itself, the broker has the last word."""


class Mt5Broker:
    def __init__(
        self, config: Config, *, reading: bool = False, stopwatch: Callable[[], float] = time.monotonic
    ) -> None:
        """Connects when first asked. With `reading`, a real-money account may be read, but still not traded."""
        self._config = config
        self.terminal = Terminal(config.terminal, reading=reading, stopwatch=stopwatch)
        self._deals = DealHistory(self.terminal)
        self._dealing = Dealing(self.terminal, self.chart, self._position_rows)
        self._names: dict[str, str] = {}
        """The broker's, by ours."""
        self._charts: dict[tuple[str, str], TerminalChart] = {}
        self._ticks: dict[str, TickWatch] = {}
        self._quoted: set[str] = set()
        """In this round. Its first quote checks the link, and so does the look at the account that follows its last."""
        self._now = 0
        self._terms: dict[str, tuple[float, Terms]] = {}
        self._round_trips: set[str] = set()
        self._reopened: dict[int, int] = {}
        """By ticket, the magic number that a position had before clearing took it away."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.terminal.close()

    def chart(self, symbol: str, timeframe: str | None = None) -> TerminalChart:
        """A symbol that the broker lacks, or has several of, is a UserError."""
        key = symbol, timeframe or self._config.market.timeframe
        if symbol not in self._names:
            self._names[symbol] = symbols.find(self.terminal, symbol)
        if key not in self._charts:
            self._charts[key] = TerminalChart(self.terminal, self._names[symbol], key[1])
        return self._charts[key]

    def account(self) -> Account:
        self._quoted.clear()
        terminal, info = self.terminal.check()
        return Account(
            login=info["login"],
            server=info["server"],
            currency=info["currency"],
            real=is_real(info),
            hedging=info["margin_mode"] == HEDGING,
            balance=info["balance"],
            equity=info["equity"],
            margin=info["margin"],
            credit=info["credit"],
            barred=barred(terminal, info),
        )

    def refuse_exchange_model(self) -> None:
        if self.terminal.check()[1]["margin_mode"] == EXCHANGE_MODEL:
            raise Mistake(
                "The account is on the exchange model, where a trade's whole value leaves the balance, "
                "so the loss limits cannot be counted",
                "use a netting or a hedging account",
            )

    def stated_terms(self, symbol: str) -> Terms:
        """Fresh from the terminal, without the configured costs."""
        chart = self.chart(symbol)
        return symbols.read_terms(self.terminal, symbol, chart.name, *chart.rough_prices())

    def terms(self, symbol: str) -> Terms:
        if symbol not in self._terms or time.monotonic() > self._terms[symbol][0]:
            costs = Costs(**self._config.for_symbol(symbol).costs.model_dump(include=_ASSUMED, exclude_none=True))
            self._terms[symbol] = time.monotonic() + TERMS_SECONDS, with_costs(self._observed_terms(symbol), costs)
        return self._terms[symbol][1]

    def quote(self, symbol: str) -> Quote:
        chart, watch = self.chart(symbol), self._ticks.setdefault(symbol, TickWatch())
        quote = chart.quote()
        if chart.seconds > HOUR and (watch.believed is None or quote.time > watch.believed.time + HOUR):
            self.chart(symbol, "H1").quote()  # a long bar has room for a tick that is stamped hours ahead
        if not self._quoted or symbol in self._quoted:
            self._quoted.clear()
            self.terminal.check()
        self._quoted.add(symbol)
        quote = watch.checked(symbol, quote)
        self._now = max(each.believed.time for each in self._ticks.values() if each.believed)
        return quote

    def bars(self, symbol: str, count: int, timeframe: str | None = None) -> Bars:
        chart = self.chart(symbol, timeframe)
        bars = mended(chart.bars(int(count) + 1))
        last_is_over = timeframe is not None and bars["time"][-1] + chart.seconds <= self._now
        return bars[max(len(bars) - count, 0) :] if last_is_over else bars[:-1]

    def positions(self) -> list[Position]:
        held = sorted(self._position_rows(), key=lambda row: (row["time"], row["identifier"]))
        return [rows.position(row | {"magic": self._first_magic(row)}) for row in self._renamed(held)]

    def resting(self) -> list[RestingOrder]:
        return [rows.resting_order(row) for row in self._renamed(self._order_rows()) if rows.rests(row)]

    def deals(self, since: int) -> list[Deal]:
        deals = [rows.deal(row) for row in self._renamed(self._deals.deals(since))]
        for deal in deals:
            if deal.kind == "out" and deal.symbol not in self._round_trips:
                self._round_trips.add(deal.symbol)
                self._terms.pop(deal.symbol, None)  # the first round trip shows the commission
        return deals

    def in_flight(self, symbol: str, magic: int) -> bool:
        orders = self._order_rows(symbol=self.chart(symbol).name)
        return any(row["magic"] == magic and not rows.rests(row) for row in orders)

    def send(self, request: Request) -> Receipt:
        receipt = self._dealing.send(request)
        if receipt == INVALID_STOPS:
            self._terms.pop(request.symbol, None)  # the stops level may have grown
        return receipt

    def _observed_terms(self, symbol: str) -> Terms:
        """With the commission that the deals show, and not with a spread that is blown out just now."""
        terms, chart = self.stated_terms(symbol), self.chart(symbol)
        with suppress(Unavailable):
            spreads = chart.latest(100)["spread"]
            if len(spreads) and (usual := float(np.median(spreads))):
                terms = replace(terms, min_spread_points=min(terms.min_spread_points, WIDEST_ORDINARY_SPREAD * usual))
        with suppress(Unavailable):
            deals = self._deals.deals(chart.tick()["time"] - COMMISSION_DAYS * DAY)
            paid = paid_per_lot(deals, chart.name)
            if paid is None:
                paid = terms.commission or paid_per_lot(deals) or 0.0
            elif not any(row["symbol"] == chart.name and row["entry"] for row in deals):
                paid = max(paid, terms.commission)
            terms = replace(terms, commission=paid)
        return terms

    def _first_magic(self, position: Info) -> int:
        """Clearing reopens a position under a new ticket, perhaps without its magic number."""
        ticket = position["ticket"]
        if position["magic"] or ticket == position["identifier"]:
            return position["magic"]
        if ticket not in self._reopened:
            deals = map(rows.deal, self.terminal.call("history_deals_get", position=position["identifier"]))
            magics = {deal.magic for deal in deals if deal.kind != "out" and deal.cause != "reopening"}
            if not magics:
                return 0  # the history is still loading
            self._reopened[ticket] = magics.pop() if len(magics) == 1 else 0
        return self._reopened[ticket]

    def _order_rows(self, **only: str) -> list[Info]:
        orders = self.terminal.call("orders_get", **only)
        self.terminal.check()
        return orders

    def _position_rows(self) -> list[Info]:
        held, account = self.terminal.call("positions_get"), self.terminal.check()[1]
        floating = account["equity"] - account["balance"] - account["credit"]
        if not held and account["margin"] > 0 and abs(floating) > 0.005:
            raise Unavailable("the account has open positions that the terminal does not list yet")
        return held

    def _renamed(self, found: list[Info]) -> list[Info]:
        """With our name for each symbol in place of the broker's."""
        names = {row["symbol"] for row in found}
        for symbol in self._config.market.symbols:
            # Only where it matters, so that one symbol's trouble hides no other's positions.
            if any(name != symbol and is_spelling(name, symbol) for name in names):
                with suppress(UserError):
                    self.chart(symbol)
        ours = {name: symbol for symbol, name in reversed(self._names.items())}
        return [row | {"symbol": ours.get(row["symbol"], row["symbol"])} for row in found]
