"""What Nsight Compute's text and CSV have in common: from launches' metrics to a row per kernel."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from kernelsweep.importers.launches import LaunchFigure, averages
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
DEVICE_NAME = "device__attribute_display_name"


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
    named = {m.device: replace(m.device, name=m.text) for m in metrics if m.name == DEVICE_NAME and m.text}

    def figure(metric: Metric) -> LaunchFigure:
        value = parse_grouped(metric.text)
        if value == 0 and metric.test == _EFFICIENCY and metric.launch in uniform:
            value = 100.0  # The tool prints 0 for 0 / 0, where nvprof prints 100.
        device = named.get(metric.device, metric.device)
        return LaunchFigure(device, metric.kernel, metric.test, value, metric.unit, metric.invocations)

    return averages(figure(metric) for metric in metrics if metric.name != DEVICE_NAME)
