"""Moves a buffer between the host and the device in each way that OpenCL offers, under the host's clock."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyopencl as cl

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.machine import cpus
from kernelsweep.measure.check import Check, Expected, compare
from kernelsweep.measure.timers import host_timer
from kernelsweep.studies.device.catalogue import (
    FROM_MAPPED,
    MAP,
    READ,
    TO_MAPPED,
    UNMAP,
    WRITE,
    DeviceOptions,
)
from kernelsweep.studies.device.session import Session
from kernelsweep.studies.shared.series import Series, wrong

Sampler = Callable[[], float]


class Transfers:
    """Each way of moving data returns the seconds of its timed part, the wait for the queue included."""

    def __init__(self, session: Session, length: int) -> None:
        self._session, self._queue = session, session.queue
        self._timed = host_timer(session.queue.finish)
        self._pattern = np.random.default_rng(0).integers(1, 2**32, length // 4, np.uint32)
        self._host = np.zeros_like(self._pattern)
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR
        self._buffer = cl.Buffer(session.context, flags, length)
        # Checks go through a second buffer, so that data which only reached a staging area does not pass.
        self._witness = session.upload(self._host)

    def write(self, blocking: bool) -> float:
        return self._timed(
            partial(cl.enqueue_copy, self._queue, self._buffer, self._pattern, is_blocking=blocking)
        )

    def read(self, blocking: bool) -> float:
        return self._timed(
            partial(cl.enqueue_copy, self._queue, self._host, self._buffer, is_blocking=blocking)
        )

    def through_mapping(self, writing: bool, timed_part: str) -> float:
        flags = cl.map_flags.WRITE if writing else cl.map_flags.READ
        arguments = (self._queue, self._buffer, flags, 0, self._pattern.shape, self._pattern.dtype)
        views: list[np.ndarray] = []
        seconds = {"map": self._timed(lambda: views.append(cl.enqueue_map_buffer(*arguments)[0]))}
        (view,) = views
        target, source = (view, self._pattern) if writing else (self._host, view)
        seconds["copy"] = self._timed(partial(np.copyto, target, source))
        seconds["unmap"] = self._timed(partial(view.base.release, self._queue))  # type: ignore[union-attr]
        return seconds[timed_part]

    def check(self, case: str, to_device: bool, move: Sampler) -> Check:
        self._host[:] = 0
        cl.enqueue_copy(self._queue, self._witness, self._host if to_device else self._pattern)
        cl.enqueue_copy(self._queue, self._buffer, self._witness).wait()
        move()
        if to_device:
            cl.enqueue_copy(self._queue, self._witness, self._buffer)
            cl.enqueue_copy(self._queue, self._host, self._witness)
        if np.array_equal(self._host, self._pattern):  # much quicker than measuring the distance
            return Check(True, 0.0)
        return compare(case, self._host, Expected(self._pattern, tolerance=0.0))


def measure(job: Job[DeviceOptions]) -> Outcome:
    session = Session(job)
    length = session.fitting(job.cell.size)
    transfers = Transfers(session, length)
    ways: list[tuple[str, bool, Sampler]] = [
        (WRITE, True, partial(transfers.write, True)),
        (READ, False, partial(transfers.read, True)),
        (f"{WRITE} non-blocking", True, partial(transfers.write, False)),
        (f"{READ} non-blocking", False, partial(transfers.read, False)),
        (MAP, False, partial(transfers.through_mapping, False, "map")),
        (FROM_MAPPED, False, partial(transfers.through_mapping, False, "copy")),
        (UNMAP, True, partial(transfers.through_mapping, True, "unmap")),
        (TO_MAPPED, True, partial(transfers.through_mapping, True, "copy")),
    ]
    series, checks = [], []
    for case, to_device, move in ways:
        checks.append(transfers.check(case, to_device, move))
        if not checks[-1].passed:
            return wrong(checks[-1])
        series.append(Series(case, session.collect(move), length))
    in_cache = length <= cpus.cache_bytes(cpus.ALLOWED)  # of the host, where every transfer starts or ends
    return session.outcome(series, series[0], checks, timer="host", bytes=length, in_cache=in_cache)
