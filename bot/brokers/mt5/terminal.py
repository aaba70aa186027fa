"""The link to a MetaTrader 5 terminal: made on demand, made again when lost, and held to one account."""

import math
import sys
import time
from collections.abc import Callable
from threading import RLock
from typing import Any

from bot.brokers.mt5.bridge import Bridge, Failed, NoPackage
from bot.brokers.mt5.host import PASSWORD
from bot.brokers.mt5.prop_firms import is_prop_firm
from bot.brokers.port import Unavailable
from bot.config.broker import TerminalSettings
from kernels.errors import UserError

Info = dict[str, Any]
"""One of the package's structures."""

LONGEST_REST = 60
"""Seconds between tries to make the link."""
REAL_FIX = "log in to a demo account, or set terminal.allow_real = true"
_LOGIN_FIXES = {
    -2: "check terminal.path, terminal.login and terminal.server",
    -5: "update the terminal and the MetaTrader5 package",
    -6: f"log in by hand in the terminal, or check terminal.login, terminal.server and {PASSWORD}",
    -7: "log in by hand in the terminal, and leave terminal.login out",
}
_PACKAGE_FIX = (
    "run `pip install MetaTrader5` in a 64-bit Python, or check terminal.python"
    if sys.platform == "win32"
    else "set terminal.python to a Windows Python under Wine that has the MetaTrader5 package"
)


class Trouble(Exception):
    """Made of what is wrong and how to put it right, which `doctor` shows apart."""

    def __str__(self) -> str:
        return ": ".join(self.args)


class Outage(Trouble, Unavailable):
    """It may pass."""


class Mistake(Trouble, UserError):
    """It will not."""


def is_real(account: Info) -> bool:
    """Whatever is not stated to be a demo or a contest, and whatever is a prop firm's."""
    return account.get("trade_mode") not in (0, 1) or is_prop_firm(account["server"], account.get("company", ""))


class Terminal:
    def __init__(
        self, settings: TerminalSettings, *, reading: bool = False, stopwatch: Callable[[], float] = time.monotonic
    ) -> None:
        """With `reading`, a real-money account may be looked at without `allow_real`."""
        self.settings, self._reading = settings, reading
        self.lock = RLock()
        self._bridge: Bridge | None = None
        self._linked = False
        self._account: tuple[int, str] | None = None
        self.on_new_link: Callable[[], None] = lambda: None
        """Is called when a lost link has been made anew, which starts a terminal that has been closed."""
        self._stopwatch, self._failures, self._rest_until = stopwatch, 0, -math.inf
        self._outage = Outage()

    def close(self) -> None:
        if self._bridge:
            self._bridge.close()

    def call(self, name: str, *arguments: Any, **keywords: Any) -> Any:
        with self.lock:
            if not (self._linked and self._bridge and self._bridge.open):
                self._link_when_due()
            return self.call_linked(name, *arguments, **keywords)

    def call_or(self, otherwise: Any, name: str, *arguments: Any) -> Any:
        """Where the terminal's "no" is an answer. A broken link still raises."""
        try:
            return self.call(name, *arguments)
        except Failed as error:
            if error.answered:
                return otherwise
            raise

    def call_linked(self, name: str, *arguments: Any, **keywords: Any) -> Any:
        """Never reconnects, since a new link could lead to another account than the one just checked."""
        assert self._bridge
        try:
            return self._bridge.call(name, *arguments, **keywords)
        except Failed as error:
            if not error.answered:
                self._linked = False
            raise

    def check(self) -> tuple[Info, Info]:
        """The terminal and the account, provided that they are live and that the account is ours to use.

        Cut off from its broker, a terminal goes on answering from its cache. So each read ends with this.
        """
        terminal = self.call("terminal_info")
        if not terminal["connected"]:
            raise Outage("The terminal has no connection to the broker", "check the network, and its login")
        account = self.call("account_info")
        login = account["login"]
        if not login or not (0 < abs(account["equity"]) < math.inf or (self._reading and not account["balance"])):
            raise Outage("The terminal shows no account, or one without money", "log in to a funded account")
        if self._account not in (None, (login, account["server"])) or self.settings.login not in (None, login):
            ours = self._account[0] if self._account else self.settings.login
            raise Outage(f"The terminal is on another account, {login} at {account['server']}", f"log in to {ours}")
        if is_real(account) and not (self.settings.allow_real or self._reading):
            stakes = "is a prop firm's, so it counts as" if account.get("trade_mode") in (0, 1) else "trades"
            raise (Outage if self._account else Mistake)(f"Account {login} {stakes} real money", REAL_FIX)
        self._account = login, account["server"]
        return terminal, account

    def _link_when_due(self) -> None:
        """Each try may start a terminal, so after a failure the next one waits twice as long."""
        if self._stopwatch() < self._rest_until:
            raise Outage(*self._outage.args)
        try:
            self._link()
        except Outage as outage:
            self._outage, self._failures = outage, min(self._failures + 1, 20)
            self._rest_until = self._stopwatch() + min(2**self._failures // 4, LONGEST_REST)
            raise
        self._failures = 0
        if self._account:
            self.on_new_link()

    def _link(self) -> None:
        """What needs the user is an error at the start; a bot that has been running keeps trying."""
        settings, refusal = self.settings, Outage if self._account else Mistake
        self._linked = False
        try:
            if not (self._bridge and self._bridge.open):
                self._bridge = Bridge(settings.python, settings.timeout_seconds)
            given = {"path": settings.path and str(settings.path), "login": settings.login, "server": settings.server}
            keywords = {key: value for key, value in given.items() if value}
            # The package should give up, and say why, before the bridge gives up on the package.
            self._bridge.call("initialize", timeout=int(settings.timeout_seconds * 800), **keywords)
        except NoPackage as error:
            raise refusal(f"The terminal cannot be reached ({error})", _PACKAGE_FIX) from None
        except Failed as error:
            if error.code in _LOGIN_FIXES:
                raise refusal(f"MetaTrader 5 refused the link ({error})", _LOGIN_FIXES[error.code]) from None
            raise Outage(f"The terminal does not answer ({error})", "start it, and log in by hand") from None
        self._linked = True


def permissions(terminal: Info, account: Info) -> dict[str, tuple[bool, str]]:
    """The four switches that must all be on for an order to go through: each one's state, and how to turn it on."""
    return {
        "Algo Trading": (terminal["trade_allowed"], "press the Algo Trading button in the terminal"),
        "Python trading": (
            not terminal["tradeapi_disabled"],
            "in Tools > Options > Expert Advisors, untick the box that disables trading via the Python API",
        ),
        "Account trading": (account["trade_allowed"], "log in with the main password, not the investor's"),
        "Expert trading": (account["trade_expert"], "ask the broker to allow automated trading on this account"),
    }


def barred(terminal: Info, account: Info) -> str:
    """The first of those switches that is off, if any."""
    off = (f"{switch} is off: {fix}" for switch, (on, fix) in permissions(terminal, account).items() if not on)
    return next(off, "")
