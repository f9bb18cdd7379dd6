"""Watches for what makes a measurement untrustworthy, and reads energy. NVML is only ever read."""

import os
import resource
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.machine import cpus, vectors
from kernelsweep.machine.limits import read_or_empty
from kernelsweep.measure import energy

_TICK_S = 1 / os.sysconf("SC_CLK_TCK")
_BUSY_CORES = 0.3
# NVML's reasons for a lowered clock: power cap, hardware slowdown, two thermal limits, power brake.
_THROTTLE_BITS = 0x4 | 0x8 | 0x20 | 0x40 | 0x80


def _cpu_seconds_of_live_children() -> float:
    seconds = 0.0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):  # it has just ended
            used = child.cpu_times()
            seconds += used.user + used.system + used.children_user + used.children_system
    return seconds


def _cpu_seconds_of_others() -> float:
    """A cell may do its work in child processes, so theirs is its own."""
    own = _cpu_seconds_of_live_children()
    spent = psutil.cpu_times()
    usages = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    own += sum(use.ru_utime + use.ru_stime for use in usages)
    return spent.user + spent.nice + spent.system + spent.steal - own


class CpuWatch:
    def __init__(self) -> None:
        self._started, self._others = time.perf_counter(), _cpu_seconds_of_others()

    def flags(self) -> list[str]:
        # The kernel counts in ticks, so a few of them prove nothing.
        others = _cpu_seconds_of_others() - self._others - 3 * _TICK_S
        return ["busy_cpu"] if others > _BUSY_CORES * (time.perf_counter() - self._started) else []


def note_processor_use(job: Job, outcome: Outcome) -> None:
    """Records the kinds of core that a CPU cell had, and whether its compiler left vector width unused."""
    if job.device_kind != "cpu" or outcome.status != "ok":
        return
    if kinds := cpus.kinds(cpus.choose(job.cell.cores)):
        outcome.details["core_kinds"] = kinds
        outcome.flags += ["mixed_cores"] * (len(kinds) > 1)
    if widths := vectors.narrowed(job.environment.values()):
        outcome.details["vector_bits"], outcome.details["cpu_vector_bits"] = widths
        outcome.flags.append("narrow_vectors")


def _own_gpu_users() -> set[int]:
    """Those of this process and its descendants that have an NVIDIA GPU open."""
    family = (os.getpid(), *(child.pid for child in psutil.Process().children(recursive=True)))
    return {pid for pid in family if "/dev/nvidia" in read_or_empty(Path(f"/proc/{pid}/maps"))}


def idle_name(bus_id: str) -> str:
    """The process name of a worker that keeps this GPU open between cells. Any run's watch can see it."""
    return f"ks-idle-{bus_id[-7:].lower()}"


def _named(name: str) -> set[int]:
    return {process.pid for process in psutil.process_iter(["name"]) if process.info["name"] == name}


def _ask_nvml(query: str, *arguments: Any) -> Any:
    """NVML's answer, or None where this library, driver or card has none."""
    import pynvml

    try:
        return getattr(pynvml, query)(*arguments)
    except (pynvml.NVMLError, AttributeError):
        return None


class GpuWatch:
    def __init__(self, bus_id: str) -> None:
        _ask_nvml("nvmlInit")
        self._bus_id, self._handle = bus_id, _ask_nvml("nvmlDeviceGetHandleByPciBusId", bus_id.encode())
        self._throttled, self._shared = False, self._has_company()

    def _ask(self, query: str) -> Any:
        return _ask_nvml(query, self._handle) if self._handle else None

    def _has_company(self) -> bool:
        lists = (self._ask(f"nvmlDeviceGet{kind}RunningProcesses") or () for kind in ("Compute", "Graphics"))
        if not (found := {process.pid for processes in lists for process in processes}):
            return False
        ours = _named(idle_name(self._bus_id)) | _own_gpu_users()
        # In a container, NVML gives the host's process IDs, and only their number can be compared.
        return bool(found - ours) if found & ours else len(found) > len(ours)

    def look(self) -> None:
        """Call while the GPU is, or has just been, at work."""
        reasons = self._ask("nvmlDeviceGetCurrentClocksEventReasons")
        reasons = self._ask("nvmlDeviceGetCurrentClocksThrottleReasons") if reasons is None else reasons
        self._throttled |= bool((reasons or 0) & _THROTTLE_BITS)
        self._shared = self._shared or self._has_company()

    def flags(self) -> list[str]:
        return ["busy_gpu"] * self._shared + ["throttled"] * self._throttled

    def joules_per_call(self, call_and_wait: Callable[[], object], call_s: float) -> float | None:
        """The whole board's energy per call."""
        read = partial(self._ask, "nvmlDeviceGetTotalEnergyConsumption")
        return energy.joules_per_call(read, call_and_wait, call_s)


def _cards_named(device: str) -> list[str]:
    """The bus IDs of the NVIDIA cards that Vulkan, OpenCL or OpenGL may mean by this name."""
    _ask_nvml("nvmlInit")
    handles = (
        _ask_nvml("nvmlDeviceGetHandleByIndex", index)
        for index in range(_ask_nvml("nvmlDeviceGetCount") or 0)
    )
    cards = (
        (_ask_nvml("nvmlDeviceGetName", each), _ask_nvml("nvmlDeviceGetPciInfo", each))
        for each in handles
        if each
    )
    return [place.busId for name, place in cards if name and place and name.removeprefix("NVIDIA ") in device]


_gpu_watches: list[GpuWatch] = []


def watch_gpus(device: str, bus_id: str = "") -> None:
    """Start a cell's watches: of the card at `bus_id`, or else of those that bear the device's name."""
    bus_ids = [bus_id] if bus_id else _cards_named(device) if device else []
    _gpu_watches[:] = map(GpuWatch, bus_ids)


def gpu_watches() -> list[GpuWatch]:
    return _gpu_watches


def look_at_gpus() -> None:
    for watch in _gpu_watches:
        watch.look()
