"""Times a GPU cell, then reads its branch counters: Nsight Compute runs one more call in a new process."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from kernelsweep.backends import cuda_driver
from kernelsweep.cell import Job, Outcome
from kernelsweep.errors import UserError
from kernelsweep.importers import read_log
from kernelsweep.listings.capture import cell
from kernelsweep.listings.capture.tools import ToolError, find_tool
from kernelsweep.measure.kernel_cell import Bench

METRICS = {
    "branches": "smsp__sass_branch_targets.sum",
    "divergent_branches": "smsp__sass_branch_targets_threads_divergent.sum",
    "active_threads": "smsp__thread_inst_executed_per_inst_executed.ratio",
}


def _profile(job: Job, folder: Path, timeout_s: float) -> Path:
    """Run the profiler, and return its report."""
    report, job_file, output = folder / "report.csv", folder / "job.json", folder / "output.txt"
    job_file.write_text(job.to_json())
    command = [find_tool("ncu"), "--clock-control", "none", "--profile-from-start", "off", "--csv"]
    command += ["--metrics", ",".join(METRICS.values()), "--log-file", str(report)]
    command += [sys.executable, "-m", __name__, str(job_file)]
    environment = os.environ | {"LC_ALL": "C"}
    with output.open("w") as sink:
        try:
            done = subprocess.run(command, stdout=sink, stderr=sink, timeout=timeout_s, env=environment)
        except subprocess.TimeoutExpired:
            raise ToolError(f"ncu gave no answer in {timeout_s:.0f} s (config key timeout_s)") from None
    said = "\n".join(path.read_text(errors="replace") for path in (report, output) if path.exists())
    if "ERR_NVGPUCTRPERM" in said:
        raise ToolError("ncu has no permission to read this GPU's counters (ERR_NVGPUCTRPERM)")
    if done.returncode or not report.exists():
        errors = re.findall(r"^\w+Error: .*", said, re.MULTILINE) or re.findall(r"==ERROR== (.*)", said)
        raise ToolError(f"ncu failed: {errors[0][:300] if errors else f'exit status {done.returncode}'}")
    return report


def read_counters(job: Job, timeout_s: float) -> dict[str, float]:
    with tempfile.TemporaryDirectory(prefix="kernelsweep-") as folder:
        report = _profile(job, Path(folder), timeout_s)
        try:
            readings = read_log(report)
        except UserError as error:
            raise ToolError(str(error).replace(str(report), "ncu's report")) from error
    counters = {}
    for name, metric in METRICS.items():
        values = [reading.value for reading in readings if reading.test == metric]
        if len(values) != 1 or values[0] is None:
            raise ToolError(f"ncu gave no single value for {metric}")
        counters[name] = values[0]
    return counters


def measure(job: Job) -> Outcome:
    started = time.perf_counter()
    outcome = cell.measure(job)
    if job.options["no_counters"]:
        outcome.details["no_counters"] = job.options["no_counters"]
    elif outcome.status == "ok":
        # A profiler that hangs must not take the timing with it.
        spare_s = (job.timeout_s - (time.perf_counter() - started)) / 2
        try:
            outcome.details["counters"] = read_counters(job, spare_s)
        except ToolError as error:
            outcome.details["no_counters"] = str(error)
    return outcome


def _run_one_profiled_call(job: Job) -> None:
    bench = Bench(job)
    call, _ = bench.build({})
    cuda_driver.call("cuProfilerStart")
    call()
    bench.session.synchronize()
    cuda_driver.call("cuProfilerStop")


if __name__ == "__main__":
    _run_one_profiled_call(Job.from_json(Path(sys.argv[1]).read_text()))
