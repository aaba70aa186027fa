"""An OpenCL device: choosing it, fitting the kernels to it, building them and moving data."""

import hashlib
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
import platformdirs
import pyopencl as cl
from numpy.typing import NDArray
from pyopencl.characterize import has_src_build_cache

from kernels import runtime
from kernels.errors import UserError
from kernels.files import replacing

OPTIONS = "-cl-mad-enable -cl-denorms-are-zero -cl-finite-math-only -cl-no-signed-zeros"
SLACK = 4096
"""Floats after each buffer's end, so that a tile may read past it."""


class Tuning(NamedTuple):
    """How one kernel source is fitted to a device. See common.cl."""

    lanes: int
    """Floats in a vector."""
    team: int
    """Work items that share one job."""
    cells: int
    """Vectors of a matrix product that a work item keeps in registers."""
    wide: int
    """How many of those lie side by side."""
    vectors: int
    """Across a tile of samples, when a population is scored."""


GPU = Tuning(lanes=4, team=128, cells=8, wide=1, vectors=32)
CPUS = {
    16: Tuning(lanes=16, team=1, cells=24, wide=4, vectors=4),  # AVX-512: 32 registers
    8: Tuning(lanes=8, team=1, cells=12, wide=2, vectors=4),  # AVX2: 16 registers
    4: Tuning(lanes=4, team=1, cells=12, wide=2, vectors=8),  # SSE and NEON
}


class Device:
    def __init__(self, handle: cl.Device, tuning: Tuning | None = None) -> None:
        self.handle = handle
        self.name = describe(handle)
        fitting = GPU if handle.type & cl.device_type.GPU else CPUS.get(handle.native_vector_width_float, CPUS[4])
        self.tuning = tuning or fitting
        self.cores = handle.max_compute_units
        self.context = cl.Context([handle])
        self.queue = cl.CommandQueue(self.context)
        self._programs: dict[str, cl.Program] = {}

    def build(self, files: Sequence[str], constants: Mapping[str, object]) -> cl.Program:
        """Compiles common.cl and these files, with the tuning and the constants as macros."""
        macros = {**self.tuning._asdict(), **constants}
        lines = [f"#define {name.upper()} {int(v) if isinstance(v, bool) else v}" for name, v in macros.items()]
        for name in ("common", *files):
            lines += [f'#line 1 "{name}.cl"', (resources.files("kernels") / "cl" / f"{name}.cl").read_text("utf-8")]
        source = "\n".join(lines)
        if source not in self._programs:
            with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
                self._programs[source] = self._compile(source)
        return self._programs[source]

    def _compile(self, source: str) -> cl.Program:
        # pyopencl's own cache keeps a lock file, which stalls every later start once a process is killed holding it.
        if has_src_build_cache(self.handle):
            return cl.Program(self.context, source).build(OPTIONS)
        key = hashlib.sha256(f"{self.name}{self.handle.driver_version}{OPTIONS}{source}".encode()).hexdigest()
        path = platformdirs.user_cache_path("mt5-learning-bot") / "kernels" / key
        with suppress(OSError, cl.Error):
            return cl.Program(self.context, [self.handle], [path.read_bytes()]).build(OPTIONS)
        program = cl.Program(self.context, source).build(OPTIONS, cache_dir=False)  # type: ignore[arg-type]
        with suppress(OSError), replacing(path) as draft:
            draft.write_bytes(program.binaries[0])
        return program

    def require(self, what: str, *floats: int) -> None:
        """Refuses buffers of these sizes if the device cannot hold them."""
        limits = (max(floats), self.handle.max_mem_alloc_size), (sum(floats), self.handle.global_mem_size // 2)
        for needed, limit in limits:
            if 4 * (needed + SLACK) > limit:
                sizes = f"{4 * needed / 2**30:,.1f} GB, and {self.name} has {limit / 2**30:,.1f} GB to spare"
                raise UserError(f"{what} is too large: it needs {sizes}.")

    def zeros(self, floats: int) -> cl.Buffer:
        buffer = cl.Buffer(self.context, cl.mem_flags.READ_WRITE, 4 * (floats + SLACK))
        cl.enqueue_fill_buffer(self.queue, buffer, np.zeros(1, np.float32), 0, buffer.size)
        return buffer

    def upload(self, values: NDArray[Any]) -> cl.Buffer:
        buffer = self.zeros(-(-values.nbytes // 4))
        self.write(buffer, values)
        return buffer

    def write(self, buffer: cl.Buffer, values: NDArray[Any], at: int = 0) -> None:
        if values.size:
            cl.enqueue_copy(self.queue, buffer, np.ascontiguousarray(values), dst_offset=4 * at)

    def read(self, buffer: cl.Buffer, *shape: int, at: int = 0) -> NDArray[np.float32]:
        values = np.empty(shape, np.float32)
        if values.size:
            cl.enqueue_copy(self.queue, values, buffer, src_offset=4 * at)
        return values

    def bind(self, program: cl.Program, name: str, *first: Any, later: Sequence[Any] = ()) -> Callable[..., object]:
        """Gives `launch(teams, *the later arguments)`. Their types are NumPy's, or None for a buffer."""
        kernel, team = cl.Kernel(program, name), self.tuning.team
        # Without the types, each number takes pyopencl longer to pass than the launch itself.
        kernel.set_scalar_arg_dtypes([*(getattr(argument, "dtype", None) for argument in first), *later])
        return lambda teams, *rest: kernel(self.queue, (teams * team,), (team,), *first, *rest)


def describe(handle: cl.Device) -> str:
    return f"{handle.name.strip()} ({handle.platform.name.strip()})"


@cache
def handles() -> list[cl.Device]:
    runtime.announce()
    found: list[cl.Device] = []
    with suppress(cl.Error):  # the loader reports "none" as an error
        for platform in cl.get_platforms():
            with suppress(cl.Error):
                found += platform.get_devices(cl.device_type.CPU | cl.device_type.GPU)
    return found


@cache
def open_device(choice: str = "auto", large_jobs: bool = False) -> Device:
    """`choice` is "auto", "cpu", "gpu" or a part of a name.

    A graphics card comes first for large jobs. Small ones are ruled by the time a launch takes, where a CPU wins.
    """
    if not handles():
        raise UserError(f"No OpenCL device was found. {runtime.remedy()}")
    kinds = {"auto": cl.device_type.CPU | cl.device_type.GPU, "cpu": cl.device_type.CPU, "gpu": cl.device_type.GPU}
    wanted = choice.lower()
    fitting = [h for h in handles() if (h.type & kinds[wanted] if wanted in kinds else wanted in describe(h).lower())]
    if not fitting:
        raise UserError(f"compute.device = {choice!r} matches none of: {'; '.join(map(describe, handles()))}.")

    def rank(handle: cl.Device) -> tuple[bool, ...]:
        gpu = bool(handle.type & cl.device_type.GPU)
        return large_jobs and gpu and not handle.host_unified_memory, not gpu, "Intel" in handle.platform.name

    best = max(fitting, key=rank)
    try:
        return _device(best)
    except cl.Error as error:
        advice = runtime.lack() or "Update its driver, or choose another with compute.device."
        raise UserError(f"{describe(best)} did not start ({error}). {advice}") from None


_device = cache(Device)
