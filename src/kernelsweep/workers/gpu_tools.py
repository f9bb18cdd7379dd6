"""Runs part of a job under NVIDIA's tools, which must start the process that they watch."""

import csv
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from kernelsweep.core.cell import Job
from kernelsweep.core.errors import Skip
from kernelsweep.core.files import home
from kernelsweep.importers.numbers import parse_grouped
from kernelsweep.toolchain import cuda_driver
from kernelsweep.toolchain.tools import ToolError, find_tool

_JOB, _SKIPPED = "job.json", "skipped.txt"
# A profiler that hangs is given up before its cell is.
_SHARE_OF_TIMEOUT = 0.9


class ProfiledLaunch(NamedTuple):
    kernel: str
    values: dict[str, float]  # by metric; one that the GPU lacks is left out


@contextmanager
def as_program(function: Callable[[Job], None], job: Job) -> Iterator[list[str]]:
    """The command that calls `function(job)` in a new Python. If that raises `Skip`, so does this block."""
    with tempfile.TemporaryDirectory(prefix="kernelsweep-") as folder:
        Path(folder, _JOB).write_text(job.to_json())
        try:
            yield [sys.executable, "-m", __name__, f"{function.__module__}:{function.__name__}", folder]
        finally:
            if Path(folder, _SKIPPED).exists():
                raise Skip(Path(folder, _SKIPPED).read_text())


@contextmanager
def profiled() -> Iterator[None]:
    """The launches that Nsight Compute looks at."""
    cuda_driver.call("cuProfilerStart")
    try:
        yield
    finally:
        cuda_driver.call("cuProfilerStop")


def _read_report(report: str) -> list[ProfiledLaunch]:
    launches: dict[str, ProfiledLaunch] = {}
    for row in csv.DictReader((line for line in report.splitlines() if line.startswith('"')), restval=""):
        launch = launches.setdefault(row.get("ID", ""), ProfiledLaunch(row.get("Kernel Name", ""), {}))
        if (value := parse_grouped(row.get("Metric Value", ""))) is not None:
            launch.values[row["Metric Name"]] = value
    return list(launches.values())


def profile(
    function: Callable[[Job], None], job: Job, metrics: Iterable[str], *options: str
) -> list[ProfiledLaunch]:
    """Nsight Compute's counters for each launch that `function` makes within `profiled`."""
    command = [find_tool("ncu"), "--csv", "--clock-control", "none", "--profile-from-start", "off"]
    command += ["--metrics", ",".join(metrics), *options]
    timeout_s = _SHARE_OF_TIMEOUT * job.timeout_s
    with as_program(function, job) as program, tempfile.TemporaryDirectory(prefix="kernelsweep-") as folder:
        report_file, output_file = Path(folder, "report.csv"), Path(folder, "output.txt")
        report_file.touch()
        with output_file.open("w") as output:
            try:
                status = subprocess.call(
                    [*command, "--log-file", str(report_file), *program],
                    stdout=output,
                    stderr=output,
                    timeout=timeout_s,
                    env=os.environ | {"LC_ALL": "C"},
                )
            except subprocess.TimeoutExpired:
                raise ToolError(f"ncu gave no answer in {timeout_s:.0f} s (config key timeout_s)") from None
        report, printed = (path.read_text(errors="replace") for path in (report_file, output_file))
    said = f"{report}\n{printed}"
    if "ERR_NVGPUCTRPERM" in said:
        raise ToolError("ncu has no permission to read this GPU's counters (ERR_NVGPUCTRPERM)")
    launches = _read_report(report)
    if status or not launches:
        raised = re.findall(r"^[\w.]+Error: .*", said, re.MULTILINE)
        causes = raised or re.findall(r"==(?:ERROR|WARNING)== (.*)", said)
        raise ToolError(f"ncu failed: {causes[0][:300] if causes else f'exit status {status}'}")
    return launches


def _main(function: str, folder: str) -> None:
    sys.path.append(str(home().absolute()))  # as in a sweep's cells
    try:
        resolve_name(function)(Job.from_json(Path(folder, _JOB).read_text()))
    except Skip as skip:
        Path(folder, _SKIPPED).write_text(str(skip))


if __name__ == "__main__":
    _main(*sys.argv[1:])
