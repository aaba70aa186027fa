"""The Broker port on a MetaTrader 5 terminal. It speaks of symbols by their configured names, whatever their suffix."""

import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from math import copysign
from typing import Any, Self

from bot.brokers.mt5 import orders, symbols
from bot.brokers.mt5.bridge import Failed
from bot.brokers.mt5.history import Chart, DealHistory
from bot.brokers.mt5.terminal import REAL_FIX, Info, Terminal, is_real, permissions
from bot.brokers.port import Account, Deal, Order, Position, Quote, Receipt, Unavailable
from bot.config import Config
from bot.market.terms import Terms
from kernels.errors import UserError
from strategies.base import Bars

TERMS_SECONDS = 300
"""Swaps, stops levels and conversion rates change, but slowly."""
_ASSUMED = {"commission", "slippage_points", "min_spread_points", "swap_long", "swap_short"}
"""The costs that the config may state. On the contract itself, the broker has the last word."""
_CAUSES: dict[int, Any] = {0: "manual", 1: "manual", 2: "manual", 3: "program", 4: "stop", 5: "target", 6: "stop-out"}
_ENTRIES: dict[int, Any] = {0: "in", 1: "out", 2: "reverse", 3: "out"}
_BOOKINGS: dict[int, Any] = {2: "funds", 3: "funds", 6: "funds"}
"""Balance, credit and bonus."""


