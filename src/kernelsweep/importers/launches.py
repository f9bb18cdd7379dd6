"""From a profiler's figures for each launch to a row for each kernel."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kernelsweep.importers.reading import Device, Reading

_SCALES = {"n": 1e-9, "u": 1e-6, "m": 1e-3, "": 1.0, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
_SCALED_UNIT = re.compile(r"([numKMGT]?)(second|s|byte|hz)")
# nvprof's prefixes are powers of 1024.
_BINARY_UNITS = {f"{prefix}B": 1024.0**power for power, prefix in enumerate(("", *"KMGT"))}


class LaunchFigure(NamedTuple):
    device: Device
    kernel: str
    test: str
    value: float | None
    unit: str
    invocations: int = 1


def averages(figures: Iterable[LaunchFigure]) -> Iterator[Reading]:
    groups: dict[object, list[LaunchFigure]] = defaultdict(list)
    for figure in figures:
        base_unit, _ = _unscaled(figure.unit)
        groups[figure.device, figure.kernel, figure.test, base_unit, figure.value is None].append(figure)
    for group in groups.values():
        first = group[0]
        yield first.device.reading(first.test, first.kernel, _mean(group), first.unit)


def _mean(group: list[LaunchFigure]) -> float | None:
    """In the first launch's unit: the tool picks a prefix for each launch anew."""
    first = group[0]
    if len(group) == 1 or first.value is None:
        return first.value
    launches = sum(figure.invocations for figure in group)
    _, first_scale = _unscaled(first.unit)
    mean = sum(
        (figure.value or 0.0) * (_unscaled(figure.unit)[1] / first_scale) * (figure.invocations / launches)
        for figure in group
    )
    return float(f"{mean:.14g}") if math.isfinite(mean) else None


def _unscaled(unit: str) -> tuple[tuple[str, ...], float]:
    """`Gbyte/msecond` is 1e12 of (byte, s)."""
    names, scale = [], 1.0
    for position, part in enumerate(unit.split("/", 1)):
        if found := _SCALED_UNIT.fullmatch(part):
            scale *= _SCALES[found[1]] ** (-1 if position else 1)
            part = "s" if found[2] == "second" else found[2]
        elif part in _BINARY_UNITS and not position:
            scale, part = _BINARY_UNITS[part], "B"
        names.append(part)
    return tuple(names), scale
