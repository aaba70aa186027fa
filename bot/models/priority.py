"""Leaves the processor to the terminal and the bot, for training that no one is waiting for."""

import sys

import psutil


def give_way() -> None:
    """Lowers this process's priority for good. On Linux only later threads inherit it, so call it before OpenCL."""
    process = psutil.Process()
    if sys.platform == "win32":
        process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        process.nice(19)
