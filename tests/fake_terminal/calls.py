"""The terminal's answers to the package's calls, when nothing goes wrong on the way."""

from fnmatch import fnmatch

from tests.fake_terminal import rows
from tests.fake_terminal.codes import TIMEFRAMES, Action, Error, MarginMode, Retcode, result
from tests.fake_terminal.contract import cents
from tests.fake_terminal.dealer import Dealer
from tests.fake_terminal.switches import Switches
from tests.fake_terminal.venue import Venue
from tests.fake_terminal.view import View

CALL_FAILED = -1, "Terminal: Call failed"
INVALID_PARAMS = -2, "Terminal: Invalid params"


class Calls(Switches):
    def __init__(self, markets, settings, start):
        self.margin_mode = MarginMode.HEDGING if settings.hedging else MarginMode.NETTING
        self.venue = Venue(markets, settings, start, self)
        self.dealer = Dealer(self.venue, self)
        self.broker = View(self.venue, self.dealer, self)
        self.hidden = set()  # symbols that are not in Market Watch
        self.symbol_fields = {}  # replace those of every symbol_info, whatever the truth
        self.other_symbols = []  # names that the broker lists besides
        self.working = []  # requests that are accepted and listed, but not acted on yet
        self._rates = {symbol: tape.rates for symbol, tape in self.venue.tapes.items()}  # of the listed symbols

    def _tape(self, name):
        symbol = name.removesuffix(self.suffix)
        if symbol + self.suffix != name or symbol not in self._rates:
            raise Error(*CALL_FAILED)
        return self.venue.tapes[symbol]

    def _watched(self, name):
        tape = self._tape(name)
        if tape.symbol in self.hidden or tape.place < 0:
            raise Error(*CALL_FAILED)
        return tape

    def initialize(self, login=None, password=None, **_):
        if self.initialize_error:
            raise Error(*self.initialize_error)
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
            "company": self.company,
        }

    def account_info(self):
        ledger = self.venue.ledger
        equity, margin = cents(ledger.equity * self.equity_factor), ledger.margin
        owned = ledger.holdings if self.margin_mode == MarginMode.EXCHANGE else []
        values = [held.tape.contract.value(held.lots, held.exit_price) for held in owned]
        same = "login", "server", "company", "trade_mode", "trade_expert", "margin_mode", "leverage", "limit_orders"
        return {
            "name": "Fake Owner",
            "trade_allowed": self.trade_allowed and self.connected,
            "fifo_close": False,
            "currency": self.venue.currency,
            "currency_digits": 2,
            "balance": ledger.stated_balance,
            "credit": ledger.credit,
            "profit": cents(sum(held.profit + held.swap for held in ledger.holdings)),
            "equity": equity,
            "margin": margin,
            "margin_free": cents(equity - margin),
            "margin_level": margin and 100 * equity / margin,
            "margin_so_mode": 0,
            "margin_so_call": 100.0,
            "margin_so_so": self.venue.stop_out_percent,
            "assets": cents(sum(value for value in values if value > 0)),
            "liabilities": cents(-sum(value for value in values if value < 0)),
            "commission_blocked": abs(ledger.commission_due),
            **{key: getattr(self, key) for key in same},
        }

    def symbols_get(self, group="*"):
        listed = [self.symbol_info(symbol + self.suffix) for symbol in self._rates]
        listed += [listed[0] | {"name": name, "visible": False} for name in self.other_symbols]
        return [info for info in listed if fnmatch(info["name"], group)]

    def symbol_info(self, name):
        tape = self._tape(name)
        return rows.symbol_row(tape, self) | {"visible": tape.symbol not in self.hidden} | self.symbol_fields

    def symbol_select(self, name, wanted):
        (self.hidden.discard if wanted else self.hidden.add)(self._tape(name).symbol)
        return True

    def symbol_info_tick(self, name):
        tape = self._watched(name)
        (bid, ask), time = tape.shown_prices(), tape.time + self.tick_delay
        return {"time": time, "time_msc": 1000 * time, "bid": bid, "ask": ask, "last": 0.0}

    def _loaded(self, name, timeframe, count):
        """So many of the latest bars, as far as they are loaded."""
        if timeframe not in TIMEFRAMES:
            raise Error(*INVALID_PARAMS)
        count = min(count, self.history_ready or count, self.maxbars)
        rates = self._watched(name).chart(TIMEFRAMES[timeframe], count + self.history_lag)
        return rates[: max(len(rates) - self.history_lag, 0)]

    def _within_limit(self, count):
        if not 0 < count < self.maxbars:
            raise Error(*INVALID_PARAMS)

    def copy_rates_from_pos(self, name, timeframe, position, count):
        self._within_limit(count)
        rates = self._loaded(name, timeframe, position + count)
        return _encoded(rates[: max(len(rates) - position, 0)])

    def copy_rates_from(self, name, timeframe, date, count):
        self._within_limit(count)
        rates = self._loaded(name, timeframe, self._bars_since(date, timeframe) + count)
        return _encoded(rates[rates["time"] <= date][-count:])

    def copy_rates_range(self, name, timeframe, start, end):
        rates = self._loaded(name, timeframe, self._bars_since(start, timeframe))
        self._within_limit((end - start) // TIMEFRAMES[timeframe] + 1)
        return _encoded(rates[(start <= rates["time"]) & (rates["time"] <= end)])

    def _bars_since(self, date, timeframe):
        """At most."""
        return max(int(self.venue.time - date), 0) // TIMEFRAMES.get(timeframe, 1) + 2

    def positions_get(self, **filters):
        return _filtered([rows.position_row(held, self.suffix) for held in self.venue.ledger.holdings], **filters)

    def orders_get(self, **filters):
        pending = [rows.pending_row(order, self.suffix) for order in self.venue.ledger.orders]
        return _filtered([*pending, *map(rows.working_row, self.working)], **filters)

    def history_deals_get(self, start=0, end=0, position=None):
        if position is not None:
            return [row for row in self.history_deals_get(0, 2**31 - 1) if row["position_id"] == position]
        if end >= 2**31:
            raise Error(-2, "Invalid arguments")
        return [rows.deal_row(deal, self.suffix) for deal in self.broker.bookings(start) if deal.time <= end]

    def order_calc_margin(self, side, name, lots, price):
        return self._tape(name).contract.margin(lots, price)

    def order_calc_profit(self, side, name, lots, opened, closed):
        return self._tape(name).contract.profit(-lots if side else lots, opened, closed)

    def order_send(self, request):
        if self.api_disabled:
            raise Error(-8, "Auto-Trading using Python API disabled in Terminal")
        objections = {
            Retcode.BLOCKED_BY_TERMINAL: not self.algo_trading,
            Retcode.NO_CONNECTION: not self.connected,
            Retcode.TRADING_DISABLED: not self.trade_allowed,
            Retcode.BLOCKED_BY_SERVER: not self.trade_expert,
            Retcode.MARKET_CLOSED: not self.market_open,
        }
        if request["action"] in (Action.DEAL, Action.PLACE, Action.PROTECT):
            objections |= self._objections(request, self._watched(request["symbol"]))
        retcode = next((retcode for retcode, applies in objections.items() if applies), None)
        return result(retcode) if retcode else self.dealer.execute(request)

    def _objections(self, request, tape):
        policy, terms = request["type_filling"], tape.contract.terms
        if request["action"] != Action.DEAL:
            return {Retcode.INVALID_FILLING: policy > 2}
        stated = policy < 2 and self.filling_mode & 1 << policy
        quoted = self.execution < 2  # request and instant execution
        off_price = abs(request["price"] - (tape.bid if request["type"] else tape.ask))
        return {
            Retcode.INVALID_FILLING: policy > 2 or not (quoted or stated or (policy, self.execution) == (2, 3)),
            Retcode.REQUOTE: quoted and off_price > (request["deviation"] + 0.5) * terms.point,
            Retcode.INVALID_VOLUME: request["volume"] > terms.volume_max,
        }


def _filtered(listed, ticket=None, symbol=None, group="*"):
    """Only one filter applies."""
    if ticket is not None:
        return [row for row in listed if row["ticket"] == ticket]
    if symbol is not None:
        return [row for row in listed if row["symbol"] == symbol]
    return [row for row in listed if fnmatch(row["symbol"], group)]


def _encoded(rates):
    return {"rates": rates.tobytes().hex()}
