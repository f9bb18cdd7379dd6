"""A throwaway working copy, to run the real `snakemake` or single cells in."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

from kernelsweep.core.files import NOTES
from kernelsweep.machine.facts import Machine
from kernelsweep.planning.config import load_config
from kernelsweep.planning.plan import plan
from kernelsweep.planning.registry import all_probes
from kernelsweep.shard import read_shard
from support.forking import run_module

ROOT = Path(__file__).parents[2]
RUN_CELLS = ROOT / "tests/support/run_cells.py"
# Samples, and flushing the caches before each, are most of a small cell's time. A later key overrides these.
BRIEF = "sampling.budget_s=0.001 cache=warm"
# As a target, it spares a run its figures and report.
CELLS_TABLE = "results/smoke/tables/cells.csv"


@cache
def machine():
    return Machine(all_probes(), cache=None)


def needs(*probes):
    """Skip the test where the machine lacks one of these."""
    for probe in probes:
        if missing := machine()[probe].missing:
            pytest.skip(missing)


def wait_until(condition, seconds):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def configure(hydra="", sweep="smoke", home=ROOT, **keys):
    return load_config({"sweep": sweep, "hydra": hydra, **keys}, working_copy=home)


def plan_for(hydra="", sweep="smoke", home=ROOT, on=None):
    return plan(configure(hydra, sweep, home), machine() if on is None else on, home)


class Project:
    notes = None  # a folder that all projects share, so that the machine is probed once

    def __init__(self, folder, lay_out=True):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        if lay_out:
            shutil.copy(ROOT / "Snakefile", folder)
            left_out = shutil.ignore_patterns("__pycache__", "cpu_plain.c")  # plain_c.py adds those
            for name in ("config", "profiles", "kernels"):
                shutil.copytree(ROOT / name, folder / name, ignore=left_out)
        if self.notes:
            (folder / NOTES).parent.mkdir()
            (folder / NOTES).symlink_to(self.notes)
        # Tests assert no speed, so they need not wait for the machine to be quiet.
        self.environment = {"KERNELSWEEP_LOCK": f"{folder}.lock"}

    def edit(self, path, old, new):
        text = (self.folder / path).read_text()
        assert old in text, f"{path} does not contain {old!r}"
        (self.folder / path).write_text(text.replace(old, new))

    def write(self, files):
        for path, text in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_text(text)

    def own_package(self):
        """Run a copy of the package, under src/, so that the test can edit it."""
        for name in ("src", "workflow"):
            shutil.copytree(ROOT / name, self.folder / name, dirs_exist_ok=True)
        self.environment["PYTHONPATH"] = os.pathsep.join(filter(None, ["src", os.environ.get("PYTHONPATH")]))

    def files(self, pattern="results/**/*"):
        """Each file with the time of its last change."""
        paths = (path for path in self.folder.glob(pattern) if path.is_file())
        return {str(path.relative_to(self.folder)): path.stat().st_ctime_ns for path in paths}

    def start(self, *arguments, **options):
        """`python arguments...` in the working copy, with stdout and stderr together."""
        return subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            env=os.environ | self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            # A shell ignores Ctrl-C in what it starts in the background, and children inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **{"cwd": self.folder} | options,
        )

    def run(self, *arguments, status=0, **options):
        """The command's output. `status` is the exit status to expect; None accepts any but 0."""
        if arguments[0] == "-m" and "PYTHONPATH" not in self.environment:
            found, output = run_module(
                arguments[1:], options.get("cwd", self.folder), os.environ | self.environment
            )
        else:
            process = self.start(*arguments, **options)
            output, found = process.communicate(timeout=900)[0], process.returncode
        assert found != 0 if status is None else found == status, output
        return output

    @staticmethod
    def command(hydra="", *flags, target="all", sweep="smoke"):
        return [
            "-m",
            "snakemake",
            "--cores",
            "1",
            target,
            *flags,
            "--config",
            f"sweep={sweep}",
            f"hydra={hydra}",
        ]

    def snakemake(self, hydra="", *flags, status=0, **options):
        return self.run(*self.command(hydra, *flags, **options), status=status)

    def measure(self, hydra, *only, sweep="smoke"):
        """The shards of the grid's cells, without Snakemake or figures. `only` are words of a label.

        Several grids, which then share their workers' imports, are set apart by line breaks.
        """
        hydra = "\n".join(f"{BRIEF} {grid}" for grid in hydra.splitlines())
        script = [RUN_CELLS] if "PYTHONPATH" in self.environment else ["-m", "run_cells"]
        output = self.run(*script, sweep, hydra, *only)
        return [read_shard(self.folder / "results" / path) for path in json.loads(output.splitlines()[-1])]

    def table(self, name="cells", run="smoke"):
        table = pd.read_csv(self.folder / "results" / run / "tables" / f"{name}.csv")
        texts = [column for column in ("case", "reason", "flags") if column in table]
        return table.astype(dict.fromkeys(texts, object)).fillna(dict.fromkeys(texts, ""))

    def shard_files(self):
        """Each shard with its inode, which changes when the cell is measured again."""
        shards = (self.folder / "results").glob("s*/**/*.parquet")
        return {
            str(path.relative_to(self.folder)): (path.stat().st_ino, path.read_bytes()) for path in shards
        }
