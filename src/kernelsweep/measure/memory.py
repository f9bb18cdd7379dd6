"""The most memory that one call allocates."""

import ctypes
import re
import sys
import tracemalloc
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from kernelsweep.core.spec import Call

# The kernel counts resident pages in batches, and threads touch their stacks.
_LEAST_RESIDENT_BYTES = 1 << 20


def _resident_bytes(field: str) -> int:
    found = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(found[1]) << 10 if found else 0


def _restart_resident_peak() -> bool:
    """Free memory goes back to the system first, or the call would take it unseen."""
    with suppress(OSError, AttributeError):  # a sandbox, or a C library other than GNU's
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        return True
    return False


def host_peak_bytes(call: Call) -> int:
    """tracemalloc counts Python's, NumPy's and Numba's bytes. Resident pages show other libraries' too."""
    with ExitStack() as stack:
        has_resident_peak, resident = _restart_resident_peak(), _resident_bytes("VmRSS")
        if not tracemalloc.is_tracing():
            tracemalloc.start()
            stack.callback(tracemalloc.stop)
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        call()
        traced = tracemalloc.get_traced_memory()[1] - before
        grown = _resident_bytes("VmHWM") - resident if has_resident_peak else 0
    return grown if grown > traced + _LEAST_RESIDENT_BYTES else traced


def _watch_cupy(cupy: Any, levels: list[int]) -> Any:
    class Hook(cupy.cuda.MemoryHook):
        name = "kernelsweep"

        def malloc_postprocess(self, *, mem_size: int, **_: object) -> None:
            levels.append(levels[-1] + mem_size)

        def free_postprocess(self, *, mem_size: int, **_: object) -> None:
            levels.append(levels[-1] - mem_size)

    return Hook()


def device_peak_bytes(call: Call) -> int:
    """What the call takes from CuPy's and PyTorch's pools."""
    cupy, torch, levels = sys.modules.get("cupy"), sys.modules.get("torch"), [0]
    torch_cuda = torch.cuda if torch and torch.cuda.is_initialized() else None
    if torch_cuda:
        torch_cuda.reset_peak_memory_stats()
        before = torch_cuda.memory_allocated()
    with ExitStack() as stack:
        if cupy:
            stack.enter_context(_watch_cupy(cupy, levels))
        call()
    return max(levels) + (torch_cuda.max_memory_allocated() - before if torch_cuda else 0)
