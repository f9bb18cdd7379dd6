"""One run of a sweep: what is out of date, and what must happen before its first job and after its last."""

import sys
from collections.abc import Collection, Iterable
from dataclasses import replace

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.errors import say
from kernelsweep.core.files import RESULTS, write_atomically
from kernelsweep.core.manifest import STALE_MARKER, Task
from kernelsweep.execution.agenda import Agenda
from kernelsweep.execution.inventory import DAMAGED, Inventory, set_aside
from kernelsweep.outputs import verdict
from kernelsweep.outputs.stamps import Stamps
from kernelsweep.shard import write_shard
from kernelsweep.workers import progress
from kernelsweep.workers.job_file import write_jobs

_STALE_TEXT = (
    "A sweep has started and not yet finished. The other files in this folder, if any, may be from the\n"
    "run before it. Run the same command again to finish; this file then goes away.\n"
)


class Run:
    """Only `start` and `finish` change anything under results/."""

    def __init__(self, agenda: Agenda) -> None:
        self._agenda, self._stamps, self._inventory = agenda, Stamps(agenda.run), Inventory()
        self._inventory.survey(agenda.jobs)
        self._marker = self._stamps.folder / STALE_MARKER
        self._cells: list[Job] = []
        self._to_measure: Collection[str] = ()

    def stale_shards(self, shards: Iterable[str]) -> list[str]:
        shards, inventory = list(shards), self._inventory
        inventory.survey(
            each for each in shards if each not in inventory.todo and each not in inventory.contents
        )
        return [shard for shard in shards if shard in inventory.todo]

    def is_stale(self, task: Task) -> bool:
        return not self._stamps.is_fresh(task, self._inventory.contents)

    def spare_context(self, asked_for: Collection[Task]) -> None:
        """Measure no cell only for the flags that it adds. The tasks take it in once it is there."""
        needed = {shard for task in asked_for for shard in {*task.manifest["shards"]} - {*task.context}}
        for task in asked_for:
            if set(self.stale_shards(task.context)) - needed:
                shards = task.manifest["shards"][: -len(task.context)]
                self._agenda.tasks[task.files[0]] = replace(
                    task, context=[], manifest=task.manifest | {"shards": shards}
                )

    def forecast(self, shards: Collection[str], to_measure: Collection[str], files: Collection[str]) -> str:
        """`shards` and `files` are all that the targets need, whether up to date or not."""
        tasks = [self._agenda.tasks[file] for file in files]
        needed = {*shards, *(shard for task in tasks for shard in task.manifest["shards"])}
        jobs = [job for shard, job in self._agenda.jobs.items() if shard in needed]
        self._cells, self._to_measure = [job for job in jobs if job.cell.study != "search"], to_measure
        cells = {job.shard for job in self._cells if job.shard in to_measure}
        skipped = sum(bool(job.skip) for job in self._cells)
        return self._inventory.forecast(
            cells, {*to_measure} - cells, len(self._cells) - len(cells) - skipped, skipped
        )

    def start(self, *, has_jobs: bool) -> None:
        """Call `forecast` first."""
        if not has_jobs:
            return
        write_atomically(self._marker, _STALE_TEXT)
        self._stamps.remember_folder()
        # Cells that the planner already knows this machine cannot run need no process of their own.
        skips = [job for job in self._cells if job.skip and job.shard in self._inventory.todo]
        for shard in (*self._to_measure, *(job.shard for job in skips)):
            if self._inventory.todo.get(shard) == DAMAGED:
                say(f"a damaged shard is now at {set_aside(RESULTS / shard)}, and will be measured again")
        for job in skips:
            write_shard(RESULTS, job, Outcome(status="skipped", reason=job.skip))
        write_jobs(
            self._agenda.header(),
            [job for shard, job in self._agenda.jobs.items() if shard in self._to_measure],
            self._agenda.tasks.values(),
        )
        progress.start(len(self._to_measure))

    def finish(self) -> bool:
        """Print the summary. False if a cell is wrong or failed."""
        self._marker.unlink(missing_ok=True)
        inventory = self._inventory
        inventory.survey(
            job.shard for job in self._cells if job.shard in self._to_measure or job.shard in inventory.todo
        )
        # With --until and its kin, some were never measured.
        cells = [job for job in self._cells if job.shard in inventory.held and (RESULTS / job.shard).exists()]
        if cells:
            print(
                "",
                *verdict.summary(cells, inventory.held, self._stamps.folder),
                sep="\n",
                file=sys.stderr,
                flush=True,
            )
        return not verdict.broken(cells, inventory.held)
