"""Stands in for the MetaTrader5 package: as strict about arguments, and like it a client of a terminal elsewhere."""

import ctypes
import json
import os
import socket
import sys
from collections import namedtuple
from functools import cache

import numpy as np

_PRICES = [(name, "<f8") for name in ("open", "high", "low", "close")]
_RATES = np.dtype([("time", "<i8"), *_PRICES, ("tick_volume", "<u8"), ("spread", "<i4"), ("real_volume", "<u8")])
_REQUEST = (
    dict.fromkeys(("volume", "price", "sl", "tp", "stoplimit"), float)
    | dict.fromkeys(("action", "type", "type_filling", "type_time", "expiration", "deviation"), int)
    | dict.fromkeys(("magic", "order", "position", "position_by"), int)
    | dict.fromkeys(("symbol", "comment"), str)
)
_LOGIN = {"path": str, "login": int, "password": str, "server": str, "timeout": int, "portable": bool}
_NUMBER = (int, float)

_pipe = None
_error = (1, "Success")


def last_error():
    return _error


def _fail(code, text):
    global _error
    _error = (code, text)


@cache
def _structure(fields):
    return namedtuple("Structure", fields)


def _wrap(value):
    if isinstance(value, list):
        return tuple(map(_wrap, value))
    if isinstance(value, dict) and "rates" in value:
        return np.frombuffer(bytes.fromhex(value["rates"]), _RATES).copy()
    return _structure(tuple(value))(*value.values()) if isinstance(value, dict) else value


def _ask(name, *arguments, **keywords):
    _fail(1, "Success")
    if _pipe is None:
        return _fail(-10004, "No IPC connection")
    try:
        _pipe.write(json.dumps([name, arguments, keywords, os.getpid()]).encode() + b"\n")
        _pipe.flush()
        answer = json.loads(_pipe.readline())
    except OSError, ValueError:
        answer = {"error": [-10002, "IPC recv failed"]}
    if answer.get("act") == "die":
        os._exit(3)
    if answer.get("act") == "raise":
        raise SystemError(f"{name}{arguments}{keywords} returned a result with an exception set")
    if answer.get("act") == "hang":  # holding the GIL, as the real package does
        ctypes.PyDLL("kernel32").Sleep(600_000) if sys.platform == "win32" else ctypes.PyDLL(None).sleep(600)
    if "error" in answer:
        if answer["error"][0] <= -10000:
            shutdown()
        return _fail(*answer["error"])
    return _wrap(answer["value"])


def _fits(value, kind):
    if not isinstance(value, kind):
        return False
    return value >= 0 if kind is int else True


def shutdown():
    global _pipe
    _pipe = None


def initialize(path=None, /, **keywords):
    global _pipe
    shutdown()
    keywords |= {} if path is None else {"path": path}
    for key, kind in _LOGIN.items():
        if key in keywords and not _fits(keywords[key], kind):
            return bool(_fail(-2, f'Invalid "{key}" argument'))
    try:
        link = socket.create_connection(("127.0.0.1", int(os.environ["FAKE_TERMINAL_PORT"])))
    except OSError:
        return bool(_fail(-10003, "IPC initialize failed, MetaTrader 5 x64 not found"))
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    _pipe = link.makefile("rwb")
    if _ask("initialize", **keywords):
        return True
    shutdown()
    return False


def _positional(name, *kinds):
    def function(*arguments):
        if len(arguments) != len(kinds) or not all(map(_fits, arguments, kinds, strict=True)):
            return _fail(-2, "Invalid arguments")
        return _ask(name, *arguments)

    return function


def _keyword_only(name, *known):
    def function(*arguments, **keywords):
        if arguments:
            return _fail(-2, "Unnamed arguments not allowed")
        return _ask(name, **{key: keywords[key] for key in known if key in keywords})

    return function


terminal_info = _positional("terminal_info")
account_info = _positional("account_info")
symbol_info = _positional("symbol_info", str)
symbol_info_tick = _positional("symbol_info_tick", str)
symbol_select = _positional("symbol_select", str, bool)
copy_rates_from = _positional("copy_rates_from", str, int, _NUMBER, int)
copy_rates_from_pos = _positional("copy_rates_from_pos", str, int, int, int)
copy_rates_range = _positional("copy_rates_range", str, int, _NUMBER, _NUMBER)
order_calc_margin = _positional("order_calc_margin", int, str, _NUMBER, _NUMBER)
order_calc_profit = _positional("order_calc_profit", int, str, _NUMBER, _NUMBER, _NUMBER)
symbols_get = _keyword_only("symbols_get", "group")
positions_get = _keyword_only("positions_get", "ticket", "symbol", "group")
orders_get = _keyword_only("orders_get", "ticket", "symbol", "group")


def history_deals_get(*dates, **filters):
    if dates:
        return _positional("history_deals_get", _NUMBER, _NUMBER)(*dates)
    if not _fits(filters.get("position"), int):
        return _fail(-2, "Invalid arguments")
    return _ask("history_deals_get", position=filters["position"])


def _fits_request(key, value, kind):
    if key == "expiration":  # the only number that may be negative
        return isinstance(value, int)
    if not _fits(value, kind):
        return False
    if kind is str:
        return len(value.encode("utf-16-le")) <= 2 * 29
    return kind is float or value < 2**64


def order_send(request, /):
    for key, kind in _REQUEST.items():
        if not _fits_request(key, request.get(key, kind()), kind):
            return _fail(-2, f'Invalid "{key}" argument')
    return _ask("order_send", {key: request.get(key, kind()) for key, kind in _REQUEST.items()})
