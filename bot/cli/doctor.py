"""Checks all that `live` needs."""

from collections.abc import Iterator
from typing import Annotated

import typer

from bot.brokers.mt5.broker import Mt5Broker
from bot.brokers.mt5.checkup import Diagnosis, examine
from bot.brokers.mt5.trial import trial_trades
from bot.cli import options
from bot.config import Config
from bot.models.training import device_name
from kernels.errors import UserError
from kernels.runtime import register

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


def command(
    config_file: options.ConfigFile = None,
    overrides: options.Overrides = None,
    test_trade: Annotated[
        bool,
        typer.Option("--test-trade", help="Try each kind of request with the minimum lot, on a demo account only."),
    ] = False,
    register_opencl: Annotated[
        bool, typer.Option("--register-opencl", help="Add the embedded OpenCL runtime to the Windows registry.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Check the compute device, the terminal, the account and the symbols. Exits with 1 if a check fails."""
    config, screen = options.configure(config_file, overrides), options.console()
    checks = []
    for check in _checks(config, test_trade, register_opencl):
        checks.append(check)
        if not json:
            screen.print(f"{check.status:8}", style=_COLOURS[check.status], end="")
            screen.print(f"{check.name:17} {check.detail}" + (f"\n{'':26}Fix: {check.fix}" if check.fix else ""))
    passed = all(check.status != "failed" for check in checks)
    if json:
        options.print_json({"ok": passed, "checks": [check._asdict() for check in checks]})
    raise typer.Exit(0 if passed else 1)


def _checks(config: Config, test_trade: bool, register_opencl: bool) -> Iterator[Diagnosis]:
    if register_opencl:
        yield Diagnosis("OpenCL registry", "ok", register())
    try:
        yield Diagnosis("Compute device", "ok", device_name(config))
    except UserError as error:
        yield Diagnosis("Compute device", "failed", "not available", str(error))
    with Mt5Broker(config, reading=True) as broker:
        ready = True
        for check in examine(broker, config):
            ready &= check.status != "failed"
            yield check
        if test_trade and ready:
            # Another magic number than the bot's, or a running bot would take the position for its own.
            yield from trial_trades(broker, config.market.symbols[0], config.live.magic + 1)
        elif test_trade:
            yield Diagnosis("Test trade", "failed", "not made", "put the failures above right first")
