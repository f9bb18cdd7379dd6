from dataclasses import replace

import pytest
from support import plan_for

from kernelsweep.core.probe import Fact
from kernelsweep.machine.facts import Machine
from kernelsweep.planning.registry import all_probes

GPU = {"major": 9, "minor": 0, "memory_bytes": 1 << 36}


class GpuMachine(Machine):
    """This machine as if it had a GPU and its tools, less those in `missing`."""

    def __init__(self, missing):
        super().__init__(all_probes(), cache=None)
        self.missing = missing

    def __getitem__(self, name):
        if name not in ("cuda", "cupy", "cupti", "ncu", "cuobjdump"):
            return super().__getitem__(name)
        fact = Fact("Test GPU", name, GPU)
        return replace(fact, missing=f"{name} is not installed") if name in self.missing else fact


@pytest.fixture
def gpu_plan():
    return lambda hydra, missing=(): plan_for(hydra, on=GpuMachine(missing))
