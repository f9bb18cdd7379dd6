"""Measures a grid's cells as the workflow would, but without Snakemake, the cache or figures.

Usage, in a working copy: python run_cells.py SWEEP OVERRIDES [WORD...]
Only cells whose label has every WORD are run. The last line of output lists their shards.
"""

import json
import sys

from kernelsweep.core.cell import Outcome
from kernelsweep.core.files import RESULTS
from kernelsweep.execution.agenda import Agenda
from kernelsweep.execution.supervisor import supervise
from kernelsweep.machine.facts import Machine
from kernelsweep.shard import write_shard
from kernelsweep.studies.registry import all_probes

sweep, overrides, *words = sys.argv[1:]
agenda = Agenda({"sweep": sweep, "hydra": overrides}, Machine(all_probes()))
cells = [job for job in agenda.jobs.values() if job.cell.study != "search"]
jobs = [job for job in cells if set(words) <= set(job.cell.label().split())]
searches = {job.search: agenda.jobs[job.search] for job in jobs if job.search and not job.skip}
for job in [*searches.values(), *jobs]:
    if job.skip:
        write_shard(RESULTS, job, Outcome(status="skipped", reason=job.skip))
    else:
        print(f"{job.cell.label()}: {supervise(job, agenda.header())}", flush=True)
print(json.dumps([job.shard for job in jobs]))
