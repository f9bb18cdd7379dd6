"""Which cells share a cluster job."""

from collections import Counter
from collections.abc import Iterable

from kernelsweep.core.cell import Job
from kernelsweep.core.text import slug

# Snakemake names each cell on the cluster job's command line, whose length is limited.
MOST_IN_GROUP = 200


def group_names(jobs: Iterable[Job]) -> dict[str, str]:
    """A name for each shard: that of its problem, whose searches and cells then run on one node."""
    counts: Counter[str] = Counter()
    names = {}
    for job in jobs:
        cell = job.cell
        problem = slug(f"{cell.algorithm}-{cell.case}-n{cell.size}-w{cell.width or 0}")
        names[job.shard] = f"{problem}-{counts[problem] // MOST_IN_GROUP}"
        counts[problem] += 1
    return names
