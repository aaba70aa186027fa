"""A MetaTrader 5 terminal with a broker of its own behind it, and switchable faults.

It shares no arithmetic with the product's simulator, so that each is a check on the other. Like the real one it lives
outside the bot, here in the test's own process, so it survives kills of the bot and of its host.

    package/MetaTrader5.py   what the host imports; it talks to the rest over loopback
    server.py, switches.py   what a test calls and sets: start here
    calls.py, rows.py        the answers to the package's calls; faults.py spoils them
    dealer.py, venue.py      the broker: its answers to requests, and what it does as prices move
    ledger.py, contract.py   its books and its arithmetic
    tape.py                  one symbol's prices and bars
    view.py                  the broker's truth in the port's words, as `terminal.broker`
"""

from tests.fake_terminal.server import FakeTerminal

__all__ = ["FakeTerminal"]
