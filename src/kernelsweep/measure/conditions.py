"""Watches for what makes a measurement untrustworthy, and reads energy. NVML is only ever read."""

import os
import resource
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.errors import Skip
from kernelsweep.machine import cpus, vectors
from kernelsweep.machine.limits import read_or_empty
from kernelsweep.measure import energy, turns
from kernelsweep.measure.processes import Family, idle_name

_TICK_S = 1 / os.sysconf("SC_CLK_TCK")
_BUSY_CORES = 0.3
# NVML's reasons for a lowered clock: power cap, hardware slowdown, two thermal limits, power brake.
_THROTTLE_BITS = 0x4 | 0x8 | 0x20 | 0x40 | 0x80
_MOST_RECOVERY_S, _RECOVERY_STEP_S = 1.0, 0.01  # for a whole cell


class CpuWatch:
    """A cell may do its work in child processes, so theirs is its own."""

    def __init__(self) -> None:
        self._family = Family(os.getpid())
        self._family.parents()  # the first look is slow, and would hold up the other cells later
        self.seconds = self._own_s = self._all_s = 0.0

    def _own_seconds(self) -> float:
        usages = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        seconds = sum(use.ru_utime + use.ru_stime for use in usages)
        for child in self._family.parents():
            with suppress(psutil.Error):  # it has just ended
                used = psutil.Process(child).cpu_times()
                seconds += used.user + used.system + used.children_user + used.children_system
        return seconds

    def _seconds_used(self) -> tuple[float, float]:
        """By this cell, and by the whole machine."""
        own, spent = self._own_seconds(), psutil.cpu_times()
        return own, spent.user + spent.nice + spent.system + spent.steal

    @contextmanager
    def watching(self) -> Iterator[None]:
        started, (own_before, all_before) = time.perf_counter(), self._seconds_used()
        try:
            yield
        finally:
            own_after, all_after = self._seconds_used()
            self._own_s += own_after - own_before
            self._all_s += all_after - all_before
            self.seconds += time.perf_counter() - started

    @property
    def was_busy(self) -> bool:
        # The kernel counts in ticks, and may be one off for each core that the cell has used.
        own_cores = max(self._own_s / self.seconds, 1) if self.seconds else 1
        return self._all_s - self._own_s - (2 + own_cores) * _TICK_S > _BUSY_CORES * self.seconds


def note_processor_use(job: Job, outcome: Outcome) -> None:
    """Records the kinds of core that a CPU cell had, and whether its compiler left vector width unused."""
    if job.device_kind != "cpu" or outcome.status != "ok":
        return
    if kinds := cpus.kinds(cpus.choose(job.cell.cores)):
        outcome.details["core_kinds"] = kinds
        if len(kinds) > 1:
            outcome.flags.append("mixed_cores")
    if widths := vectors.narrowed(job.environment.values()):
        outcome.details["vector_bits"], outcome.details["cpu_vector_bits"] = widths
        outcome.flags.append("narrow_vectors")


