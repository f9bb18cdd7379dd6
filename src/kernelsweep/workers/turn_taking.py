"""Gives the machine to one cell for its samples, by pausing every other process of the pool."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from kernelsweep.measure.processes import Family, send_signal
from kernelsweep.workers import timeline
from kernelsweep.workers.gpu_probe import GpuProbe
from kernelsweep.workers.ordering import ratio_of
from kernelsweep.workers.seats import Seat, Seats

# If the GPU stays busy for this long, the others run for as long again. So a hung kernel meets its time-out.
_PATIENCE_S = 0.05
_QUIET_LOOKS, _BETWEEN_LOOKS_S = 2, 0.001


class TurnTaking:
    def __init__(self, seats: Seats, owner: int) -> None:
        self._seats, self._changed = seats, seats.changed
        self._pool, self._neighbours = Family(os.getpid()), Family(owner, without=os.getppid())
        self._probe = GpuProbe()
        self._queue: list[Seat] = []
        self._holder: Seat | None = None
        self._chores, self._is_backing_off = 0, False

    @contextmanager
    def between(self) -> Iterator[None]:
        """For what the server does that pausing cannot stop, such as starting or ending a process."""
        with self._changed:
            self._changed.wait_for(lambda: self._is_backing_off or not (self._holder or self._next()))
            self._chores += 1
        try:
            yield
        finally:
            with self._changed:
                self._chores -= 1
                self._changed.notify_all()

    @contextmanager
    def turn(self, seat: Seat) -> Iterator[None]:
        with ExitStack() as stack:
            with seat.waiting():
                stack.enter_context(self._first_in_line(seat))
                if self._seats.may_have_company(seat):
                    with timeline.span("clearing the machine"):
                        stack.enter_context(self._cleared_for(seat))
            with timeline.span("turn"):
                yield

    def _next(self) -> Seat | None:
        return next((seat for seat in self._queue if not self._is_early(seat)), None)

    def _is_early(self, seat: Seat) -> bool:
        """The sides of a ratio take their repeats in step, so that drift meets them alike."""
        job = seat.job
        assert job
        return any(
            other.job.repeat < job.repeat and ratio_of(other.job) == ratio_of(job)
            for other in self._seats.running
            if other.job and not other.wants_value  # which this very cell may be making
        )

    @contextmanager
    def _first_in_line(self, seat: Seat) -> Iterator[None]:
        with self._changed:
            self._queue.append(seat)
            self._changed.wait_for(lambda: not self._holder and self._next() is seat)
            self._holder, seat.has_turn = seat, True
            with timeline.span("waiting for processes to start or end"):
                self._changed.wait_for(lambda: not self._chores)
        try:
            yield
        finally:
            with self._changed:
                self._queue.remove(seat)
                self._holder, seat.has_turn = None, False
                self._changed.notify_all()

    @contextmanager
    def _cleared_for(self, seat: Seat) -> Iterator[None]:
        """Work that a paused process has sent to the GPU goes on, and must end first."""
        while True:
            if seat.is_on_gpu and self._others_may_use_gpu():
                self._probe.open()
            self._wait_for_neighbours()
            with self._others_paused(seat):
                if not (seat.is_on_gpu and self._others_may_use_gpu()) or self._probe.is_idle(_PATIENCE_S):
                    yield
                    return
            self._back_off()

    def _others_may_use_gpu(self) -> bool:
        """A cell waits for the device before it asks for a turn."""
        with self._changed:
            return any(
                other.job.is_on_nvidia
                for other in self._seats.running
                if other.job and other not in self._queue and not other.wants_value
            )

    @timeline.span("waiting for Snakemake")
    def _wait_for_neighbours(self) -> None:
        """Snakemake and its jobs cannot be paused, since the user's shell would take that for Ctrl-Z.

        They get no answer from the pool until the turn is over, so once they sleep they stay asleep.
        """
        quiet_looks = 0
        while quiet_looks < _QUIET_LOOKS:
            is_asleep = self._neighbours.is_asleep()
            quiet_looks = quiet_looks + 1 if is_asleep else 0
            time.sleep(_BETWEEN_LOOKS_S if is_asleep else 5 * _BETWEEN_LOOKS_S)

    @contextmanager
    def _others_paused(self, seat: Seat) -> Iterator[None]:
        with self._changed:
            others = [other for other in self._seats.running if other is not seat]
            for other in others:
                if other.pid:
                    send_signal(other.pid, signal.SIGSTOP)
                other.stop_clock()
        seat.has_paused_others = bool(others)
        with self._pool.paused(but=seat.pid):
            try:
                yield
            finally:
                seat.has_paused_others = False
                for other in others:
                    other.start_clock()

    @timeline.span("backing off from a busy GPU")
    def _back_off(self) -> None:
        with self._changed:
            self._is_backing_off = True
            self._changed.notify_all()
        time.sleep(_PATIENCE_S)
        with self._changed:
            self._is_backing_off = False
            self._changed.wait_for(lambda: not self._chores)
