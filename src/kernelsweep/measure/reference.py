"""Runs a reference written in plain C, where NumPy is too slow to give a whole output."""

import ctypes
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

import numpy as np

from kernelsweep.core.errors import Skip
from kernelsweep.measure.arrays import in_chunks
from kernelsweep.toolchain import c_compiler, cuda_driver, nvrtc
from kernelsweep.toolchain.tools import ToolError

_C_TYPES = {"float64": "double", "float32": "float", "int64": "long long", "int32": "int"}
_CHUNKS, _BLOCK = 256, 128
_COMPUTE_CAPABILITY = (75, 76)  # the driver's attributes for its major and minor number

_CPU = """#include <math.h>
#define FUNCTION static inline
{source}
void kernelsweep_items(long long first, long long end, {parameters}) {{
  for (long long item = first; item < end; item++) {function}(item, {arguments});
}}
"""
_GPU = """#define FUNCTION static __device__
{source}
extern "C" __global__ void __launch_bounds__({block}) kernelsweep_items(long long count, {parameters}) {{
  const long long item = (long long)blockIdx.x * {block} + threadIdx.x;
  if (item < count) {function}(item, {arguments});
}}
"""


def run_in_c(
    file: Path,
    function: str,
    count: int,
    inputs: Sequence[np.ndarray],
    output: np.ndarray,
    macros: Mapping[str, object] | None = None,
    *,
    gpu: bool = False,
) -> None:
    """Call `function(item, inputs..., output)` of a C file for each item below `count`, on all CPUs.

    Each array is a pointer of its own type. Items run in any order, so none may touch what another writes.
    The file includes nothing, sees <math.h> and the macros, and starts each function with FUNCTION.
    With `gpu`, a process that already uses CUDA runs the items there. Without a compiler this raises Skip.
    """
    if not (output.flags.c_contiguous and output.flags.writeable):
        raise ValueError("the output must be contiguous and writable")
    arrays = [*map(np.ascontiguousarray, inputs), output]
    if unknown := {array.dtype.name for array in arrays} - _C_TYPES.keys():
        raise ValueError(f"arrays must be of {', '.join(_C_TYPES)}, not {', '.join(sorted(unknown))}")
    lines = [f"#define {name} {value}" for name, value in (macros or {}).items()]
    parts = {
        "source": "\n".join([*lines, f'#line 1 "{file.name}"', file.read_text()]),
        "function": function,
        "parameters": ", ".join(f"{_C_TYPES[array.dtype.name]} *p{k}" for k, array in enumerate(arrays)),
        "arguments": ", ".join(f"p{k}" for k in range(len(arrays))),
    }
    if gpu and count and (architecture := _current_gpu()):
        with suppress(ToolError):  # Taichi has a context, but needs no NVRTC
            return _on_gpu(_cubin(_GPU.format(block=_BLOCK, **parts), architecture), count, arrays)
    if not shutil.which(c_compiler.command()[0]):
        raise Skip(f"the reference at this size ({file.name}) needs a C compiler", retry=True)
    return _on_cpus(_library(_CPU.format(**parts)), count, arrays)


@cache
def _library(source: str) -> ctypes.CDLL:
    # No OpenMP runtime: it must not start before the C back end has told it where to bind.
    flags = ["-std=gnu11", "-O3", *c_compiler.native_flags(), "-fno-math-errno", "-fopenmp-simd"]
    return c_compiler.load_library(source, [*flags, "-Werror=incompatible-pointer-types"])


def _on_cpus(library: ctypes.CDLL, count: int, arrays: Sequence[np.ndarray]) -> None:
    entry, pointers = library.kernelsweep_items, [ctypes.c_void_p(array.ctypes.data) for array in arrays]
    in_chunks(
        lambda part: entry(ctypes.c_longlong(part.start), ctypes.c_longlong(part.stop), *pointers),
        count,
        chunk=count // _CHUNKS + 1,
    )


def _current_gpu() -> str | None:
    """The architecture of this thread's CUDA context. None of these calls starts CUDA."""
    context, device, number, digits = ctypes.c_void_p(), ctypes.c_int(), ctypes.c_int(), ""
    with suppress(OSError, RuntimeError):  # no driver, or one that nothing has initialised
        cuda_driver.call("cuCtxGetCurrent", ctypes.byref(context))
    if not context.value:
        return None
    cuda_driver.call("cuCtxGetDevice", ctypes.byref(device))
    for attribute in _COMPUTE_CAPABILITY:
        cuda_driver.call("cuDeviceGetAttribute", ctypes.byref(number), attribute, device)
        digits += str(number.value)
    return f"sm_{digits}"


@cache
def _cubin(source: str, architecture: str) -> bytes:
    with tempfile.TemporaryDirectory(prefix="kernelsweep-") as folder:
        path = Path(folder, "items.cu")
        path.write_text(source)
        return nvrtc.compile_file(path, [f"--gpu-architecture={architecture}"])[1]


def _on_gpu(cubin: bytes, count: int, arrays: Sequence[np.ndarray]) -> None:
    module, kernel = ctypes.c_void_p(), ctypes.c_void_p()
    addresses = [ctypes.c_uint64() for _ in arrays]
    with ExitStack() as cleanup:
        cuda_driver.call("cuModuleLoadData", ctypes.byref(module), cubin)
        cleanup.callback(cuda_driver.call, "cuModuleUnload", module)
        cuda_driver.call("cuModuleGetFunction", ctypes.byref(kernel), module, b"kernelsweep_items")
        for address, array in zip(addresses, arrays, strict=True):
            cuda_driver.call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(array.nbytes or 1))
            cleanup.callback(cuda_driver.call, "cuMemFree_v2", address)
            cuda_driver.upload(address.value, array.ctypes.data, array.nbytes)
        values = [ctypes.c_longlong(count), *addresses]
        pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        blocks = -(-count // _BLOCK)
        cuda_driver.call("cuLaunchKernel", kernel, blocks, 1, 1, _BLOCK, 1, 1, 0, None, pointers, None)
        cuda_driver.synchronize()
        cuda_driver.download(arrays[-1].ctypes.data, addresses[-1].value, arrays[-1].nbytes)
