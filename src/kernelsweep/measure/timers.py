"""A timer takes a call and returns the seconds that it took."""

import ctypes
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

from kernelsweep.core.errors import Skip
from kernelsweep.core.spec import Call
from kernelsweep.measure.state import no_garbage_collection
from kernelsweep.toolchain import cuda_driver

Timer = Callable[[Call], float]

# What launching may cost the host. A library's Python can take this long before each kernel.
_MOST_LAUNCH_S, _MOST_TRANSFER_S = 250e-6, 50e-6
_OVERLAPPING, _HOLD_NS, _MOST_HOLD_NS = 1.1, 100_000, 5_000_000  # the hold is for each launch
_HOST_COPIES = (1, 2)  # CUPTI's numbers for host to device, and device to host


class Coverage(NamedTuple):
    """One call's seconds that a kernel timer covers, and the host's seconds that no launch explains."""

    seen_s: float
    missed_s: float


def host_timer(synchronize: Callable[[], object]) -> Timer:
    """The host's clock around the call and the wait for the device."""

    def timed(call: Call) -> float:
        synchronize()
        started = time.perf_counter()
        call()
        synchronize()
        return time.perf_counter() - started

    return timed


def union_length(intervals: Iterable[tuple[int, int]]) -> int:
    """What overlaps counts once."""
    length = reached = 0
    for start, end in sorted(intervals):
        if end > reached:
            length += end - max(start, reached)
            reached = end
    return length


class _Activity(NamedTuple):
    start_ns: int
    end_ns: int
    is_kernel: bool
    is_transfer: bool  # to or from the host


class CuptiTimer:
    """How long the device was busy with a call's kernels, memsets and copies, whoever launched them.

    Recording slows each launch, which pulls kernels on several streams apart. So once a call has shown such
    kernels, the device is held until the host has launched them all.
    """

    _BUFFER_BYTES = 1 << 20
    _FORCE_FLUSH = 1

    def __init__(self) -> None:
        from cupti import cupti

        self._cupti = cupti
        self._activities: list[_Activity] = []
        self._hold_ns = 0
        self._overlapping_call: Call | None = None
        kinds = cupti.ActivityKind
        self._kinds = (kinds.CONCURRENT_KERNEL, kinds.MEMSET, kinds.MEMCPY, kinds.MEMCPY2)
        cupti.activity_register_callbacks(lambda: (self._BUFFER_BYTES, 0), self._record)

    def _record(self, activities: list[Any]) -> None:
        kinds = self._cupti.ActivityKind
        for each in activities:
            kind = each.kind
            is_kernel = kind == kinds.CONCURRENT_KERNEL
            is_hold = is_kernel and self._hold_ns and each.name == cuda_driver.HOLD_KERNEL
            if kind in self._kinds and not is_hold:
                is_transfer = kind == kinds.MEMCPY and each.copy_kind in _HOST_COPIES
                self._activities.append(_Activity(each.start, each.end, is_kernel, is_transfer))

    @contextmanager
    def _recording(self) -> Iterator[None]:
        """Only for a timed call, since handing over a record takes longer than most kernels do."""
        cuda_driver.synchronize()
        self._activities = []
        with no_garbage_collection():  # CUPTI hands over its records in a thread of its own
            for kind in self._kinds:
                self._cupti.activity_enable(kind)
            try:
                yield
            finally:
                cuda_driver.synchronize()
                self._cupti.activity_flush_all(self._FORCE_FLUSH)
                for kind in self._kinds:
                    self._cupti.activity_disable(kind)

    def _dropped_records(self) -> int:
        """Since it was last asked."""
        dropped = ctypes.c_size_t()
        self._cupti.activity_get_num_dropped_records(0, 0, ctypes.addressof(dropped))
        return dropped.value

    def close(self) -> None:
        cuda_driver.synchronize()
        self._cupti.finalize()

    def _trace(self, call: Call) -> tuple[list[_Activity], float]:
        """The call's activities, and the seconds that they cover."""
        if call is not self._overlapping_call:
            self._overlapping_call, self._hold_ns = None, 0
        with self._recording():
            if self._hold_ns:
                cuda_driver.hold(self._hold_ns)
            call()
        activities = self._activities
        if dropped := self._dropped_records():
            raise RuntimeError(f"CUPTI dropped {dropped:,} of the call's activity records")
        if not activities:
            raise Skip("the call does no work on the GPU, so only timing=[external] can time it")
        if any(each.end_ns <= each.start_ns for each in activities):
            raise RuntimeError("one of CUPTI's activity records of the call is incomplete")
        busy_ns = union_length((each.start_ns, each.end_ns) for each in activities)
        is_overlapping = sum(each.end_ns - each.start_ns for each in activities) > _OVERLAPPING * busy_ns
        if is_overlapping and all(each.is_kernel for each in activities):  # a copy would not wait
            self._overlapping_call, self._hold_ns = call, min(_HOLD_NS * (len(activities) + 1), _MOST_HOLD_NS)
        return activities, busy_ns * 1e-9

    def __call__(self, call: Call) -> float:
        return self._trace(call)[1]

    def coverage(self, call: Call, reset: Call) -> Coverage:
        """It takes two calls, because recording alone costs the host a quarter of a millisecond."""
        host_s = host_timer(cuda_driver.synchronize)(call)
        reset()
        activities, device_s = self._trace(call)
        launching_s = sum(_MOST_TRANSFER_S if each.is_transfer else _MOST_LAUNCH_S for each in activities)
        return Coverage(device_s, host_s - device_s - launching_s)


@cache
def cupti_timer() -> CuptiTimer:
    """CUPTI takes one subscriber in a process."""
    return CuptiTimer()


def detach_cupti() -> None:
    """Even between recordings, it makes launches slower."""
    if cupti_timer.cache_info().currsize:
        cupti_timer().close()
        cupti_timer.cache_clear()
