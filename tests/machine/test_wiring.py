"""What the probes find reaches the cells, and what the command line says reaches Slurm's probe."""

import os

import pytest
from support import machine, needs

from kernelsweep.machine import vectors


@pytest.mark.slow
def test_a_cell_records_narrow_vectors(project):
    needs("taichi", "cc")
    grid = "studies=[speedup] algorithms=[fill] sizes.fill=9 backends=[taichi_cpu,c] timing=[external]"
    flagged = {
        shard["backend"] for shard in project.measure(grid, "tuned") if "narrow_vectors" in shard["flags"]
    }
    assert flagged == ({"taichi_cpu"} if vectors.narrowed([machine()["taichi_vectors"].identity]) else set())


def test_slurms_probe_gets_the_executors_settings(project):
    project.write({"bin/salloc": '#!/bin/sh\necho "asked for $*" | cut -c -200 >&2; exit 1\n'})
    (project.folder / "bin/salloc").chmod(0o755)
    project.environment["PATH"] = f"{project.folder}/bin:{os.environ['PATH']}"
    project.edit("profiles/slurm/config.yaml", "jobs: 8", "slurm-qos: high\njobs: 8")
    flags = ["--workflow-profile", "profiles/slurm", "--slurm-reservation", "paper", "--dry-run"]
    said = project.snakemake("", "--set-resources", "measure:slurm_cluster=west", *flags, status=None)
    assert "asked for --nodes=1 --clusters=west --qos=high --reservation=paper --gpus=1 --exclusive" in said
