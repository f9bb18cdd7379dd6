"""Watches for what makes a measurement untrustworthy, and reads energy. NVML is only ever read."""

import os
import resource
import time
from collections.abc import Callable
from typing import Any

import psutil

_TICK_S = 1 / os.sysconf("SC_CLK_TCK")
_BUSY_CORES = 0.3
_COUNTER_STEP_S, _WINDOW_OVER_LAG = 0.1, 20
# NVML's reasons for a lowered clock: power cap, hardware slowdown, two thermal limits, power brake.
_THROTTLE_BITS = 0x4 | 0x8 | 0x20 | 0x40 | 0x80


def _cpu_seconds_of_others() -> float:
    spent = psutil.cpu_times()
    usages = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    own = sum(use.ru_utime + use.ru_stime for use in usages)
    return spent.user + spent.nice + spent.system + spent.steal - own


class CpuWatch:
    def __init__(self) -> None:
        self._started, self._others = time.perf_counter(), _cpu_seconds_of_others()

    def flags(self) -> list[str]:
        # The kernel counts in ticks, so a few of them prove nothing.
        others = _cpu_seconds_of_others() - self._others - 3 * _TICK_S
        return ["busy_cpu"] if others > _BUSY_CORES * (time.perf_counter() - self._started) else []


class GpuWatch:
    """Create it before this process opens the GPU, so that any process there is someone else's."""

    def __init__(self, bus_id: str) -> None:
        import pynvml

        self._nvml = pynvml
        self._handle = None
        self._throttled = False
        try:
            pynvml.nvmlInit()
            self._handle = pynvml.nvmlDeviceGetHandleByPciBusId(bus_id.encode())
        except pynvml.NVMLError:
            pass
        self._shared = bool(self._ask("nvmlDeviceGetComputeRunningProcesses"))

    def _ask(self, query: str, *arguments: Any) -> Any:
        """NVML's answer, or None where this driver or card has none."""
        try:
            return getattr(self._nvml, query)(self._handle, *arguments) if self._handle else None
        except self._nvml.NVMLError:
            return None

    def look(self) -> None:
        """Call while the GPU is, or has just been, at work."""
        self._throttled |= bool(
            (self._ask("nvmlDeviceGetCurrentClocksThrottleReasons") or 0) & _THROTTLE_BITS
        )

    def flags(self) -> list[str]:
        return ["busy_gpu"] * self._shared + ["throttled"] * self._throttled

    def joules_per_call(self, call_and_wait: Callable[[], object], call_s: float) -> float | None:
        """The whole board's energy per call, over calls that run back to back.

        The counter moves about ten times a second, so the count runs from one of its steps to another.
        Each end is seen late, by up to a batch of calls or one step, so the window is many times that.
        """
        batch = max(1, round(0.005 / call_s))
        window_s = _WINDOW_OVER_LAG * min(batch * call_s, _COUNTER_STEP_S)
        last = self._ask("nvmlDeviceGetTotalEnergyConsumption")
        steps: list[tuple[int, int]] = []
        calls, deadline = 0, time.perf_counter() + 1 + 2 * window_s + 4 * call_s
        while last is not None and time.perf_counter() < deadline:
            for _ in range(batch):
                call_and_wait()
            calls += batch
            millijoules = self._ask("nvmlDeviceGetTotalEnergyConsumption")
            if millijoules is not None and millijoules != last:
                steps.append((calls, millijoules))
                counted = calls - steps[0][0]
                if len(steps) > 2 and counted * call_s >= window_s:
                    return (millijoules - steps[0][1]) / 1e3 / counted
            last = millijoules
        return None


_gpu_watch: GpuWatch | None = None


def watch_gpu(bus_id: str) -> GpuWatch:
    """This process's one watch."""
    global _gpu_watch
    _gpu_watch = _gpu_watch or GpuWatch(bus_id)
    return _gpu_watch
