"""What a cell's process does around its runner. This module is part of every cell's key."""

import os
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from pkgutil import resolve_name

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.errors import Skip, UserError, describe_error
from kernelsweep.machine import cpus
from kernelsweep.measure import turns
from kernelsweep.measure.conditions import note_processor_use, start_watch
from kernelsweep.measure.pinning import pin
from kernelsweep.measure.processes import Family, threads_of


def _takes_turns(job: Job, runner: Callable[[Job], Outcome]) -> bool:
    """On another maker's GPU, a pool cannot tell when a paused process's work has ended."""
    is_on_host = job.computes_on_cpu or job.device_kind == "cuda_compiler"
    return getattr(runner, "takes_turns", False) and (is_on_host or job.is_on_nvidia)


def _run_runner(job: Job) -> Outcome:
    try:
        runner = resolve_name(job.runner)
        with nullcontext() if _takes_turns(job, runner) else turns.alone():
            return runner(job)
    except Skip as skip:
        return Outcome(status="skipped", reason=str(skip), retry=skip.retry)
    except (Exception, SystemExit) as error:
        if not isinstance(error, UserError):
            traceback.print_exc()
        return Outcome(status="failed", reason=describe_error(error))


@contextmanager
def _moved(family: Family, origin: int, target: int) -> Iterator[None]:
    """Every thread of the cell that is held to the CPU `origin` runs on `target` meanwhile."""

    def move(old: int, new: int) -> None:
        if old == new:
            return
        for pid in (family.root, *family.parents()):
            for thread in threads_of(pid):
                with suppress(OSError):  # it has just ended
                    if os.sched_getaffinity(thread) == {old}:
                        os.sched_setaffinity(thread, {new})

    move(origin, target)
    try:
        yield
    finally:
        move(target, origin)


def run(job: Job, pool: turns.Turns, run_family: Family, place: int = 0) -> Outcome:
    """Pinned and watched. `place` tells it from the other cells that prepare at the same time."""
    cores = job.cell.cores if job.device_kind == "cpu" else None
    pin(cores)
    watch, family = start_watch(job, run_family), Family(os.getpid())
    # All cells of one core sample on the same CPU, but need not queue for it while they prepare.
    own = cpus.choose(1)[0]
    neighbours = cpus.beside(own) if cores == 1 else [own]
    spare = neighbours[place % len(neighbours)]

    @contextmanager
    def take_turn() -> Iterator[None]:
        with pool.take(), _moved(family, spare, own), watch.turn():
            yield

    with (
        _moved(family, own, spare),
        turns.taken_from(replace(pool, take=take_turn if job.is_timed else nullcontext)),
    ):
        outcome = _run_runner(job)
    note_processor_use(job, outcome)
    watch.note(outcome)
    return outcome
