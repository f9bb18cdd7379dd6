"""Measures a grid's cells as the workflow would, but without Snakemake, the cache or figures.

Usage, in a working copy: python run_cells.py SWEEP OVERRIDES [WORD...]
OVERRIDES has a line for each grid, which may end in ` @WORD`. Only cells whose label matches every WORD run.
The last line of output lists their shards.
"""

import fnmatch
import json
import os
import sys

from kernelsweep.planning.config import load_config
from kernelsweep.planning.plan import plan
from kernelsweep.workers.job_file import Header
from kernelsweep.workers.pool import Pool

sweep, grids, *words = sys.argv[1:]
shards = []
with Pool(int(os.environ.get("CELLS_AT_ONCE", 1))) as pool:
    for line in grids.splitlines():
        overrides, *own_words = line.split(" @")
        patterns = [*words, *own_words]
        planned = plan(load_config({"sweep": sweep, "hydra": overrides}))
        cells = [job for job in planned.in_order if job.cell.study != "search"]
        jobs = [
            job for job in cells if all(fnmatch.filter(job.cell.label().split(), word) for word in patterns)
        ]
        wanted = {job.shard for job in jobs} | {job.search for job in jobs if not job.skip}
        in_order = [job for job in planned.in_order if job.shard in wanted]
        for job, shard in pool.run_all(in_order, Header.of(planned)):
            print(f"{job.cell.label()}: {shard['status']} {shard['reason']}", flush=True)
        shards += [job.shard for job in jobs]
print(json.dumps(shards))
