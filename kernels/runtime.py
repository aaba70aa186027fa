"""The embedded OpenCL runtime: Intel's CPU driver, installed from wheels, which needs pointing at."""

import os
import sys
from importlib import metadata
from pathlib import Path

from kernels.errors import UserError

VENDORS_KEY = r"SOFTWARE\Khronos\OpenCL\Vendors"


def library() -> Path | None:
    """Where the driver is, if its wheel is installed. The wheel's own .icd file holds a wrong path."""
    for wheel in metadata.distributions(name="intel-opencl-rt"):
        for file in wheel.files or ():
            if file.name in ("libintelocl.so", "intelocl64.dll"):
                return Path(str(file.locate())).resolve()
    return None


def announce() -> None:
    """Shows the driver to the OpenCL loader, beside the installed ones. Must come before the first OpenCL call."""
    if driver := library():
        named = os.environ.get("OCL_ICD_FILENAMES", "").split(os.pathsep)
        os.environ["OCL_ICD_FILENAMES"] = os.pathsep.join(dict.fromkeys(filter(None, [*named, str(driver)])))
        if sys.platform == "win32":
            os.add_dll_directory(str(driver.parent))
            os.environ["PATH"] = os.pathsep.join([str(driver.parent), os.environ["PATH"]])


def register() -> str:
    """Lists the driver in the Windows registry, the only place where an elevated process looks for it."""
    if sys.platform != "win32":
        raise UserError("Only Windows needs the OpenCL runtime registered.")
    import winreg

    if not (driver := library()):
        raise UserError(remedy())
    try:
        with winreg.CreateKey(winreg.HKEY_LOCAL_MACHINE, VENDORS_KEY) as key:
            winreg.SetValueEx(key, str(driver), 0, winreg.REG_DWORD, 0)
    except PermissionError:
        raise UserError("Registering the OpenCL runtime needs a command prompt run as administrator.") from None
    return rf"Added {driver} to HKLM\{VENDORS_KEY}."


def remedy() -> str:
    """What to do when there is no device."""
    if sys.platform == "win32" and library():
        return (
            "No OpenCL device was found. An administrator's process needs the embedded runtime in the registry: "
            "run `python -m bot doctor --register-opencl` once."
        )
    return (
        "No OpenCL device was found. On x86-64 Windows or Linux run `pip install intel-opencl-rt intel-cmplr-lib-rt`; "
        "elsewhere install PoCL (Debian: `apt install pocl-opencl-icd`) or your GPU's driver."
    )
