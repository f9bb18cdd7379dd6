"""Numba on the CPU. Kernels take the same aligned NumPy arrays as C does."""

import ctypes
import inspect
import os
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from numba.core.caching import Cache
from numba.core.registry import CPUDispatcher

from kernelsweep.backends.session import HostSession
from kernelsweep.core.cell import Job
from kernelsweep.core.errors import Skip
from kernelsweep.core.patching import replaced
from kernelsweep.core.spec import Kernels
from kernelsweep.measure.timers import Coverage, Timer
from kernelsweep.plugin import Call, Problem

# `cache=True` would hide the compile time, and misses an edit to a function in another file.
Cache.load_overload = Cache.save_overload = lambda *_: None  # type: ignore[method-assign]

_dispatch = CPUDispatcher.__call__
_MOST_GLUE_S = 3e-6  # the Python around a launch, such as slicing its arguments
_NOTHING_COMPILED = "the call runs no @njit function, so only timing=[external] can time it"
_CLOCK = time.CLOCK_MONOTONIC
_read_clock = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_void_p)(
    ("clock_gettime", ctypes.CDLL(None))
)


@cache
def _between_clock_reads(function: CPUDispatcher) -> Any:
    @numba.njit
    def harness(before: np.ndarray, after: np.ndarray, *arguments: Any) -> Any:
        _read_clock(_CLOCK, before.ctypes)
        result = function(*arguments)
        _read_clock(_CLOCK, after.ctypes)
        return result

    return harness


def time_functions(call: Call) -> list[tuple[CPUDispatcher, float]]:
    """Each compiled function that `call` calls, with its seconds. As for C, native code reads the clock."""
    spent: list[tuple[CPUDispatcher, float]] = []
    before, after = np.zeros(2, np.int64), np.zeros(2, np.int64)

    def timed(function: CPUDispatcher, *arguments: Any, **named: Any) -> Any:
        if named:
            bound = inspect.signature(function.py_func).bind(*arguments, **named)
            bound.apply_defaults()
            arguments = bound.args
        result = _dispatch(_between_clock_reads(function), before, after, *arguments)
        spent.append((function, float((after - before) @ (1, 1e-9))))
        return result

    with replaced(CPUDispatcher, "__call__", timed):
        call()
    return spent


class NumbaSession(HostSession):
    def __init__(self, job: Job, algorithm: Kernels, problem: Problem) -> None:
        super().__init__(job, algorithm, problem)
        if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            raise Skip("NUMBA_DISABLE_JIT is set, so nothing would be compiled")
        # OpenMP first, with its threads placed as the C back end's are.
        os.environ.setdefault("NUMBA_THREADING_LAYER_PRIORITY", "omp tbb workqueue")
        os.environ["NUMBA_NUM_THREADS"] = str(len(self.cpus))
        os.environ["OMP_PLACES"] = ",".join(f"{{{cpu}}}" for cpu in self.cpus)
        os.environ["OMP_PROC_BIND"] = "true"
        numba.config.reload_config()
        numba.set_num_threads(len(self.cpus))

    def jit(self, **options: Any) -> Callable[[Callable[..., Any]], Any]:
        """`numba.njit`, with the spec's fast math, and division that checks no more than C's does."""
        usual: dict[str, Any] = {"fastmath": self.fast_math, "error_model": "numpy"}
        return numba.njit(**usual | options)

    def kernel_timer(self) -> Timer:
        def timed(call: Call) -> float:
            if not (spent := time_functions(call)):
                raise Skip(_NOTHING_COMPILED)
            return sum(seconds for _, seconds in spent)

        return timed

    def coverage(self, call: Call) -> Coverage:
        """Dispatching counts as seen, since it is no work of the variant's own."""
        in_numba: list[float] = []

        def timed(function: CPUDispatcher, *arguments: Any, **named: Any) -> Any:
            started = time.perf_counter()
            result = _dispatch(function, *arguments, **named)
            in_numba.append(time.perf_counter() - started)
            return result

        with replaced(CPUDispatcher, "__call__", timed):
            started = time.perf_counter()
            call()
            whole_s = time.perf_counter() - started
        if not in_numba:
            raise Skip(_NOTHING_COMPILED)
        return Coverage(sum(in_numba), whole_s - sum(in_numba) - len(in_numba) * _MOST_GLUE_S)

    def empty_call(self) -> Call:
        @numba.njit
        def touch(one: np.ndarray) -> None:
            one[0] = 0

        one = np.zeros(1)
        return lambda: touch(one)

    def provenance(self) -> dict[str, Any]:
        return super().provenance() | {
            "compiler": f"Numba {numba.__version__}",
            "threading_layer": numba.threading_layer(),
        }
