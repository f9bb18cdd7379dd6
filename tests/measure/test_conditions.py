import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from kernelsweep.measure.conditions import CpuWatch, GpuWatch


def test_another_programs_load_is_flagged():
    other = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    try:
        watch = CpuWatch()
        time.sleep(1)
        assert watch.flags() == ["busy_cpu"]
    finally:
        other.kill()
        other.wait()


class Unsupported(Exception):
    pass


def unsupported(*_):
    raise Unsupported


@pytest.fixture
def nvml(monkeypatch):
    fake = SimpleNamespace(
        NVMLError=Unsupported,
        nvmlInit=lambda: None,
        nvmlDeviceGetHandleByPciBusId=lambda bus_id: "handle",
        nvmlDeviceGetComputeRunningProcesses=lambda handle: [],
        nvmlDeviceGetCurrentClocksThrottleReasons=lambda handle: 0x1,  # idle, which is no throttling
        nvmlDeviceGetTotalEnergyConsumption=unsupported,
    )
    monkeypatch.setitem(sys.modules, "pynvml", fake)
    return fake


def test_a_shared_or_throttled_gpu_is_flagged(nvml):
    quiet = GpuWatch("bus")
    quiet.look()
    assert quiet.flags() == []
    nvml.nvmlDeviceGetComputeRunningProcesses = lambda handle: ["someone"]
    nvml.nvmlDeviceGetCurrentClocksThrottleReasons = lambda handle: 0x4
    busy = GpuWatch("bus")
    busy.look()
    assert busy.flags() == ["busy_gpu", "throttled"]


def test_energy_comes_from_a_coarse_counter_or_not_at_all(nvml):
    calls = []
    assert GpuWatch("bus").joules_per_call(lambda: calls.append(1), 0.01) is None
    nvml.nvmlDeviceGetTotalEnergyConsumption = lambda handle: (len(calls) + 3) // 7 * 7 * 250
    assert GpuWatch("bus").joules_per_call(lambda: calls.append(1), 0.01) == pytest.approx(0.25)
