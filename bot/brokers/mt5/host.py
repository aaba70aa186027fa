"""Runs the MetaTrader5 package for the bot: one JSON request a line on standard input, one answer a line on output.

It may run in another Python than the bot's, such as one under Wine, so it needs nothing but that package.
A call can block for ever without releasing the GIL. So the package lives in a worker, and the process
that the bot starts only passes requests on, and kills the worker when the bot's pipe closes.
"""

import base64
import importlib
import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

PASSWORD, WORKER = "MT5_PASSWORD", "MT5_HOST_WORKER"
CALLS = {
    "initialize",
    "terminal_info",
    "account_info",
    "symbols_get",
    "symbol_info",
    "symbol_info_tick",
    "symbol_select",
    "copy_rates_from",
    "copy_rates_from_pos",
    "positions_get",
    "orders_get",
    "history_deals_get",
    "order_calc_margin",
    "order_calc_profit",
    "order_send",
}


def plain(value: Any) -> Any:
    """The package's results as JSON can hold them."""
    if hasattr(value, "_asdict"):
        return {key: plain(item) if hasattr(item, "_asdict") else item for key, item in value._asdict().items()}
    if isinstance(value, (tuple, list)):
        return [plain(item) for item in value]
    if getattr(value, "ndim", 0):
        return {"fields": value.dtype.descr, "bytes": base64.b64encode(value.tobytes()).decode()}
    return value


def answer(package: Any, request: dict, password: str) -> dict:
    name, arguments, keywords = request["call"], request["arguments"], request["keywords"]
    if name not in CALLS:
        raise ValueError(f"{name} is not offered")
    if name == "initialize" and "login" in keywords and password:
        keywords["password"] = password
    function = getattr(package, name)
    # order_send refuses even an empty mapping of keywords.
    value = function(*arguments, **keywords) if keywords else function(*arguments)
    if value is None or value is False:
        code, text = package.last_error()
        return {"code": code, "text": text}
    return {"value": plain(value)}


def work() -> None:
    password = os.environ.pop(PASSWORD, "")  # or a terminal that the package starts would inherit it
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def reply(message: dict) -> None:
        if password and "text" in message:
            message["text"] = message["text"].replace(password, "***")
        answers.write(b"\n" + json.dumps(message, default=lambda number: number.item()).encode() + b"\n")
        answers.flush()

    try:
        package = importlib.import_module("MetaTrader5")
    except ImportError as error:
        return reply({"text": f"{sys.executable} cannot import MetaTrader5: {error}"})
    reply({"value": "ready"})
    for line in sys.stdin.buffer:
        try:
            reply(answer(package, json.loads(line), password))
        except Exception as error:
            reply({"text": f"{type(error).__name__}: {error}"})
    return None


def supervise() -> None:
    os.environ[WORKER] = "1"
    command = [sys.executable, *getattr(sys, "orig_argv", ["", __file__])[1:]]  # with the same options, from 3.10 on
    worker: Any = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=sys.stdout, stderr=sys.stderr, bufsize=0)

    def relay() -> None:
        with suppress(OSError):
            for line in sys.stdin.buffer:
                worker.stdin.write(line)
        worker.kill()

    threading.Thread(target=relay, daemon=True).start()
    os._exit(bool(worker.wait()))  # an ordinary exit would wait for the relay's hold on standard input


if __name__ == "__main__":
    work() if os.environ.pop(WORKER, "") else supervise()
