"""One imported figure."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace


@dataclass(frozen=True)
class Reading:
    """A figure as its tool reported it. `value` is None exactly when `status` is `invalid`."""

    tool: str
    device_index: int
    device: str
    test: str
    case: str
    value: float | None
    unit: str
    status: str


COLUMNS = tuple(field.name for field in fields(Reading))


@dataclass(frozen=True)
class Device:
    """One device's part of a log; `index` tells devices of one name apart."""

    tool: str
    index: int = 0
    name: str = ""

    def reading(self, test: str, case: str, value: float | None, unit: str) -> Reading:
        status = "invalid" if value is None else "ok"
        return Reading(self.tool, self.index, self.name, test, case, value, unit, status)


class Devices:
    """Numbers the devices of a log in the order in which they appear."""

    def __init__(self, tool: str) -> None:
        self._tool = tool
        self._known: dict[object, Device] = {}
        self._latest: Device | None = None

    def start(self, name: str) -> Device:
        return self.named(name, run=object())

    def named(self, name: str, run: object) -> Device:
        """The same device again for the same name within the same `run`."""
        self._latest = self._known.setdefault((name, run), Device(self._tool, len(self._known), name))
        return self._latest

    def latest(self) -> Device:
        """An excerpt may lack the line that names its device."""
        return self._latest or self.start("")


def runs_apart(readings: Iterable[Reading]) -> Iterator[Reading]:
    """For tools that give each figure once in a run: one that comes again starts the next run."""
    runs: dict[int, tuple[int, set[tuple[str, str]]]] = {}
    fresh = itertools.count()
    for reading in readings:
        figure, run = (reading.test, reading.case), runs.get(reading.device_index)
        if not run or figure in run[1]:
            run = runs[reading.device_index] = (next(fresh), set())
        run[1].add(figure)
        yield replace(reading, device_index=run[0])


def join_readers(results: Iterable[Iterable[Reading]]) -> list[Reading]:
    """One file may hold a tool's text and its CSV; each tool's devices are numbered once, without gaps."""
    indices: dict[str, dict[tuple[int, int], int]] = defaultdict(dict)
    joined = []
    for reader, readings in enumerate(results):
        for reading in readings:
            known = indices[reading.tool]
            index = known.setdefault((reader, reading.device_index), len(known))
            joined.append(reading if index == reading.device_index else replace(reading, device_index=index))
    return joined
