"""Measures a grid's cells as the workflow would, but without Snakemake, the cache or figures.

Usage, in a working copy: python run_cells.py SWEEP OVERRIDES [WORD...]
Only cells whose label matches every WORD are run. The last line of output lists their shards.
"""

import fnmatch
import json
import os
import sys

from kernelsweep.planning.config import load_config
from kernelsweep.planning.plan import plan
from kernelsweep.workers.job_file import Header
from kernelsweep.workers.pool import Pool

sweep, overrides, *words = sys.argv[1:]
planned = plan(load_config({"sweep": sweep, "hydra": overrides}))
cells = [job for job in planned.in_order if job.cell.study != "search"]
jobs = [job for job in cells if all(fnmatch.filter(job.cell.label().split(), word) for word in words)]
wanted = {job.shard for job in jobs} | {job.search for job in jobs if not job.skip}
with Pool(int(os.environ.get("CELLS_AT_ONCE", 1))) as pool:
    for job, shard in pool.run_all(
        (job for job in planned.in_order if job.shard in wanted), Header.of(planned)
    ):
        print(f"{job.cell.label()}: {shard['status']} {shard['reason']}", flush=True)
print(json.dumps([job.shard for job in jobs]))
