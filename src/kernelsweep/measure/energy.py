"""Energy per call, from a counter that moves only about ten times a second."""

import threading
import time
from collections.abc import Callable, Sequence

import numpy as np

from kernelsweep.measure.state import no_garbage_collection

_POLL_S, _WINDOW_S, _PATIENCE_S = 1e-3, 0.15, 1.0
# When the counter was seen to have moved, and its millijoules.
Step = tuple[float, int]


def joules_between(steps: Sequence[Step], call_ends: Sequence[float]) -> float | None:
    """The mean over the whole calls between the first step and the last. None until they fill the window."""
    ends = [end for end in call_ends if steps and steps[0][0] <= end <= steps[-1][0]]
    if not ends or ends[-1] - ends[0] < _WINDOW_S:
        return None
    first, last = np.interp([ends[0], ends[-1]], *np.transpose(steps))
    return float(last - first) / 1e3 / (len(ends) - 1)


def _watch(read: Callable[[], int | None], steps: list[Step], stop: threading.Event) -> None:
    last = read()
    while not stop.wait(_POLL_S):
        if (millijoules := read()) is not None and millijoules != last:
            steps.append((time.perf_counter(), millijoules))
            last = millijoules


@no_garbage_collection()
def joules_per_call(
    read: Callable[[], int | None], call_and_wait: Callable[[], object], call_s: float
) -> float | None:
    """Over calls that run back to back. A thread times the counter's steps, which a long call would hide."""
    if read() is None:
        return None
    steps: list[Step] = []
    ends: list[float] = []
    stop, seen = threading.Event(), 0
    (watcher := threading.Thread(target=_watch, args=(read, steps, stop))).start()
    try:
        deadline = time.perf_counter() + _PATIENCE_S + 4 * call_s
        while time.perf_counter() < deadline:
            call_and_wait()
            ends.append(time.perf_counter())
            if seen < (seen := len(steps)) and (joules := joules_between(steps[:seen], ends)) is not None:
                return joules
        return None
    finally:
        stop.set()
        watcher.join()
