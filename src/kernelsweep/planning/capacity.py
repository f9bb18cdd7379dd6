"""Whether a cell's work fits the machine, in memory and in time."""

import math

from kernelsweep.core.cell import Cell
from kernelsweep.core.spec import Cost, Spec
from kernelsweep.machine.facts import Machine

# The host keeps two sets of inputs, the device's copy or the outputs read back, and a reference.
_HOST_COPIES, _DEVICE_COPIES = 3.5, 1.1
_SHARE_BESIDE_WORKERS = 0.4


def host_bytes(cost: Cost) -> float:
    return _HOST_COPIES * float(cost.footprint)


class Capacity:
    """That of one device, named by its probe, and of its host."""

    def __init__(self, machine: Machine, device: str, most_gflop_per_core: float) -> None:
        host, details = machine["cpu"].details, machine[device].details
        self._cores, self._host_memory = host["cores"], host["memory_bytes"]
        self._device_memory = details.get("memory_bytes", math.inf)
        self.is_software = bool(details.get("software"))
        self._runs_on_cpu = device == "cpu" or self.is_software
        self._most_gflop_per_core = most_gflop_per_core

    def needs_room(self, cost: Cost) -> bool:
        """Whether the work may not fit beside idle workers and shared values."""
        shares = host_bytes(cost) / self._host_memory, cost.footprint / self._device_memory
        return max(shares) > _SHARE_BESIDE_WORKERS

    def why_too_large(self, cell: Cell, spec: Spec, cost: Cost) -> str:
        """Empty if the cell fits."""
        if cell.cores and cell.cores > self._cores:
            return f"needs {cell.cores} cores, and this machine has {self._cores}"
        for what, needed, present in (
            ("host memory", host_bytes(cost), self._host_memory),
            ("device memory", _DEVICE_COPIES * cost.footprint, self._device_memory),
        ):
            if needed > present:
                return (
                    f"needs {needed / 2**30:,.1f} GiB of {what}, and this machine has {present / 2**30:.1f}"
                )
        slowdown = spec.cpu_slowdown.get(cell.variant, 1)
        if self.is_software:
            slowdown = max(slowdown, spec.cpu_slowdown.get("software", 1))
        per_core = slowdown * cost.flops / 1e9 / (cell.cores or self._cores)
        if self._runs_on_cpu and per_core > self._most_gflop_per_core:
            verb = "is" if slowdown == 1 else "takes as long as"
            return f"one call {verb} {per_core:,.0f} GFLOP a core, above the config's cpu_gflop_per_core"
        return ""
