"""Which of a probe's devices a sweep measures, for the studies that have no back end among `backends`."""

from collections.abc import Mapping

from kernelsweep.backends.registry import all_backends
from kernelsweep.planning.grid import Grid

_LEFT_OUT = "this machine can only run it on the CPU, and the config's backends has none for the CPU"


def chosen_devices(grid: Grid, runs_on_cpu: Mapping[str, bool]) -> dict[str, str]:
    """Each device's name with its reason to be skipped, if any. Never empty, so that every test has a row."""
    wants_cpu = any(all_backends()[name].device == "cpu" for name in grid.backends)
    chosen = {name: "" for name, on_cpu in runs_on_cpu.items() if wants_cpu or not on_cpu}
    return chosen or dict.fromkeys(runs_on_cpu, _LEFT_OUT) or {"": ""}
