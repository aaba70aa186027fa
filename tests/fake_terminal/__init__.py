"""A MetaTrader 5 terminal made of the simulated broker, with switchable faults.

Like the real one it lives outside the bot, here in the test's own process, so it survives kills of the bot and
of its host. `package/MetaTrader5.py` is the module that the host imports; it talks to this over loopback.
"""

from tests.fake_terminal.server import FakeTerminal

__all__ = ["FakeTerminal"]
