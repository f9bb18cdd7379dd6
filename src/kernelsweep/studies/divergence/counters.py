"""The cell that reads branch counters: Nsight Compute runs one call of each of a back end's kernels.

It is apart from the timed cells because profiling slows a kernel, and it is one cell for them all
because the profiler takes seconds to start.
"""

import csv
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict

from kernelsweep.backends.session import Session
from kernelsweep.core.cell import Cell, Job, Outcome
from kernelsweep.core.errors import Skip
from kernelsweep.importers.numbers import parse_grouped
from kernelsweep.plugin import Problem
from kernelsweep.toolchain import cuda_driver
from kernelsweep.toolchain.tools import ToolError, find_tool
from kernelsweep.workers.kernel_cell import Harness

METRICS = {
    "branches": "smsp__sass_branch_targets.sum",
    "divergent_branches": "smsp__sass_branch_targets_threads_divergent.sum",
    "active_threads": "smsp__thread_inst_executed_per_inst_executed.ratio",
}
# A profiler that hangs is given up before the cell is, so that the run does not fail.
_SHARE_OF_TIMEOUT = 0.9


class CounterOptions(TypedDict):
    kernels: list[dict[str, Any]]  # each timed cell, with its options


def _profile(job: Job[CounterOptions], folder: Path) -> str:
    """Run the profiler, and return its report."""
    report, job_file, output = folder / "report.csv", folder / "job.json", folder / "output.txt"
    job_file.write_text(job.to_json())
    command = [find_tool("ncu"), "--clock-control", "none", "--cache-control", "none"]
    command += ["--profile-from-start", "off", "--metrics", ",".join(METRICS.values())]
    command += ["--csv", "--log-file", str(report), sys.executable, "-m", __name__, str(job_file)]
    timeout_s, environment = _SHARE_OF_TIMEOUT * job.timeout_s, os.environ | {"LC_ALL": "C"}
    with output.open("w") as sink:
        try:
            done = subprocess.run(command, stdout=sink, stderr=sink, timeout=timeout_s, env=environment)
        except subprocess.TimeoutExpired:
            raise ToolError(f"ncu gave no answer in {timeout_s:.0f} s (config key timeout_s)") from None
    said = "\n".join(path.read_text(errors="replace") for path in (report, output) if path.exists())
    if "ERR_NVGPUCTRPERM" in said:
        raise Skip("ncu has no permission to read this GPU's counters (ERR_NVGPUCTRPERM)", retry=True)
    if done.returncode or not report.exists():
        errors = re.findall(r"^\w+Error: .*", said, re.MULTILINE) or re.findall(r"==ERROR== (.*)", said)
        raise ToolError(f"ncu failed: {errors[0][:300] if errors else f'exit status {done.returncode}'}")
    return report.read_text(errors="replace")


def read_launches(report: str) -> list[dict[str, float]]:
    """The counters of each launch in an `ncu --csv` report. The importer would average them by name."""
    launches: dict[str, dict[str, float]] = {}
    for row in csv.DictReader((line for line in report.splitlines() if line.startswith('"')), restval=""):
        launch = launches.setdefault(row.get("ID", ""), {})
        if (value := parse_grouped(row.get("Metric Value", ""))) is not None:
            launch[row["Metric Name"]] = value
    for metric in METRICS.values():
        if any(metric not in launch for launch in launches.values()):
            raise ToolError(f"ncu gave no value for {metric}")
    return [{name: launch[metric] for name, metric in METRICS.items()} for launch in launches.values()]


def measure(job: Job[CounterOptions]) -> Outcome:
    """`details["counters"]` is by build, then by case."""
    cells = [Cell(**kernel["cell"]) for kernel in job.options["kernels"]]
    try:
        with tempfile.TemporaryDirectory(prefix="kernelsweep-") as folder:
            launches = read_launches(_profile(job, Path(folder)))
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
        cuda_driver.call("cuProfilerStart")
        call()
        harness.session.synchronize()
        cuda_driver.call("cuProfilerStop")


if __name__ == "__main__":
    _run_profiled_calls(Job.from_json(Path(sys.argv[1]).read_text()))
