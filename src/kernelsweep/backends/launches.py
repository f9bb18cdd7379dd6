"""The parts of one call, each with its time."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from kernelsweep.core.spec import Call
from kernelsweep.measure.timers import CuptiTimer

_FEWEST_CALLS, _MOST_CALLS, _BUDGET_S = 3, 50, 0.5


@dataclass(frozen=True)
class Launch:
    """`seconds` is that of all `count` launches together. `shape` says how a GPU ran them."""

    name: str
    seconds: float
    shape: str = ""
    count: int = 1


def _of_activity(activity: Any, kind: str) -> Launch:
    seconds = (activity.end - activity.start) * 1e-9
    if "KERNEL" not in kind:
        return Launch(kind.lower(), seconds, f"{activity.bytes:,} bytes")
    blocks = activity.grid_x * activity.grid_y * activity.grid_z
    threads = activity.block_x * activity.block_y * activity.block_z
    shape = (
        f"{blocks:,} x {threads} threads, {activity.registers_per_thread} registers, "
        f"{activity.static_shared_memory + activity.dynamic_shared_memory:,} B shared, "
        f"{activity.local_memory_per_thread:,} B local"
    )
    return Launch(activity.name, seconds, shape)


class CuptiLaunches(CuptiTimer):
    """Takes the place of the kernel timer, since CUPTI has one subscriber in a process."""

    def __init__(self) -> None:
        self._seen: list[tuple[int, Launch]] = []
        super().__init__()

    def _record(self, activities: list[Any]) -> None:
        super()._record(activities)
        names = {kind: kind.name for kind in self._kinds}
        self._seen += [
            (each.start, _of_activity(each, names[each.kind])) for each in activities if each.kind in names
        ]

    def of(self, call: Call) -> list[Launch]:
        self._seen.clear()
        self(call)
        return [launch for _, launch in sorted(self._seen, key=lambda seen: seen[0])]


def _merged(launches: list[Launch]) -> dict[tuple[str, str], Launch]:
    merged: dict[tuple[str, str], Launch] = {}
    for each in launches:
        if same := merged.get(key := (each.name, each.shape)):
            each = replace(same, seconds=same.seconds + each.seconds, count=same.count + 1)
        merged[key] = each
    return merged


def typical(of_one_call: Callable[[], list[Launch]]) -> list[Launch]:
    """Launches of one name and shape together, in order, with their median time over some calls."""
    of_one_call()
    calls: list[dict[tuple[str, str], Launch]] = []
    deadline = time.perf_counter() + _BUDGET_S
    while len(calls) < _FEWEST_CALLS or (len(calls) < _MOST_CALLS and time.perf_counter() < deadline):
        calls.append(_merged(of_one_call()))
    return [
        replace(launch, seconds=statistics.median(call[key].seconds for call in calls if key in call))
        for key, launch in calls[-1].items()
    ]
