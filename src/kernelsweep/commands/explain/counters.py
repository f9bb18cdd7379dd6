"""Nsight Compute's main counters for the launches of one call."""

import statistics
from collections import defaultdict

from kernelsweep.commands.explain import steps
from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.errors import Skip
from kernelsweep.toolchain.tools import ToolError
from kernelsweep.workers import gpu_tools

COUNTERS = {
    "SM throughput, % of peak": "sm__throughput.avg.pct_of_peak_sustained_elapsed",
    "DRAM throughput, % of peak": "dram__throughput.avg.pct_of_peak_sustained_elapsed",
    "L2 throughput, % of peak": "lts__throughput.avg.pct_of_peak_sustained_elapsed",
    "L1 throughput, % of peak": "l1tex__throughput.avg.pct_of_peak_sustained_elapsed",
    "L1 hits, %": "l1tex__t_sector_hit_rate.pct",
    "L2 hits, %": "lts__t_sector_hit_rate.pct",
    "occupancy, %": "sm__warps_active.avg.pct_of_peak_sustained_active",
    "issue slots used, %": "smsp__issue_active.avg.pct_of_peak_sustained_active",
    "active threads in a warp": "smsp__thread_inst_executed_per_inst_executed.ratio",
}
# The profiler replays each launch several times, and saves the device's memory in between.
_MOST_LAUNCHES = 20


def _call_once(job: Job) -> None:
    steps.loop(job, 0)


def count(job: Job) -> Outcome:
    """A runner. `details["counters"]` has the mean of each kernel's launches, by the names of `COUNTERS`."""
    try:
        launches = gpu_tools.profile(
            _call_once, job, COUNTERS.values(), "--launch-count", str(_MOST_LAUNCHES)
        )
    except ToolError as error:
        raise Skip(str(error)) from error
    values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for launch in launches:
        for title, metric in COUNTERS.items():
            if metric in launch.values:
                values[launch.kernel][title].append(launch.values[metric])
    means = {
        kernel: {title: statistics.fmean(numbers) for title, numbers in own.items()}
        for kernel, own in values.items()
    }
    return Outcome(details={"counters": means})
