import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from kernelsweep.measure import conditions
from kernelsweep.measure.conditions import GpuWatch, gpu_watches, idle_name, watch_gpus


def test_another_programs_load_is_flagged():
    """The watcher is a sibling of the load here, since a child's work would be its own."""
    code = "import time; from kernelsweep.measure.conditions import CpuWatch as W; w = W(); time.sleep(1)"
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
        try:
            flags = subprocess.check_output([sys.executable, "-c", f"{code}; print(*w.flags())"], text=True)
        finally:
            other.kill()
    assert flags.split() == ["busy_cpu"]


def test_a_live_childs_work_is_the_cells_own(monkeypatch):
    monkeypatch.setattr(psutil, "cpu_times", lambda: SimpleNamespace(user=0, nice=0, system=0, steal=0))
    before = conditions._cpu_seconds_of_others()
    code = "import time\nwhile time.process_time() < 0.3: pass\nprint(); input()"
    with subprocess.Popen(
        [sys.executable, "-uc", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        child.stdout.readline()
        own = before - conditions._cpu_seconds_of_others()
        child.kill()
    assert own > 0.25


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
    assert quiet.flags() == [] and quiet.joules_per_call(lambda: None, 0.01) is None
    nvml.nvmlDeviceGetComputeRunningProcesses = lambda handle: [SimpleNamespace(pid=2**22)]
    nvml.nvmlDeviceGetCurrentClocksThrottleReasons = lambda handle: 0x4
    busy = GpuWatch("bus")
    busy.look()
    assert busy.flags() == ["busy_gpu", "throttled"]


def test_a_graphics_process_that_starts_during_the_cell_is_seen(nvml):
    watch = GpuWatch("bus")
    nvml.nvmlDeviceGetGraphicsRunningProcesses = lambda handle: [SimpleNamespace(pid=2**22)]
    watch.look()
    assert watch.flags() == ["busy_gpu"]


@pytest.mark.parametrize("in_container", [False, True])
def test_an_idle_worker_is_no_company(nvml, in_container):
    code = (
        f"from kernelsweep.measure.processes import *; name_process({idle_name('test')!r}); print(); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-uc", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as idle:
        idle.stdout.readline()
        listed = [SimpleNamespace(pid=2**22 if in_container else idle.pid)]
        nvml.nvmlDeviceGetComputeRunningProcesses = lambda handle: listed
        assert GpuWatch("test").flags() == []
        listed.append(SimpleNamespace(pid=2**22 + 1))
        assert GpuWatch("test").flags() == ["busy_gpu"]
        idle.kill()


def test_a_child_that_has_the_gpu_open_is_no_company(nvml, monkeypatch):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        nvml.nvmlDeviceGetComputeRunningProcesses = lambda handle: [SimpleNamespace(pid=child.pid)]
        assert GpuWatch("bus").flags() == ["busy_gpu"]
        monkeypatch.setattr(
            conditions, "read_or_empty", lambda path: "/dev/nvidia0" * (str(child.pid) in path.parts)
        )
        assert GpuWatch("bus").flags() == []


def test_other_apis_find_their_card_by_name_and_a_missing_function_is_no_crash(nvml):
    watch_gpus("NVIDIA H100/PCIe/SSE2")
    assert gpu_watches() == []
    nvml.nvmlDeviceGetCount, nvml.nvmlDeviceGetHandleByIndex = lambda: 2, lambda index: index + 1
    nvml.nvmlDeviceGetName = {1: "NVIDIA T4", 2: "NVIDIA H100"}.get
    nvml.nvmlDeviceGetPciInfo = lambda handle: SimpleNamespace(busId=f"bus{handle}")
    watch_gpus("NVIDIA H100/PCIe/SSE2")
    assert len(gpu_watches()) == 1
    watch_gpus("")
