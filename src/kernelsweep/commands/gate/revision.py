"""One revision in its checkout: its cells, and running them there."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kernelsweep.commands.gate.checkout import Checkout
from kernelsweep.core.cell import Job
from kernelsweep.core.files import canonical_json
from kernelsweep.core.local_names import local_names
from kernelsweep.machine import cpus
from kernelsweep.machine.reads import MODULES, State, files_read
from kernelsweep.planning.cache import first_name
from kernelsweep.planning.plan import Plan
from kernelsweep.shard import Shard
from kernelsweep.workers.job_file import Header, Workspace
from kernelsweep.workers.pool import Pool

_FEWEST_SAMPLES = 3


def _brief(job: Job) -> Job:
    sampling = job.sampling.copy()
    sampling["min_samples"] = sampling["max_samples"] = _FEWEST_SAMPLES
    return replace(job, sampling=sampling)


class Used(NamedTuple):
    """What some cells read, and where they found each module."""

    files: set[Path]
    modules: dict[str, str]


class Revision:
    """`cells` are those that run the user's files, by a name that both revisions give them."""

    def __init__(self, checkout: Checkout, environment: Mapping[str, str], plan: Plan) -> None:
        self.checkout, self._environment, self._plan = checkout, environment, plan
        with self._inside():
            self._header = Header.of(plan)
        own = (job for job in plan.jobs if job.sources)
        self.cells = {canonical_json([vars(job.cell), job.device]): job for job in own}
        self.files_read: set[Path] = set()

    @contextmanager
    def _inside(self) -> Iterator[None]:
        """A pool takes the folder and the environment of its start, and stored paths are relative to both."""
        before = dict(os.environ)
        os.environ.clear()
        os.environ.update(self._environment)
        try:
            with chdir(self.checkout.working_copy):
                yield
        finally:
            os.environ.clear()
            os.environ.update(before)

    def pool(self, at_once: int = 1, lock: int | None = None) -> Pool:
        with self._inside():
            return Pool(at_once, lock=lock)

    def _run(self, pool: Pool, jobs: Sequence[Job], workspace: Workspace | None = None) -> dict[str, Shard]:
        jobs = [replace(job, commit=self.checkout.commit[:12]) for job in jobs]
        header = replace(self._header, workspace=workspace)
        with self._inside():
            return {job.shard: shard for job, shard in pool.run_all(jobs, header)}

    def _used_by(self, shards: Collection[Shard]) -> Used:
        used = Used(set(), {})
        with self._inside():
            for shard in shards:
                used.files.update(files_read(shard, self.checkout.working_copy))
                used.modules.update(shard["reads"].get(MODULES, {}))
        return used

    def _workspace_in_pool_of(self, other: "Revision") -> Workspace:
        own, others = self._environment, other._environment
        differing = (name for name in {*own, *others} if own.get(name) != others.get(name))
        return Workspace(self.checkout.working_copy, {name: own.get(name, "") for name in differing})

    def try_out(self, names: Sequence[str]) -> dict[str, list[Shard]]:
        """Run each cell and its search quickly, side by side, only to learn what they read."""
        if not names:
            return {}
        cells = {name: self.cells[name] for name in names}
        jobs = list(map(_brief, self._plan.only([*cells.values()]).in_order))
        with self.pool(len(cpus.ALLOWED)) as pool:
            shards = self._run(pool, jobs)
        self.files_read |= self._used_by(shards.values()).files
        return {
            name: [shards[each] for each in (job.search, job.shard) if each] for name, job in cells.items()
        }

    def reads_the_same(self, tried: Mapping[str, list[Shard]]) -> set[str]:
        """Those of another revision's cells that would find here all that they read there."""
        with self._inside():
            state = State(local_names(self.checkout.working_copy))
            return {
                name
                for name, shards in tried.items()
                if all(
                    each["status"] != "failed" and each["reads"] and state.is_as(each["reads"])
                    for each in shards
                )
            }

    def measure(
        self, pool: Pool, name: str, repeat: int, parent: "Revision | None" = None
    ) -> tuple[Shard, Used]:
        """In a process that has done nothing else, and after a search of its own.

        One search for all pairs would let its luck pass for a change of code. The process is a fresh Python,
        or else a fork in the pool of `parent`.
        """
        job = replace(self.cells[name], repeat=repeat, isolation="process")
        with self._inside():
            job = replace(job, shard=first_name(job))
        searches = [self._plan.by_shard[job.search]] if job.search and not job.skip else []
        jobs = [*(replace(each, isolation="process") for each in searches), job]
        shards = self._run(pool, jobs, self._workspace_in_pool_of(parent) if parent else None)
        return shards[job.shard], self._used_by(shards.values())
