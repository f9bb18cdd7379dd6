"""The cell that reads branch counters: Nsight Compute runs one call of each of a back end's kernels.

It is apart from the timed cells because profiling slows a kernel, and it is one cell for them all
because the profiler takes seconds to start.
"""

from dataclasses import replace
from typing import Any, TypedDict

from kernelsweep.backends.session import Session
from kernelsweep.core.cell import Cell, Job, Outcome
from kernelsweep.core.errors import Skip
from kernelsweep.plugin import Problem
from kernelsweep.toolchain.tools import ToolError
from kernelsweep.workers import gpu_tools
from kernelsweep.workers.kernel_cell import Harness

METRICS = {
    "branches": "smsp__sass_branch_targets.sum",
    "divergent_branches": "smsp__sass_branch_targets_threads_divergent.sum",
    "active_threads": "smsp__thread_inst_executed_per_inst_executed.ratio",
}


class CounterOptions(TypedDict):
    kernels: list[dict[str, Any]]  # each timed cell, with its options


def _counters(launch: gpu_tools.ProfiledLaunch) -> dict[str, float]:
    if missing := [metric for metric in METRICS.values() if metric not in launch.values]:
        raise ToolError(f"ncu gave no value for {missing[0]}")
    return {name: launch.values[metric] for name, metric in METRICS.items()}


def measure(job: Job[CounterOptions]) -> Outcome:
    """`details["counters"]` is by build, then by case."""
    cells = [Cell(**kernel["cell"]) for kernel in job.options["kernels"]]
    try:
        profiled = gpu_tools.profile(_run_profiled_calls, job, METRICS.values(), "--cache-control", "none")
        launches = [_counters(launch) for launch in profiled]
        if len(launches) != len(cells):
            raise ToolError(f"ncu saw {len(launches)} kernel launches, not {len(cells)}")
    except ToolError as error:
        raise Skip(str(error), retry=True) from error
    counters: dict[str, dict[str, dict[str, float]]] = {}
    for cell, launch in zip(cells, launches, strict=True):
        counters.setdefault(cell.variant, {})[cell.case] = launch
    return Outcome(details={"counters": counters})


def _run_profiled_calls(job: Job[CounterOptions]) -> None:
    kernels = job.options["kernels"]
    jobs: list[Job] = [
        replace(job, cell=Cell(**kernel["cell"]), options=kernel["options"]) for kernel in kernels
    ]
    harness = Harness(jobs[0])
    for each in jobs:
        # Only the problem is new: starting Taichi again would take longer than all the profiling.
        problem = Problem(each.cell.size, 32, each.cell.case, each.cell.params)
        Session.__init__(harness.session, each, harness.algorithm, problem)
        call, _ = harness.build({})
        with gpu_tools.profiled():
            call()
            harness.session.synchronize()
