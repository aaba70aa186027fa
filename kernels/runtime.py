"""The embedded OpenCL runtime: Intel's CPU driver, installed from wheels, which needs pointing at."""

import ctypes
import os
import sys
from importlib import metadata
from pathlib import Path

from kernels.errors import UserError

VENDORS_KEY = r"SOFTWARE\Khronos\OpenCL\Vendors"
CPP_LIBRARY = "msvcp140.dll"


def library() -> Path | None:
    """Where the driver is, if its wheel is installed. The wheel's own .icd file holds a wrong path."""
    return _installed("intel-opencl-rt", "libintelocl.so", "intelocl64.dll")


def _installed(wheel: str, *names: str) -> Path | None:
    for distribution in metadata.distributions(name=wheel):
        for file in distribution.files or ():
            if file.name in names:
                return Path(str(file.locate())).resolve()
    return None


def _load_cpp_library() -> bool:
    """The driver needs it, and a fresh Windows has none. Windows would not find the wheel's copy from a virtual
    environment, but uses a library that is loaded already."""
    try:
        ctypes.CDLL(str(_installed("msvc-runtime", CPP_LIBRARY) or CPP_LIBRARY))
    except OSError:
        return False
    return True


def announce() -> None:
    """Shows the driver to the OpenCL loader, beside the installed ones. Must come before the first OpenCL call."""
    if driver := library():
        named = os.environ.get("OCL_ICD_FILENAMES", "").split(os.pathsep)
        os.environ["OCL_ICD_FILENAMES"] = os.pathsep.join(dict.fromkeys(filter(None, [*named, str(driver)])))
        if sys.platform == "win32":
            _load_cpp_library()
            os.add_dll_directory(str(driver.parent))
            os.environ["PATH"] = os.pathsep.join([str(driver.parent), os.environ["PATH"]])


def register() -> str:
    """Lists the driver in the Windows registry, the only place where an elevated process looks for it."""
    if sys.platform != "win32":
        raise UserError("Only Windows needs the OpenCL runtime registered.")
    import winreg

    if not (driver := library()):
        raise UserError(f"The embedded runtime is not installed. {remedy()}")
    try:
        with winreg.CreateKey(winreg.HKEY_LOCAL_MACHINE, VENDORS_KEY) as key:
            winreg.SetValueEx(key, str(driver), 0, winreg.REG_DWORD, 0)
    except PermissionError:
        raise UserError("Registering the OpenCL runtime needs a command prompt run as administrator.") from None
    return rf"Added {driver} to HKLM\{VENDORS_KEY}."


def lack() -> str:
    """What the driver lacks in order to start, and how to get it; empty if nothing."""
    if sys.platform == "win32" and library() and not _load_cpp_library():
        return (
            f"The embedded runtime needs Microsoft's {CPP_LIBRARY}: "
            "run `pip install --force-reinstall msvc-runtime`, or install the Visual C++ Redistributable."
        )
    return ""


def remedy() -> str:
    """What to do when there is no device."""
    if sys.platform == "win32" and library():
        return lack() or (
            "An administrator's process needs the embedded runtime in the registry: "
            "run `python -m bot doctor --register-opencl` once."
        )
    return (
        "On x86-64 Windows or Linux run `pip install intel-opencl-rt intel-cmplr-lib-rt`; "
        "elsewhere install PoCL (Debian: `apt install pocl-opencl-icd`) or your GPU's driver."
    )
