"""A throwaway working copy, to run the real `snakemake` or single cells in."""

import json
import os
import shutil
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

from kernelsweep.machine import Machine
from kernelsweep.shard import read_shard

ROOT = Path(__file__).parents[1]


@cache
def machine():
    return Machine(cache=None)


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


class Project:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / "Snakefile", folder)
        for name in ("config", "workflow", "profiles", "kernels"):
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        # Tests assert no speed, so they need not wait for the machine to be quiet.
        self.environment = {"KERNELSWEEP_LOCK": f"{folder}.lock"}

    def edit(self, path, old, new):
        text = (self.folder / path).read_text()
        assert old in text, f"{path} does not contain {old!r}"
        (self.folder / path).write_text(text.replace(old, new))

    def start(self, *arguments, **options):
        """`python arguments...` in the working copy, with stdout and stderr together."""
        return subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )

    def run(self, *arguments, status=0):
        """The command's output. `status` is the exit status to expect; None accepts any but 0."""
        process = self.start(*arguments)
        output = process.communicate(timeout=900)[0]
        assert process.returncode != 0 if status is None else process.returncode == status, output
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
        """The shards of the grid's cells, without Snakemake or figures. `only` are words of a label."""
        output = self.run(ROOT / "tests" / "run_cells.py", sweep, hydra, *only)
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
