"""Nsight Compute's main counters for the launches of one call."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from kernelsweep.commands.explain import steps
from kernelsweep.core.cell import Job
from kernelsweep.importers import read_log
from kernelsweep.toolchain.tools import ToolError, find_tool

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


def _command(report: Path, described: Path) -> list[str]:
    options = {
        "--profile-from-start": "off",
        "--clock-control": "none",
        "--launch-count": str(_MOST_LAUNCHES),
        "--metrics": ",".join(COUNTERS.values()),
        "--log-file": str(report),
    }
    program = [sys.executable, "-m", steps.__name__, str(described)]
    return [find_tool("ncu"), "--csv", *(word for option in options.items() for word in option), *program]


def read_counters(job: Job) -> dict[str, dict[str, float]]:
    """By kernel, then by the names of `COUNTERS`. Launches of one kernel are averaged."""
    with tempfile.TemporaryDirectory(prefix="kernelsweep-") as folder:
        report, described = Path(folder, "counters.csv"), Path(folder, "job.json")
        described.write_text(job.to_json())
        report.touch()
        try:
            done = subprocess.run(
                _command(report, described),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
                timeout=job.timeout_s,
                env=os.environ | {"LC_ALL": "C"},
            )
        except subprocess.TimeoutExpired:
            raise ToolError(f"ncu took over {job.timeout_s:g} s (config key timeout_s)") from None
        log = report.read_text(errors="replace")
        if done.returncode or '"Metric Name"' not in log:
            causes = re.findall(r"^(?:==(?:ERROR|WARNING)== |(?=\w+Error: ))(.+)", log + done.stdout, re.M)
            raise ToolError(f"ncu failed: {causes[0][:300] if causes else f'exit status {done.returncode}'}")
        readings = read_log(report)
    titles = {metric: title for title, metric in COUNTERS.items()}
    counters: dict[str, dict[str, float]] = {}
    for each in readings:
        if each.test in titles and each.value is not None:
            counters.setdefault(each.case, {})[titles[each.test]] = each.value
    return counters
