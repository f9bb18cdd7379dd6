"""What can be told of a cluster run without Slurm. test_slurm.py has the real one."""

import os
from collections import Counter
from dataclasses import replace

import pytest
from support import plan_for

from kernelsweep.workflow.scheduling import MOST_IN_GROUP, group_names

GRID = "studies=speedup algorithms=fill backends=numpy timing=external sizes.fill=[10,20]"
SALLOC = '#!/bin/sh\nwhile [ "$1" != --cpu-bind=none ]; do shift; done\nshift\nexec "$@"\n'
LIST_REMOTE_RULES = """
print("remote:", [each.name for each in workflow.rules if each.name not in workflow._localrules])
"""


@pytest.mark.slow
def test_a_node_is_asked_and_only_measuring_is_sent_there(project):
    project.write({"bin/salloc": SALLOC})
    (project.folder / "bin/salloc").chmod(0o755)
    project.environment["PATH"] = f"{project.folder}/bin:{os.environ['PATH']}"
    project.edit("profiles/slurm/config.yaml", "# slurm_partition: gpu", "slurm_partition: stand-in")
    with (project.folder / "Snakefile").open("a") as snakefile:
        snakefile.write(LIST_REMOTE_RULES)
    said = project.snakemake(GRID, "--workflow-profile", "profiles/slurm", "--dry-run")
    assert "looking at a node first" in said and "2 cells to measure" in said
    assert "remote: ['measure', 'search']" in said


def test_a_problem_is_one_group_up_to_a_limit():
    jobs = plan_for(f"{GRID} repeats=3").jobs
    names = group_names(jobs)
    assert len({(job.cell.size, names[job.shard]) for job in jobs}) == len(set(names.values())) == 2

    sizes = ",".join(map(str, range(10, 11 + MOST_IN_GROUP)))
    many = plan_for(f"{GRID} sizes.fill=[{sizes}]").jobs
    as_one_problem = [replace(job, cell=many[0].cell) for job in many]
    assert sorted(Counter(group_names(as_one_problem).values()).values()) == [1, MOST_IN_GROUP]
