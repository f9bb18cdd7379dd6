"""What the rules `measure` and `search` ask: when each cell starts, and beside which others."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property

from kernelsweep.core.cell import Job
from kernelsweep.core.errors import UserError, plain_errors
from kernelsweep.core.files import RESULTS
from kernelsweep.core.text import slug
from kernelsweep.machine import cpus
from kernelsweep.workers.ordering import searches_before, starting_order
from kernelsweep.workflow.snakemake_internals import Snakemake

# Snakemake's scheduler takes the highest first: cells, then tables, so that a failing figure leaves them.
TABLE_PRIORITY = 1
# Snakemake names each cell on the cluster job's command line, whose length is limited.
MOST_IN_GROUP = 200


def group_names(jobs: Iterable[Job]) -> dict[str, str]:
    """A cluster job for each shard: that of its problem, whose searches and cells then run on one node."""
    counts: Counter[str] = Counter()
    names = {}
    for job in jobs:
        cell = job.cell
        problem = slug(f"{cell.algorithm}-{cell.case}-n{cell.size}-w{cell.width or 0}-{cell.unusual_dtype}")
        names[job.shard] = f"{problem}-{counts[problem] // MOST_IN_GROUP}"
        counts[problem] += 1
    return names


class Schedule:
    """`jobs` go by their shards, which are relative to results/."""

    def __init__(self, jobs: Mapping[str, Job], snakemake: Snakemake) -> None:
        self._jobs, self._snakemake = jobs, snakemake

    def search_before(self, shard: str) -> list[str]:
        with plain_errors():
            if shard not in self._jobs:
                raise UserError(f"{shard} is no cell of the current grid")
        search = self._jobs[shard].search
        searches = self._searches_before.get(shard, [search] if search else [])
        return [str(RESULTS / each) for each in searches]

    @cached_property
    def at_once(self) -> int:
        """How many cells prepare side by side. More than there are CPUs would stretch their compile times."""
        if self._snakemake.is_on_node or not self._snakemake.is_local:
            return 1
        return min(self._snakemake.cores, len(cpus.ALLOWED))

    @cached_property
    def _searches_before(self) -> dict[str, list[str]]:
        return searches_before(list(self._jobs.values())) if self.at_once > 1 else {}

    @cached_property
    def _order(self) -> dict[str, int]:
        jobs = starting_order(list(self._jobs.values()), self.at_once)
        return {job.shard: place for place, job in enumerate(jobs)}

    def priority(self, shard: str) -> int:
        return TABLE_PRIORITY + 1 + len(self._order) - self._order.get(shard, len(self._order))

    def threads(self, _: Mapping[str, str]) -> int:
        """A cell that has no other beside it takes all cores, so that Snakemake starts nothing meanwhile."""
        return 1 if self.at_once > 1 else self._snakemake.cores

    @cached_property
    def _groups(self) -> dict[str, str]:
        return group_names(job for job in self._jobs.values() if not job.skip)

    def group(self, shard: str) -> str | None:
        """None off a cluster, where groups would only slow a dry run."""
        if self._snakemake.is_local:
            return None
        name = self._groups.get(shard, "by-name")
        self._snakemake.join_group(name, MOST_IN_GROUP)
        return name
