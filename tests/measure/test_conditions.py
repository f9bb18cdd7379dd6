import os
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from kernelsweep.core.cell import Outcome
from kernelsweep.measure import conditions, turns
from kernelsweep.measure.conditions import CpuWatch, GpuWatch, Watch
from kernelsweep.measure.processes import Family, idle_name

WATCHING = """
import time
from kernelsweep.measure.conditions import CpuWatch
watch = CpuWatch()
with watch.watching():
    time.sleep(1)
print(watch.was_busy)
"""


@pytest.mark.slow
def test_another_programs_load_is_flagged():
    """The watcher is a sibling of the load here, since a child's work would be its own."""
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
        try:
            assert subprocess.check_output([sys.executable, "-c", WATCHING], text=True) == "True\n"
        finally:
            other.kill()


@pytest.fixture
def machine_time(monkeypatch):
    spent = SimpleNamespace(user=0, nice=0, system=0, steal=0)
    monkeypatch.setattr(psutil, "cpu_times", lambda: spent)
    return spent


def test_only_the_load_during_a_turn_counts(machine_time):
    watch = CpuWatch()
    for _ in range(2):
        machine_time.user += 100
        with watch.watching():
            pass
    assert not watch.was_busy
    with watch.watching():
        machine_time.user += 100
    assert watch.was_busy


@pytest.mark.parametrize(("others_s", "by_times"), [(100, True), (100, False), (0, True)])
def test_a_skip_is_tried_again_only_if_it_rests_on_disturbed_times(
    machine_time, monkeypatch, others_s, by_times
):
    monkeypatch.setattr(conditions, "_watch", watch := Watch(Family(os.getpid())))
    with watch.turn():
        machine_time.user += others_s
        if by_times:
            conditions.refusal_of_times("it misses work")
    watch.note(outcome := Outcome(status="skipped", reason="why"))
    assert outcome.retry == ("not final" in outcome.reason) == (bool(others_s) and by_times)


