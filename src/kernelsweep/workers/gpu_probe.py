"""Tells whether another process still has work on the NVIDIA GPU.

The GPU runs one process's kernels at a time, in slices of a few milliseconds. So an empty kernel comes back
within microseconds on an idle GPU, and only after a whole slice on a busy one.
"""

import ctypes
import time
from contextlib import suppress

from kernelsweep.measure.processes import idle_name, name_process
from kernelsweep.toolchain import cuda_driver
from kernelsweep.workers import timeline

_EMPTY_KERNEL = b".version 6.0\n.target sm_50\n.address_size 64\n.visible .entry empty() { ret; }\n"
_PROMPT_S, _PROMPT_IN_A_ROW = 0.0005, 3
# Long enough for the GPU to turn to another process between two launches.
_GAP_S = 0.0003


class GpuProbe:
    def __init__(self) -> None:
        self._context, self._kernel = ctypes.c_void_p(), ctypes.c_void_p()
        self._was_opened = False

    def open(self) -> None:
        """If this fails the GPU never counts as idle, and a cell samples only once all others wait."""
        if self._was_opened:
            return
        self._was_opened = True
        module = ctypes.c_void_p()
        with suppress(OSError, RuntimeError):
            cuda_driver.call("cuInit", 0)
            cuda_driver.call("cuDevicePrimaryCtxRetain", ctypes.byref(self._context), 0)
            name_process(idle_name(cuda_driver.bus_id(0)))
            cuda_driver.call("cuCtxSetCurrent", self._context)
            cuda_driver.call("cuModuleLoadData", ctypes.byref(module), _EMPTY_KERNEL)
            cuda_driver.call("cuModuleGetFunction", ctypes.byref(self._kernel), module, b"empty")

    def _round_trip_s(self) -> float:
        started = time.perf_counter()
        cuda_driver.call("cuLaunchKernel", self._kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None)
        cuda_driver.synchronize()
        return time.perf_counter() - started

    @timeline.span("draining the GPU")
    def is_idle(self, patience_s: float) -> bool:
        """Whether it is, or becomes so within this time."""
        if not self._kernel:
            return False
        deadline, prompt = time.perf_counter() + patience_s, 0
        with suppress(RuntimeError):
            cuda_driver.call("cuCtxSetCurrent", self._context)  # each cell has a thread of its own here
            while time.perf_counter() < deadline:
                prompt = prompt + 1 if self._round_trip_s() < _PROMPT_S else 0
                if prompt == _PROMPT_IN_A_ROW:
                    return True
                time.sleep(_GAP_S)
        return False
