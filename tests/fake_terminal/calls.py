"""The terminal's answers to the package's calls, when nothing goes wrong on the way."""

from fnmatch import fnmatch

import numpy as np

from bot.brokers.port import Order, Unavailable
from bot.brokers.simulator.broker import SimulatedBroker
from bot.data.catalogue import known_symbol
from bot.market import money

PRICES = [(name, "<f8") for name in ("open", "high", "low", "close")]
RATES = np.dtype([("time", "<i8"), *PRICES, ("tick_volume", "<u8"), ("spread", "<i4"), ("real_volume", "<u8")])
RETCODES = {
    "market closed": 10018,
    "position already closed": 10036,
    "close volume too large": 10038,
    "invalid volume": 10014,
    "invalid stops": 10016,
    "not enough money": 10019,
}
REASONS = {"manual": 0, "program": 3, "stop": 4, "target": 5, "stop-out": 6, "other": 0}
TICKETS = 5_000_000_000
"""A position's ticket is this far from its identifier, so that mixing the two up shows."""


class Error(Exception):
    """The package's error code and text."""


class Calls:
    # Switches: set them on an instance at any time.
    login, server, password = 7_000_000_001, "Fake-Demo", None
    trade_mode = 0  # 2 is real money
    connected = algo_trading = trade_allowed = trade_expert = market_open = True
    api_disabled = False
    maxbars = 100_000
    timeframe = 16385
    suffix = ""
    filling_mode, execution = 1, 2  # fill or kill only; market execution
    history_ready = None  # only this many of the latest bars are loaded
    history_lag = 0  # the latest bars that are not loaded
    tick_delay = 0  # seconds by which ticks are later than the simulator's prices

    def __init__(self, markets, settings, start):
        self.broker = SimulatedBroker(markets, settings, start)
        self.hidden = set()  # symbols that are not in Market Watch
        self.symbol_fields = {}  # replace those of every symbol_info
        self.other_symbols = []  # names that the broker lists besides
        self.working = []  # requests that are accepted and listed, but not filled yet
        self._rates = {market.symbol: _rates(market.bars) for market in markets}
        # Like every real account, it starts with a deposit.
        self.broker.ledger.balance = 0.0
        self.broker.ledger.fund(settings.balance, min(int(market.bars["time"][0]) for market in markets))

    def _symbol(self, name, watched=False):
        symbol = name.removesuffix(self.suffix)
        if symbol + self.suffix != name or symbol not in self._rates or (watched and symbol in self.hidden):
            raise Error(-1, "Terminal: Call failed")
        return symbol

    def _quote(self, name):
        try:
            return self.broker.quote(self._symbol(name, watched=True))
        except Unavailable:
            raise Error(-1, "Terminal: Call failed") from None

    def initialize(self, login=None, password=None, **_):
        if login not in (None, self.login) or (login and self.password not in (None, password)):
            raise Error(-6, "Terminal: Authorization failed")
        return True

    def terminal_info(self):
        return {
            "connected": self.connected,
            "trade_allowed": self.algo_trading,
            "tradeapi_disabled": self.api_disabled,
            "maxbars": self.maxbars,
            "build": 5000,
            "name": "Fake MetaTrader 5",
        }

    def account_info(self):
        account = self.broker.account()
        return {
            "login": self.login,
            "server": self.server,
            "trade_mode": self.trade_mode,
            "trade_allowed": self.trade_allowed and self.connected,
            "trade_expert": self.trade_expert,
            "margin_mode": 2 if account.hedging else 0,
            "leverage": 100,
            **{key: getattr(account, key) for key in ("currency", "balance", "equity", "margin", "credit")},
        }

    def symbols_get(self, group="*"):
        listed = [self.symbol_info(symbol + self.suffix) for symbol in self._rates]
        listed += [listed[0] | {"name": name, "visible": False} for name in self.other_symbols]
        return [info for info in listed if fnmatch(info["name"], group)]

    def symbol_info(self, name):
        symbol = self._symbol(name)
        terms, pair = self.broker.terms(symbol), known_symbol(symbol) or "USDUSD"
        same = "digits", "point", "volume_min", "volume_step", "volume_max", "swap_long", "swap_short"
        return {
            "name": name,
            "visible": symbol not in self.hidden,
            "trade_mode": 4,
            "trade_calc_mode": 0,
            "trade_exemode": self.execution,
            "filling_mode": self.filling_mode,
            "order_gtc_mode": 0,
            "trade_contract_size": terms.contract_size,
            "trade_tick_size": terms.point * terms.tick_points,
            "trade_stops_level": terms.stops_level,
            "trade_freeze_level": 0,
            "volume_limit": 0.0,
            "swap_mode": 1,
            "swap_rollover3days": terms.triple_swap_day,
            "currency_base": pair[:3],
            "currency_margin": pair[:3],
            "currency_profit": pair[3:],
            **{key: getattr(terms, key) for key in same},
        } | self.symbol_fields

    def symbol_select(self, name, wanted):
        (self.hidden.discard if wanted else self.hidden.add)(self._symbol(name))
        return True

    def symbol_info_tick(self, name):
        quote = self._quote(name)
        return {"time": quote.time + self.tick_delay, "bid": quote.bid, "ask": quote.ask}

    def _chart(self, name, timeframe, count):
        """All loaded bars, and the unfinished one as far as it has got."""
        if timeframe != self.timeframe or count >= self.maxbars:
            raise Error(-2, "Terminal: Invalid params")
        quote, rates = self._quote(name), self._rates[self._symbol(name)]
        end = int(np.searchsorted(rates["time"], quote.bar)) + 1 - self.history_lag
        return rates[max(end - min(self.history_ready or end, self.maxbars), 0) : end], quote

    def copy_rates_from_pos(self, name, timeframe, position, count):
        rates, quote = self._chart(name, timeframe, count)
        return _encode(rates[: len(rates) - position][-count:], quote)

    def copy_rates_from(self, name, timeframe, date, count):
        rates, quote = self._chart(name, timeframe, count)
        return _encode(rates[rates["time"] <= date][-count:], quote)

    def positions_get(self, symbol=None):
        return [
            {
                "ticket": position.id + TICKETS,
                "identifier": position.id,
                "symbol": position.symbol + self.suffix,
                "type": int(position.lots < 0),
                "volume": abs(position.lots),
                "price_open": position.price,
                "sl": position.stop,
                "comment": "rewritten",
                **{key: getattr(position, key) for key in ("magic", "time", "profit", "swap")},
            }
            for position in self.broker.positions()
            if symbol in (None, position.symbol + self.suffix)
        ]

    def orders_get(self, symbol=None):
        return [{"magic": order["magic"]} for order in self.working if symbol in (None, order["symbol"])]

    def history_deals_get(self, start, end):
        if end >= 2**31:
            raise Error(-2, "Invalid arguments")
        return [
            {
                "ticket": deal.id,
                "position_id": deal.position,
                "symbol": deal.symbol and deal.symbol + self.suffix,
                "type": 2 if deal.kind == "funds" else int(deal.lots < 0),
                "entry": {"out": 1, "reverse": 2}.get(deal.kind, 0),
                "reason": REASONS[deal.cause],
                "volume": abs(deal.lots),
                "fee": 0.0,
                "comment": "rewritten",
                **{
                    key: getattr(deal, key)
                    for key in ("order", "magic", "time", "price", "profit", "commission", "swap")
                },
            }
            for deal in self.broker.deals(start)
            if deal.time <= end
        ]

    def order_calc_margin(self, side, name, lots, price):
        return money.margin(self.broker.terms(self._symbol(name)), lots, price)

    def order_calc_profit(self, side, name, lots, opened, closed):
        return money.profit(self.broker.terms(self._symbol(name)), -lots if side else lots, opened, closed)

    def order_send(self, request):
        if self.api_disabled:
            raise Error(-8, "Auto-Trading using Python API disabled in Terminal")
        if retcode := self._objection(request):
            return result(retcode)
        return self.execute(request)

    def execute(self, request):
        lots = -request["volume"] if request["type"] else request["volume"]
        closes = request["position"] and request["position"] - TICKETS
        receipt = self.broker.send(
            Order(self._symbol(request["symbol"]), lots, request["magic"], request["sl"], closes)
        )
        if receipt.outcome == "refused":
            return result(RETCODES[receipt.reason])
        return result(10009, receipt.order, request["volume"])

    def _objection(self, request):
        quote, policy = self._quote(request["symbol"]), request["type_filling"]
        stated = policy < 2 and self.filling_mode & 1 << policy
        off_price = abs(request["price"] - (quote.bid if request["type"] else quote.ask))
        terms = self.broker.terms(self._symbol(request["symbol"]))
        objections = {
            10013: request["action"] != 1 or request["type"] > 1,
            10027: not self.algo_trading,
            10031: not self.connected,
            10017: not self.trade_allowed,
            10026: not self.trade_expert,
            10018: not self.market_open,
            10030: policy > 2 or not (self.execution < 2 or stated or (policy, self.execution) == (2, 3)),
            10004: self.execution < 2 and off_price > (request["deviation"] + 0.5) * terms.point,
            10014: request["volume"] > terms.volume_max,
        }
        return next((retcode for retcode, applies in objections.items() if applies), None)


def result(retcode, order=0, volume=0.0):
    return {"retcode": retcode, "deal": order, "order": order, "volume": volume, "price": 0.0, "comment": "fake"}


def _rates(bars):
    rates = np.zeros(len(bars), RATES)
    for name in RATES.names[:-1]:
        rates[name] = bars["volume" if name == "tick_volume" else name]
    return rates


def _encode(rates, quote):
    rates = rates.copy()
    if len(rates) and rates["time"][-1] == quote.bar:
        opened = rates["open"][-1]
        rates[-1] = quote.bar, opened, max(opened, quote.bid), min(opened, quote.bid), quote.bid, 1, 0, 0
    return {"rates": rates.tobytes().hex()}
