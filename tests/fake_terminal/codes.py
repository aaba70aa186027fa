"""MetaTrader's numbers, by name."""

HOUR, DAY = 3600, 86_400
TIMEFRAMES = {minutes: 60 * minutes for minutes in (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30)}
TIMEFRAMES |= {16384 + hours: HOUR * hours for hours in (1, 2, 3, 4, 6, 8, 12, 24)}
"""Seconds in a bar."""

BLANK_REQUEST = (
    dict.fromkeys(("action", "type", "type_filling", "type_time", "expiration", "deviation"), 0)
    | dict.fromkeys(("magic", "order", "position", "position_by"), 0)
    | dict.fromkeys(("volume", "price", "sl", "tp", "stoplimit"), 0.0)
    | dict.fromkeys(("symbol", "comment"), "")
)


class Action:
    DEAL, PLACE, PROTECT, MODIFY, REMOVE, CLOSE_BY = 1, 5, 6, 7, 8, 10


class OrderType:
    BUY, SELL, BUY_LIMIT, SELL_LIMIT, BUY_STOP, SELL_STOP = range(6)


class Lifetime:
    UNTIL_CANCELLED, TODAY, UNTIL_TIME, UNTIL_DAY = range(4)


class DealType:
    BUY, SELL, BALANCE, CREDIT, CHARGE, CORRECTION, BONUS = range(7)
    COMMISSION, DAILY_COMMISSION, MONTHLY_COMMISSION, DAILY_AGENT, MONTHLY_AGENT = range(7, 12)


class Entry:
    IN, OUT, REVERSAL, OUT_BY = range(4)


class Reason:
    HAND, PROGRAM, STOP, TARGET, STOP_OUT, ROLLOVER, CLEARING = 0, 3, 4, 5, 6, 7, 8


class MarginMode:
    NETTING, EXCHANGE, HEDGING = range(3)


class CalcMode:
    FOREX, FUTURES, CFD, INDEX, LEVERAGED_CFD, UNLEVERAGED_FOREX = range(6)
    SHARES, EXCHANGE_FUTURES = 32, 33


class Retcode:
    REQUOTE = 10004
    DONE = 10009
    PARTLY_DONE = 10010
    INVALID_REQUEST = 10013
    INVALID_VOLUME = 10014
    INVALID_PRICE = 10015
    INVALID_STOPS = 10016
    TRADING_DISABLED = 10017
    MARKET_CLOSED = 10018
    NOT_ENOUGH_MONEY = 10019
    INVALID_EXPIRATION = 10022
    NO_CHANGE = 10025
    BLOCKED_BY_SERVER = 10026
    BLOCKED_BY_TERMINAL = 10027
    FROZEN = 10029
    INVALID_FILLING = 10030
    NO_CONNECTION = 10031
    TOO_MANY_ORDERS = 10033
    POSITION_ALREADY_CLOSED = 10036
    CLOSE_VOLUME_TOO_LARGE = 10038


class Error(Exception):
    """The package's error code and text."""


def result(retcode, order=0, deal=0, volume=0.0):
    """What order_send answers."""
    return {"retcode": retcode, "deal": deal, "order": order, "volume": volume, "price": 0.0, "comment": "fake"}