def test_a_live_childs_work_is_the_cells_own(machine_time):
    watch, code = CpuWatch(), "import time\nwhile time.process_time() < 0.3: pass\nprint(); input()"
    with watch.watching():
        child = subprocess.Popen([sys.executable, "-uc", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        child.stdout.readline()
        machine_time.user += 0.3
    child.communicate(b"\n")
    assert not watch.was_busy and watch._all_s - watch._own_s < 0.05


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
        nvmlDeviceGetGraphicsRunningProcesses=lambda handle: [],
        nvmlDeviceGetCurrentClocksThrottleReasons=lambda handle: 0x1,  # idle, which is no throttling
        nvmlDeviceGetTotalEnergyConsumption=unsupported,
    )
    monkeypatch.setitem(sys.modules, "pynvml", fake)
    monkeypatch.setattr(conditions, "_has_gpu_open", lambda pid: False)
    return fake


def noted(root=None):
    """A turn's flags of the GPU, and those that went unchecked."""
    watch, outcome = Watch(Family(root or os.getpid())), Outcome()
    watch.watch_gpus("", "test")
    with watch.turn():
        pass
    watch.note(outcome)
    return [flag for flag in outcome.flags if flag != "busy_cpu"], outcome.details.get("unchecked", [])


def test_a_shared_or_throttled_gpu_is_flagged(nvml):
    assert noted() == ([], []) and GpuWatch("bus").joules_per_call(lambda: None, 0.01) is None
    nvml.nvmlDeviceGetComputeRunningProcesses = lambda handle: [SimpleNamespace(pid=2**22)]
    nvml.nvmlDeviceGetCurrentClocksThrottleReasons = lambda handle: 0x4
    assert noted() == (["busy_gpu", "throttled"], [])


@pytest.mark.parametrize(
    ("refused", "unchecked"),
    [
        ("nvmlDeviceGetComputeRunningProcesses", ["busy_gpu"]),
        ("nvmlDeviceGetGraphicsRunningProcesses", ["busy_gpu"]),
        ("nvmlDeviceGetCurrentClocksThrottleReasons", ["throttled"]),
        ("nvmlDeviceGetHandleByPciBusId", ["busy_gpu", "throttled"]),
    ],
)
def test_what_nvml_refuses_to_tell_is_recorded_as_unchecked(nvml, refused, unchecked):
    setattr(nvml, refused, unsupported)
    assert noted() == ([], unchecked)


def test_a_turn_waits_a_while_for_the_clocks_that_other_cells_have_lowered(nvml, monkeypatch):
    monkeypatch.setattr(conditions, "_MOST_RECOVERY_S", 0.05)
    reasons = iter([0x4, 0x4])
    nvml.nvmlDeviceGetCurrentClocksThrottleReasons = lambda handle: next(reasons, 0)
    with turns.taken_from(turns.Turns(has_company=True)):
        assert noted() == ([], [])
        nvml.nvmlDeviceGetCurrentClocksThrottleReasons = lambda handle: 0x4
        assert noted() == (["throttled"], [])


def test_a_list_of_processes_that_lacks_even_the_cell_proves_nothing(nvml, monkeypatch):
    monkeypatch.setattr(conditions, "_has_gpu_open", lambda pid: True)
    assert noted() == ([], ["busy_gpu"])


def test_a_graphics_process_that_starts_during_the_turn_is_seen(nvml):
    lists = iter([[], [SimpleNamespace(pid=2**22)]])
    nvml.nvmlDeviceGetGraphicsRunningProcesses = lambda handle: next(lists)
    assert noted() == (["busy_gpu"], [])


@pytest.mark.parametrize("in_container", [False, True])
@pytest.mark.parametrize("whose", ["this run's", "another run's idle"])
def test_a_worker_is_no_company(nvml, monkeypatch, in_container, whose):
    name = "ks-cell" if whose == "this run's" else idle_name("test")
    code = f"from kernelsweep.measure.processes import *; name_process({name!r}); print(); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([sys.executable, "-uc", code], **pipes) as worker,
        subprocess.Popen("cat", **pipes) as other,
    ):
        worker.stdout.readline()
        monkeypatch.setattr(conditions, "_has_gpu_open", lambda pid: pid == worker.pid)
        root = os.getpid() if whose == "this run's" else other.pid
        listed = [SimpleNamespace(pid=2**22 if in_container else worker.pid)]
        nvml.nvmlDeviceGetComputeRunningProcesses = lambda handle: listed
        assert noted(root) == ([], [])
        listed.append(SimpleNamespace(pid=2**22 + 1))
        assert noted(root) == (["busy_gpu"], [])
        worker.kill()


def test_other_apis_find_their_card_by_name_and_a_missing_function_is_no_crash(nvml):
    watch = Watch(Family(os.getpid()))
    watch.watch_gpus("NVIDIA H100/PCIe/SSE2", "")
    assert watch.gpus == []
    nvml.nvmlDeviceGetCount, nvml.nvmlDeviceGetHandleByIndex = lambda: 2, lambda index: index + 1
    nvml.nvmlDeviceGetName = {1: "NVIDIA T4", 2: "NVIDIA H100"}.get
    nvml.nvmlDeviceGetPciInfo = lambda handle: SimpleNamespace(busId=f"bus{handle}")
    watch.watch_gpus("NVIDIA H100/PCIe/SSE2", "")
    assert len(watch.gpus) == 1


@pytest.mark.parametrize(("own_cores", "is_busy"), [(1, True), (16, False)])
def test_ticks_that_a_cells_own_cores_may_be_off_by_are_no_other_program(own_cores, is_busy):
    watch = CpuWatch()
    watch.seconds, watch._own_s = 0.2, 0.2 * own_cores
    watch._all_s = watch._own_s + 0.15
    assert watch.was_busy == is_busy
