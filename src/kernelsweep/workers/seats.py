"""Which jobs run at once: as many as the cores and the memory allow, under the machine's lock."""

import fcntl
import itertools
import os
import struct
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from kernelsweep.core.cell import Job
from kernelsweep.core.files import memory_file
from kernelsweep.machine.limits import free_memory
from kernelsweep.machine.locks import take_machine_lock
from kernelsweep.workers import timeline
from kernelsweep.workers.ordering import variant_of

# The rest is for idle workers, shared values and whatever the estimates miss.
_SHARE_OF_MEMORY = 0.6
# What a worker takes before its arrays, of the host and of a GPU.
_WORKER_BYTES = 1 << 29


class Cancelled(Exception):
    """Whoever asked for the job has gone."""


class Seat:
    """A job's place in the pool, with a clock that stands still while it waits. A `Call` has no `job`."""

    def __init__(self, job: Job | None, is_solitary: bool, changed: threading.Condition) -> None:
        self.job, self.is_solitary, self._changed = job, is_solitary, changed
        self.bytes = _WORKER_BYTES + (job.options.get("host_bytes", 0) if job else 0)
        self.is_on_gpu = job is not None and job.device_kind != "cpu"
        self.place, self.pid = 0, 0
        self.wants_value = self.has_turn = self.has_paused_others = False
        self.started = self._stopped_at = time.perf_counter()
        self._waits, self._waited_s = 0, 0.0
        self.waited_file = memory_file("waited")  # for the worker's own clock
        os.ftruncate(self.waited_file, struct.calcsize("d"))

    def stop_clock(self) -> None:
        with self._changed:
            if not self._waits:
                self._stopped_at = time.perf_counter()
            self._waits += 1

    def start_clock(self) -> None:
        with self._changed:
            self._waits -= 1
            if not self._waits and self.waited_file >= 0:
                self._waited_s += time.perf_counter() - self._stopped_at
                os.pwrite(self.waited_file, struct.pack("d", self._waited_s), 0)

    @contextmanager
    def waiting(self) -> Iterator[None]:
        self.stop_clock()
        try:
            yield
        finally:
            self.start_clock()

    @contextmanager
    def waiting_for_value(self) -> Iterator[None]:
        with self._changed:
            self.wants_value = True
            self._changed.notify_all()
        try:
            with self.waiting(), timeline.span("waiting for a value"):
                yield
        finally:
            self.wants_value = False

    def running_s(self) -> float:
        with self._changed:
            now = self._stopped_at if self._waits else time.perf_counter()
            return now - self.started - self._waited_s

    def close(self) -> None:
        with self._changed:
            os.close(self.waited_file)
            self.waited_file = -1


class Seats:
    """`changed` guards `running`. Without a `lock`, the pool's owner holds the machine."""

    def __init__(self, at_once: int, lock: int | None) -> None:
        self.changed = threading.Condition()
        self.running: list[Seat] = []
        self._at_once, self._host_bytes = at_once, free_memory()
        self._queue: list[Seat] = []
        self._is_closed = False
        self._lock, self._locking = lock, threading.Lock()
        self._lock_users, self._is_exclusive = 0, False

    def may_have_company(self, seat: Seat) -> bool:
        return self._at_once > 1 and not seat.is_solitary

    def close(self) -> None:
        with self.changed:
            self._is_closed = True
            self.changed.notify_all()

    @contextmanager
    def taken(self, job: Job | None, *, is_solitary: bool = False) -> Iterator[Seat]:
        """A solitary job has no other beside it."""
        seat = Seat(job, is_solitary, self.changed)
        seat.stop_clock()
        try:
            with self._machine_locked(exclusive=job is not None and job.is_timed):
                self._wait_for_room(seat)
                seat.start_clock()
                try:
                    yield seat
                finally:
                    with self.changed:
                        self.running.remove(seat)
                        self.changed.notify_all()
        finally:
            seat.close()

    @contextmanager
    def _machine_locked(self, *, exclusive: bool) -> Iterator[None]:
        if self._lock is None:
            yield
            return
        with self._locking:
            with self.changed:
                # Changing a shared lock gives it up for a moment, so the jobs that rely on it end first.
                self.changed.wait_for(lambda: not self._lock_users or self._is_exclusive or not exclusive)
                self._lock_users += 1
                is_first = self._lock_users == 1
            if is_first:
                take_machine_lock(self._lock, shared=not exclusive)
                self._is_exclusive = exclusive
        try:
            yield
        finally:
            with self.changed:
                self._lock_users -= 1
                if not self._lock_users:
                    fcntl.flock(self._lock, fcntl.LOCK_UN)
                self.changed.notify_all()

    def _wait_for_room(self, seat: Seat) -> None:
        with self.changed:
            self._queue.append(seat)
            self.changed.wait_for(lambda: self._is_closed or (self._next() is seat and self._fits(seat)))
            self._queue.remove(seat)
            self.changed.notify_all()
            if self._is_closed:
                raise Cancelled
            places = {each.place for each in self.running}
            seat.place = next(place for place in itertools.count() if place not in places)
            self.running.append(seat)

    def _next(self) -> Seat | None:
        """A cell lets others pass while a running one compiles its kernels, since it can take that worker."""
        compiling = {variant_of(each.job) for each in self.running if each.job and each.job.worker}
        return next(
            (each for each in self._queue if not each.job or variant_of(each.job) not in compiling), None
        )

    def _fits(self, seat: Seat) -> bool:
        if not self.running:
            return True
        together = [*self.running, seat]
        if len(together) > self._at_once or any(each.is_solitary for each in together):
            return False
        if sum(each.bytes for each in together) > _SHARE_OF_MEMORY * self._host_bytes:
            return False
        if not (seat.job and seat.is_on_gpu):
            return True
        device_bytes = seat.job.details.get("memory_bytes", float("inf"))
        return sum(each.bytes for each in together if each.is_on_gpu) <= _SHARE_OF_MEMORY * device_bytes
