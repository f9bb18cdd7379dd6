"""Measures a grid's cells as the workflow would, but without Snakemake, the cache or figures.

Usage, in a working copy: python run_cells.py SWEEP OVERRIDES [WORD...]
Only cells whose label has every WORD are run. The last line of output lists their shards.
"""

import json
import sys

from kernelsweep.cell import Outcome
from kernelsweep.execution.supervisor import supervise
from kernelsweep.files import RESULTS
from kernelsweep.machine import Machine
from kernelsweep.planning.config import load_config
from kernelsweep.planning.grid import Grid
from kernelsweep.planning.plan import make_plan
from kernelsweep.shard import write_shard

sweep, overrides, *words = sys.argv[1:]
plan = make_plan(Grid(load_config({"sweep": sweep, "hydra": overrides}), Machine()))
jobs = [job for job in plan.jobs if set(words) <= set(job.cell.label().split())]
searches = [search for search in plan.searches if any(job.search == search.shard for job in jobs)]
for job in [*searches, *jobs]:
    if job.skip:
        write_shard(RESULTS, job, Outcome(status="skipped", reason=job.skip))
    else:
        print(f"{job.cell.label()}: {supervise(job, plan.boot_id)}", flush=True)
print(json.dumps([job.shard for job in jobs]))
