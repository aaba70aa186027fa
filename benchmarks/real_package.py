"""Checks that the real MetaTrader5 package accepts the arguments of every call that the bot makes.

    python -m benchmarks.real_package [COMMAND THAT STARTS A WINDOWS PYTHON...]

It needs no terminal, and reaches none. The calls are recorded against the fake terminal, then sent to the real
package through the real bridge. The package checks arguments before it looks for a terminal, so -10004
("no connection") means accepted and -2 refused. `symbols_get` next asks for the terminal's version, and so gives -5.
"""

import os
import sys

from bot.brokers.mt5 import host, terminal
from bot.brokers.mt5.bridge import Bridge, Failed
from bot.brokers.mt5.broker import Mt5Broker
from bot.brokers.mt5.trial import trial_trades
from bot.brokers.port import Order
from bot.config import Config
from tests.brokers.markets import walk
from tests.fake_terminal import FakeTerminal


def record():
    """One call of each shape."""
    calls = {}

    class Recorder(Bridge):
        def call(self, name, *arguments, **keywords):
            shape = (
                name,
                len(arguments),
                (arguments[0]["action"], arguments[0].get("type")) if name == "order_send" else None,
            )
            calls[shape] = name, arguments, keywords
            return super().call(name, *arguments, **keywords)

    market, environment = walk(300, currency="GBP", conversion_rate=0.8), dict(os.environ)
    with FakeTerminal([market], start=market.bars["time"][200]) as fake:
        fake.suffix, fake.maxbars = ".pro", 50
        os.environ.update(fake.environment())
        terminal.Bridge = Recorder
        login = {"login": fake.login, "server": fake.server, "path": "C:/no such folder/terminal64.exe"}
        with Mt5Broker(Config(terminal=login)) as broker:
            broker.terms("EURUSD"), broker.quote("EURUSD"), broker.bars("EURUSD", 100), broker.deals(0)
            broker.send(Order("EURUSD", 1, 2**63 - 1, stop=0.5))
            fake.reopening_keeps_magic = False
            fake.reopen_positions()
            broker.send(Order("EURUSD", -1, 1, closes=broker.positions()[0].id))
            assert all(check.status == "ok" for check in trial_trades(broker, "EURUSD", 1))
            broker.in_flight("EURUSD", 1)
    os.environ.clear()
    os.environ.update(environment)
    return list(calls.values())


def error_of(bridge, name, arguments, keywords):
    try:
        bridge.call(name, *arguments, **keywords)
    except Failed as error:
        return error.code
    return None


def main():
    calls = record()
    assert {name for name, *_ in calls} == host.CALLS, "a call was not recorded"
    os.environ[host.PASSWORD] = "pässword"
    bridge = Bridge(sys.argv[1:], 150)
    # `initialize` goes last, with a path that leads nowhere, so that no order can ever find a terminal.
    cases = [(call, -5 if call[0] == "symbols_get" else -10004) for call in calls[1:]]
    cases += [(("order_send", [{"volume": 1}], {}), -2), (("symbols_get", [], {"group": 1}), -2), (calls[0], -10003)]
    wrong = 0
    for call, expected in cases:
        code = error_of(bridge, *call)
        wrong += code != expected
        note = "a wrong call, to show that one is noticed" if expected == -2 else ""
        kind = {key: call[1][0].get(key) for key in ("action", "type")} if call[0] == "order_send" else ""
        print(f"{'ok' if code == expected else 'WRONG':6}{call[0]:22}{code}  {note or kind}", flush=True)
    bridge.close()
    return wrong


if __name__ == "__main__":
    sys.exit(main())
