"""Measures a grid's cells as the workflow would, but without Snakemake, the cache or figures.

Usage, in a working copy: python run_cells.py SWEEP OVERRIDES [WORD...]
Only cells whose label matches every WORD are run. The last line of output lists their shards.
"""

import fnmatch
import json
import sys

from kernelsweep.core.cell import Outcome
from kernelsweep.core.files import RESULTS
from kernelsweep.planning.config import load_config
from kernelsweep.planning.plan import plan
from kernelsweep.shard import write_shard
from kernelsweep.workers.client import run_cell
from kernelsweep.workers.hub import Hub
from kernelsweep.workers.job_file import Header

sweep, overrides, *words = sys.argv[1:]
planned = plan(load_config({"sweep": sweep, "hydra": overrides}))
cells = [job for job in planned.in_order if job.cell.study != "search"]
jobs = [job for job in cells if all(fnmatch.filter(job.cell.label().split(), word) for word in words)]
wanted = {job.shard for job in jobs} | {job.search for job in jobs if not job.skip}
with Hub() as hub:
    for job in (job for job in planned.in_order if job.shard in wanted):
        if job.skip:
            write_shard(RESULTS, job, Outcome(status="skipped", reason=job.skip))
        else:
            said = run_cell(Header.of(planned).to_json(), job.to_json(), hub.address)
            print(f"{job.cell.label()}: {said}", flush=True)
print(json.dumps([job.shard for job in jobs]))
