"""What Nsight Compute's text and CSV have in common: from launches' metrics to a row per kernel."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from kernelsweep.importers.log import snake_case
from kernelsweep.importers.numbers import parse_count, parse_decimal, parse_grouped
from kernelsweep.importers.reading import Device, Devices, Reading

_EFFICIENCY = "branch_efficiency"
_ALIASES = {"smsp__sass_average_branch_targets_threads_uniform.pct": _EFFICIENCY}
# Where any of these is zero, no branch diverged.
_BRANCH_COUNTS = (
    "smsp__sass_branch_targets.sum",
    "smsp__sass_branch_targets_threads_divergent.sum",
    "branch_instructions",
    "avg_divergent_branches",
)
_SCALES = {"n": 1e-9, "u": 1e-6, "m": 1e-3, "": 1.0, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
_SCALED_UNIT = re.compile(r"([numKMGT]?)(second|s|byte|hz)")


class Metric(NamedTuple):
    device: Device
    kernel: str
    launch: object
    name: str
    unit: str
    text: str
    invocations: int = 1

    @property
    def test(self) -> str:
        return _ALIASES.get(self.name, self.name) if "__" in self.name else snake_case(self.name)


def ncu_device(devices: Devices, number: str, capability: str, process: object) -> Device:
    """Nsight Compute prints the GPU's number and compute capability; old versions print neither."""
    index, version = parse_count(number), parse_decimal(capability)
    name = number if index is None else f"GPU {index}"
    if version:
        name = f"{name} (CC {version:.1f})".strip()
    return devices.named(name, run=process)


def kernel_averages(metrics: list[Metric]) -> Iterator[Reading]:
    uniform = {m.launch for m in metrics if m.test in _BRANCH_COUNTS and parse_grouped(m.text) == 0}
    groups: dict[object, list[tuple[Metric, float | None]]] = defaultdict(list)
    for metric in metrics:
        value = parse_grouped(metric.text)
        if value == 0 and metric.test == _EFFICIENCY and metric.launch in uniform:
            value = 100.0  # The tool prints 0 for 0 / 0, where nvprof prints 100.
        base_unit, _ = _unscaled(metric.unit)
        groups[metric.device, metric.kernel, metric.test, base_unit, value is None].append((metric, value))
    for group in groups.values():
        first = group[0][0]
        yield first.device.reading(first.test, first.kernel, _mean(group), first.unit)


def _mean(group: list[tuple[Metric, float | None]]) -> float | None:
    """In the first launch's unit: the tool picks a prefix for each launch anew."""
    first, first_value = group[0]
    if len(group) == 1 or first_value is None:
        return first_value
    launches = sum(metric.invocations for metric, _ in group)
    _, first_scale = _unscaled(first.unit)
    mean = sum(
        (value or 0.0) * (_unscaled(metric.unit)[1] / first_scale) * (metric.invocations / launches)
        for metric, value in group
    )
    return float(f"{mean:.14g}") if math.isfinite(mean) else None


def _unscaled(unit: str) -> tuple[tuple[str, ...], float]:
    """`Gbyte/msecond` is 1e12 of (byte, s)."""
    names, scale = [], 1.0
    for position, part in enumerate(unit.split("/", 1)):
        if found := _SCALED_UNIT.fullmatch(part):
            scale *= _SCALES[found[1]] ** (-1 if position else 1)
            part = "s" if found[2] == "second" else found[2]
        names.append(part)
    return tuple(names), scale
