"""Cells prepare together and sample alone. A measurement marks its timed part with `alone()`."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import TypeVar

Runner = TypeVar("Runner", bound=Callable[..., object])


@dataclass
class Turns:
    """What a pool's worker puts behind this module's functions for the length of a cell."""

    take: Callable[[], AbstractContextManager[object]] = nullcontext
    waited_s: Callable[[], float] = float
    has_company: bool = False  # other cells may run outside this one's turns
    is_alone: bool = False
    borrowed_s: float = 0.0


_current = Turns()


@contextmanager
def taken_from(turns: Turns) -> Iterator[None]:
    global _current
    before, _current = _current, turns
    try:
        yield
    finally:
        _current = before


@contextmanager
def alone() -> Iterator[None]:
    """Have the machine to this process for the block. Outside a pool it only runs the block.

    Wait for the device before the block starts and before it ends. Blocks may nest.
    """
    if _current.is_alone:
        yield
        return
    with _current.take():
        _current.is_alone = True
        try:
            yield
        finally:
            _current.is_alone = False


def takes_turns(runner: Runner) -> Runner:
    """Marks a runner that times only within `alone()`. Any other has the machine for its whole cell."""
    vars(runner)["takes_turns"] = True
    return runner


def has_company() -> bool:
    """Whether other cells may use the machine, and its device's memory, between this one's turns."""
    return _current.has_company


def clock() -> float:
    """Seconds as if the cell had the machine to itself, for compile times and budgets outside `alone()`.

    It stands still while the cell waits or is paused. A shared build adds the time that it took to make.
    """
    while True:
        waited_s, now = _current.waited_s(), time.perf_counter()
        if waited_s == _current.waited_s():  # no pause fell between the two readings
            return now - waited_s + _current.borrowed_s


def borrow(seconds: float) -> None:
    """Another cell has done this much of this one's work."""
    _current.borrowed_s += seconds
