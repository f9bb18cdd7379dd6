from dataclasses import replace

import pytest
from support import ROOT

from kernelsweep.machine import Machine
from kernelsweep.planning.config import load_config
from kernelsweep.planning.grid import Grid
from kernelsweep.planning.plan import make_plan
from kernelsweep.probes import Fact

GPU = {"major": 9, "minor": 0, "memory_bytes": 1 << 36}


class GpuMachine(Machine):
    """This machine as if it had a GPU and its tools, less those in `missing`."""

    def __init__(self, missing):
        super().__init__(cache=None)
        self.missing = missing

    def __getitem__(self, name):
        if name not in ("cuda", "cupy", "cupti", "ncu", "cuobjdump"):
            return super().__getitem__(name)
        fact = Fact("Test GPU", name, GPU)
        return replace(fact, missing=f"{name} is not installed") if name in self.missing else fact


@pytest.fixture
def gpu_plan():
    def plan(hydra, missing=()):
        config = load_config({"sweep": "smoke", "hydra": hydra}, ROOT / "config")
        return make_plan(Grid(config, GpuMachine(missing), ROOT / "kernels"))

    return plan