class Mt5Broker:
    def __init__(self, config: Config, *, reading: bool = False) -> None:
        """Connects when first asked. With `reading`, a real-money account may be read, but still not traded."""
        self._config = config
        self.terminal = Terminal(config.terminal, reading=reading)
        self._deals = DealHistory(self.terminal)
        self._charts: dict[str, Chart] = {}
        self._terms: dict[str, tuple[float, Terms]] = {}
        self._bad_fillings: dict[str, set[int]] = defaultdict(set)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.terminal.close()

    def chart(self, symbol: str) -> Chart:
        """A symbol that the broker lacks, or has several of, is a UserError."""
        if symbol not in self._charts:
            name = symbols.find(self.terminal, symbol)
            self._charts[symbol] = Chart(self.terminal, name, self._config.market.timeframe)
        return self._charts[symbol]

    def account(self) -> Account:
        info = self.terminal.check()[1]
        who = info["login"], info["server"], info["currency"], is_real(info), info["margin_mode"] == 2
        return Account(*who, info["balance"], info["equity"], info["margin"], info["credit"])

    def stated_terms(self, symbol: str) -> Terms:
        """Fresh from the terminal, without the configured costs."""
        chart = self.chart(symbol)
        tick = chart.tick()
        return symbols.read_terms(self.terminal, symbol, chart.name, tick["bid"], tick["ask"])

    def terms(self, symbol: str) -> Terms:
        if symbol not in self._terms or time.monotonic() > self._terms[symbol][0]:
            costs = self._config.for_symbol(symbol).costs.model_dump(include=_ASSUMED, exclude_none=True)
            self._terms[symbol] = time.monotonic() + TERMS_SECONDS, replace(self.stated_terms(symbol), **costs)
        return self._terms[symbol][1]

    def quote(self, symbol: str) -> Quote:
        return self.chart(symbol).quote()

    def bars(self, symbol: str, count: int) -> Bars:
        return self.chart(symbol).bars(int(count) + 1)[:-1]

    def positions(self) -> list[Position]:
        rows = sorted(self._position_rows(), key=lambda row: (row["time"], row["identifier"]))
        return [_position(row) for row in self._renamed(rows)]

    def deals(self, since: int) -> list[Deal]:
        return [_deal(row) for row in self._renamed(self._deals.deals(since))]

    def in_flight(self, symbol: str, magic: int) -> bool:
        rows = self.terminal.call("orders_get", symbol=self.chart(symbol).name)
        self.terminal.check()
        return any(row["magic"] == magic for row in rows)

    def send(self, order: Order) -> Receipt:
        with self.terminal.lock:
            try:
                request, spare_fillings = self._request(order)
                self._clear_to_trade()
            except _Refused as refusal:
                return Receipt("refused", *refusal.args)
            except (Unavailable, UserError) as error:
                return Receipt("refused", str(error), "later")
            try:
                answer = self.terminal.call_linked("order_send", request)
            except Failed as failure:
                return orders.receipt(order, failure)
        receipt = orders.receipt(order, answer)
        if answer["retcode"] == orders.BAD_FILLING:
            self._bad_fillings[request["symbol"]].add(request["type_filling"])
            return receipt._replace(retry="now" if spare_fillings else "never")
        return receipt

    def _request(self, order: Order) -> tuple[Info, list[int]]:
        chart, ticket = self.chart(order.symbol), 0
        name = chart.name
        if order.closes:
            # Sent unchecked, a close of what is no longer held would open the other side on a netting account.
            row = next((row for row in self._position_rows() if row["identifier"] == order.closes), None)
            if row is None:
                raise _Refused("position already closed", "now")
            if _signed(row) * order.lots > 0 or abs(order.lots) > row["volume"] + 1e-9:
                raise _Refused("close volume too large", "now")
            name, ticket = row["symbol"], row["ticket"]
        info, tick = self.terminal.call("symbol_info", name), chart.tick()
        if order.closes and abs(order.lots) > info["volume_max"]:  # stacked entries can outgrow the largest order
            order = order._replace(lots=copysign(info["volume_max"], order.lots))
        room = (tick["bid"] - order.stop if order.lots > 0 else order.stop - tick["ask"]) / info["point"]
        if order.stop and room < max(info["trade_stops_level"], 1) - 1e-6:
            self._terms.pop(order.symbol, None)
            raise _Refused("invalid stops", "now")
        # What the symbol states comes first; brokers have been known to state it wrongly.
        policies = list(dict.fromkeys([*orders.fillings(info), 0, 1, 2]))
        refused = self._bad_fillings[name]
        if len(refused) == len(policies):
            refused.clear()
        filling, *spare = [policy for policy in policies if policy not in refused]
        return orders.request(order, name, tick, filling, ticket, self._config.terminal.deviation_points), spare

    def _clear_to_trade(self) -> None:
        """The last thing before each order, since the user can switch accounts at any moment."""
        terminal, account = self.terminal.check()
        if is_real(account) and not self._config.terminal.allow_real:
            raise _Refused(f"the account trades real money: {REAL_FIX}", "never")
        for switch, (on, fix) in permissions(terminal, account).items():
            if not on:
                raise _Refused(f"{switch} is off: {fix}", "later")

    def _position_rows(self) -> list[Info]:
        rows, account = self.terminal.call("positions_get"), self.terminal.check()[1]
        floating = account["equity"] - account["balance"] - account["credit"]
        if not rows and account["margin"] > 0 and abs(floating) > 0.005:
            raise Unavailable("the account has open positions that the terminal does not list yet")
        return rows

    def _renamed(self, rows: list[Info]) -> list[Info]:
        """With our name for each symbol in place of the broker's."""
        names = {row["symbol"] for row in rows}
        for symbol in self._config.market.symbols:
            # Only where it matters, so that one symbol's trouble hides no other's positions.
            if any(name != symbol and symbol.upper() in name.upper() for name in names):
                with suppress(UserError):
                    self.chart(symbol)
        ours = {chart.name: symbol for symbol, chart in self._charts.items()}
        return [row | {"symbol": ours.get(row["symbol"], row["symbol"])} for row in rows]


class _Refused(Exception):
    """An order that is not sent: why, and when to try again."""


def _signed(row: Info) -> float:
    return row["volume"] if row["type"] == 0 else -row["volume"]


def _position(row: Info) -> Position:
    who = row["identifier"], row["symbol"], row["magic"]
    return Position(*who, _signed(row), row["price_open"], row["time"], row["sl"], row["profit"], row["swap"])


def _deal(row: Info) -> Deal:
    trade = row["type"] in (0, 1)
    kind = _ENTRIES[row["entry"]] if trade else _BOOKINGS.get(row["type"], "charge")
    return Deal(
        *(row["ticket"], row["order"], row["position_id"], row["symbol"], row["magic"], row["time"], kind),
        cause=_CAUSES.get(row["reason"], "other") if trade else "other",
        lots=_signed(row) if trade else 0.0,
        price=row["price"],
        profit=row["profit"],
        commission=row["commission"] + row["fee"],
        swap=row["swap"],
    )
