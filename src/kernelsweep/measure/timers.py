"""A timer takes a call and returns the seconds that it took."""

import time
from collections.abc import Callable
from functools import cache
from typing import Any

from kernelsweep.toolchain import cuda_driver

Timer = Callable[[Callable[[], object]], float]


def host_timer(synchronize: Callable[[], object]) -> Timer:
    """The host's clock around the call and the wait for the device."""

    def timed(call: Callable[[], object]) -> float:
        synchronize()
        started = time.perf_counter()
        call()
        synchronize()
        return time.perf_counter() - started

    return timed


class CuptiTimer:
    """The summed device time of a call's kernels, memsets and copies, whichever library launched them."""

    _BUFFER_BYTES = 1 << 20
    _FORCE_FLUSH = 1

    def __init__(self) -> None:
        from cupti import cupti

        self._cupti = cupti
        self._durations_ns: list[int] = []
        self._recording = False
        kinds = cupti.ActivityKind
        self._kinds = (kinds.CONCURRENT_KERNEL, kinds.MEMSET, kinds.MEMCPY)
        cupti.activity_register_callbacks(lambda: (self._BUFFER_BYTES, 0), self._record)

    def _record(self, activities: list[Any]) -> None:
        self._durations_ns += [each.end - each.start for each in activities if each.kind in self._kinds]

    def _drain(self) -> list[int]:
        cuda_driver.synchronize()
        self._cupti.activity_flush_all(self._FORCE_FLUSH)
        durations, self._durations_ns = self._durations_ns, []
        return durations

    def pause(self) -> None:
        """Stop recording until the next timed call. Do so before untimed ones, such as those for energy.

        CUPTI hands a full buffer to Python, and Taichi keeps the GIL while it launches: the two can deadlock.
        """
        if self._recording:
            self._drain()
            for kind in self._kinds:
                self._cupti.activity_disable(kind)
            self._recording = False

    def close(self) -> None:
        self.pause()
        cuda_driver.synchronize()
        self._cupti.finalize()

    def __call__(self, call: Callable[[], object]) -> float:
        if not self._recording:
            for kind in self._kinds:
                self._cupti.activity_enable(kind)
            self._recording = True
        self._drain()
        call()
        durations = self._drain()
        if not durations or min(durations) <= 0:
            raise RuntimeError("CUPTI has no complete activity record of the call")
        return sum(durations) * 1e-9


@cache
def cupti_timer() -> CuptiTimer:
    """CUPTI takes one subscriber in a process."""
    return CuptiTimer()


def pause_cupti() -> None:
    if cupti_timer.cache_info().currsize:
        cupti_timer().pause()


def detach_cupti() -> None:
    """Even paused, it makes launches slower."""
    if cupti_timer.cache_info().currsize:
        cupti_timer().close()
        cupti_timer.cache_clear()