def _has_gpu_open(pid: int) -> bool:
    maps = read_or_empty(Path(f"/proc/{pid}/maps"))
    return "/dev/nvidia" in maps or "/dev/dxg" in maps  # the second is WSL2's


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
    """The `family` is no company. `unchecked` has the flags that NVML would not tell, as under MIG."""

    def __init__(self, bus_id: str, family: Family | None = None) -> None:
        _ask_nvml("nvmlInit")
        self._bus_id, self._handle = bus_id, _ask_nvml("nvmlDeviceGetHandleByPciBusId", bus_id.encode())
        self._family, self._own_users = family or Family(os.getpid()), set[int]()
        self._recovery_left_s = _MOST_RECOVERY_S
        self.flags: set[str] = set()
        self.unchecked: set[str] = set()

    def _ask(self, query: str) -> Any:
        return _ask_nvml(query, self._handle) if self._handle else None

    def _has_company(self, found: set[int]) -> bool:
        ours = {self._family.root, *self._family.parents()}
        if found <= ours:
            return False
        idle = _named(idle_name(self._bus_id))
        self._own_users = {pid for pid in ours if pid in self._own_users or _has_gpu_open(pid)}
        known = idle | self._own_users
        # In a container, NVML gives the host's process IDs, and only their number can be compared.
        return bool(found - idle - ours) if found & known else len(found) > len(known)

    def look_for_company(self) -> None:
        lists = [self._ask(f"nvmlDeviceGet{kind}RunningProcesses") for kind in ("Compute", "Graphics")]
        found = {process.pid for processes in lists for process in processes or ()}
        if found and self._has_company(found):
            self.flags.add("busy_gpu")
        elif None in lists or (not found and _has_gpu_open(os.getpid())):  # it does not even list this one
            self.unchecked.add("busy_gpu")

    def _is_throttled(self) -> bool | None:
        reasons = self._ask("nvmlDeviceGetCurrentClocksEventReasons")
        if reasons is None:
            reasons = self._ask("nvmlDeviceGetCurrentClocksThrottleReasons")
        return None if reasons is None else bool(reasons & _THROTTLE_BITS)

    def wait_for_full_clocks(self) -> None:
        """Other cells' work may have lowered them a moment ago. Some cards never recover, hence the limit."""
        while self._recovery_left_s > 0 and self._is_throttled():
            time.sleep(_RECOVERY_STEP_S)
            self._recovery_left_s -= _RECOVERY_STEP_S

    def look(self) -> None:
        """Call while the GPU is, or has just been, at work."""
        is_throttled = self._is_throttled()
        if is_throttled is None:
            self.unchecked.add("throttled")
        elif is_throttled:
            self.flags.add("throttled")
        self.look_for_company()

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


class Watch:
    """All that is watched during one cell's turns. `family` has the processes of its run."""

    def __init__(self, family: Family) -> None:
        self._family, self._cpu = family, CpuWatch()
        self.gpus: list[GpuWatch] = []
        self.has_refused_times = False

    def watch_gpus(self, device: str, bus_id: str) -> None:
        self.gpus = [GpuWatch(each, self._family) for each in ([bus_id] if bus_id else _cards_named(device))]

    @contextmanager
    def turn(self) -> Iterator[None]:
        if turns.has_company():
            for gpu in self.gpus:
                gpu.wait_for_full_clocks()
        if not self._cpu.seconds:
            for gpu in self.gpus:
                gpu.look_for_company()
        with self._cpu.watching():
            yield
            for gpu in self.gpus:
                gpu.look()

    def note(self, outcome: Outcome) -> None:
        flags = {flag for gpu in self.gpus for flag in gpu.flags}
        outcome.flags += sorted(flags)
        if self._cpu.was_busy:
            outcome.flags.append("busy_cpu")
        if (
            outcome.status == "skipped"
            and self.has_refused_times
            and {"busy_cpu", "busy_gpu"} & {*outcome.flags}
        ):
            outcome.reason += ". Other programs were at work and may be the cause, so this is not final"
            outcome.retry = True
        if unchecked := {flag for gpu in self.gpus for flag in gpu.unchecked} - flags:
            outcome.details["unchecked"] = sorted(unchecked)
        if self._cpu.seconds:
            outcome.details["alone_s"] = self._cpu.seconds


_watch: Watch | None = None


def start_watch(job: Job, family: Family) -> Watch:
    """The functions below then serve this cell."""
    global _watch
    _watch = Watch(family)
    if job.is_timed and job.device_kind != "cpu":
        _watch.watch_gpus(job.device, job.details.get("bus_id", ""))
    return _watch


def watch_gpus(device: str, bus_id: str = "") -> None:
    """Watch the card at `bus_id` instead, or else those that bear the device's name."""
    if _watch:
        _watch.watch_gpus(device, bus_id)


def refusal_of_times(reason: str) -> Skip:
    """For a skip that rests on the call's own times, which other programs can disturb."""
    if _watch:
        _watch.has_refused_times = True
    return Skip(reason)


def gpu_watches() -> list[GpuWatch]:
    return _watch.gpus if _watch else []


def look_at_gpus() -> None:
    """For a runner that has the machine for its whole cell, and knows when its GPU is busiest."""
    for watch in gpu_watches():
        watch.look()
