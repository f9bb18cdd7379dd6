"""Our best float bandwidth and compute against clpeak's, in turns on one PoCL and under its event timer.

Usage, on a quiet machine with `apt-get install clpeak`: python benchmarks/clpeak.py [--rounds N]
Exits with 1 if a ratio is below the target.
"""

import argparse
import importlib
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from kernelsweep.core.cell import Job
from kernelsweep.importers import read_log
from kernelsweep.machine.facts import Machine
from kernelsweep.machine.locks import lock_machine
from kernelsweep.planning.config import load_config
from kernelsweep.planning.plan import plan
from kernelsweep.planning.registry import all_probes
from kernelsweep.studies.device.probes import POCL, all_devices

ROOT = Path(__file__).parents[1]
TARGET = 0.95
TESTS = {"global_bandwidth": ("--global-bandwidth", "GB/s"), "compute_sp": ("--compute-sp", "GFLOPS")}


def pocl_jobs() -> list[Job]:
    overrides = f"studies=[device] device.tests=[{','.join(TESTS)}]"
    planned = plan(load_config({"sweep": "default", "hydra": overrides}), Machine(all_probes(), cache=None))
    jobs = planned.in_order
    return [job for job in jobs if job.options["device"].get("platform") == POCL]


def loaded_pocl_libraries() -> set[str]:
    """Debian's OpenCL loader does not know the PoCL that pip installed, so clpeak must be pointed at it."""
    all_devices()
    return set(
        re.findall(r"/.*/libpocl(?:-[0-9a-f]+)?\.so[.\d]*$", Path("/proc/self/maps").read_text(), re.M)
    )


def run_clpeak(library: str, *options: str) -> str:
    command, environment = (
        ["clpeak", "--use-event-timer", *options],
        os.environ | {"OCL_ICD_VENDORS": library},
    )
    return subprocess.run(command, env=environment, capture_output=True, text=True).stdout


def library_of(job: Job) -> str:
    """The one of the installed PoCL builds that the job runs on."""
    device = job.options["device"]
    for library in sorted(loaded_pocl_libraries()):
        header = run_clpeak(library, "--kernel-latency")
        if device["model"] in header and f": {device['driver']} " in header:
            return library
    sys.exit(f"clpeak cannot open {job.device} with PoCL {device['driver']}")


def theirs(test: str, library: str) -> tuple[float, str]:
    with tempfile.NamedTemporaryFile("w", suffix="-clpeak.txt") as log:
        log.write(run_clpeak(library, TESTS[test][0]))
        log.flush()
        readings = read_log(Path(log.name))
    return max((each.value, each.case) for each in readings if each.test == test and each.value)


def ours(job: Job) -> tuple[float, str]:
    """From the mean time, because that is what clpeak uses."""
    module, function = job.runner.split(":")
    outcome = getattr(importlib.import_module(module), function)(job)
    if outcome.status != "ok":
        sys.exit(f"{job.cell.label()}: {outcome.status}: {outcome.reason}")
    series = outcome.details["series"]
    return max((each["work"] / statistics.fmean(each["samples_s"]) / 1e9, each["case"]) for each in series)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3, help="turns for each side; its best one counts")
    rounds = parser.parse_args().rounds
    if rounds < 1:
        parser.error("--rounds must be at least 1")
    if not shutil.which("clpeak"):
        sys.exit("clpeak is not installed: apt-get install clpeak")
    if not (jobs := pocl_jobs()):
        sys.exit("there is no PoCL device; `kernelsweep doctor` says what is missing")
    lock_machine()
    library, missed = library_of(jobs[0]), False
    print(f"{jobs[0].device}, PoCL {jobs[0].options['device']['driver']}, best of {rounds}\n")
    print("| Test | kernelsweep | clpeak | Ratio | Target |\n|---|--:|--:|--:|---|", flush=True)
    for job in jobs:
        test = job.cell.algorithm
        turns = [(ours(job), theirs(test, library)) for _ in range(rounds)]
        sides = [max(side) for side in zip(*turns, strict=True)]
        ratio = sides[0][0] / sides[1][0]
        missed |= ratio < TARGET
        figures = " | ".join(f"{value:.1f} {TESTS[test][1]} ({case})" for value, case in sides)
        verdict = "missed" if ratio < TARGET else "met"
        print(f"| {test} | {figures} | {ratio:.2f}x | {TARGET}x, {verdict} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
