"""What the Snakefile calls: plans the sweep, and tells the rules their inputs and order."""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kernelsweep.cell import Job
from kernelsweep.errors import UserError
from kernelsweep.execution import progress
from kernelsweep.execution.inventory import Inventory
from kernelsweep.execution.job_file import read_jobs, write_jobs
from kernelsweep.execution.locks import lock_folder
from kernelsweep.files import CACHE, RESULTS, read_cache, write_atomically

STALE_MARKER = "INCOMPLETE.txt"
VERDICT = CACHE / "verdict.json"
_STALE_TEXT = (
    "A sweep has started and not yet finished. The other files in this folder, if any, are from the\n"
    "run before it. Run the same command again to finish; this file then goes away.\n"
)


def say(text: str) -> None:
    print(f"kernelsweep: {text}", file=sys.stderr, flush=True)


@contextmanager
def plain_errors() -> Iterator[None]:
    """End with one message; Snakemake would add a traceback."""
    try:
        yield
    except (UserError, OSError) as error:
        say(str(error))
        raise SystemExit(2) from None


class Sweep:
    """On a cluster node it reads the submitting host's jobs and plans nothing."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        with plain_errors():
            if workflow.is_main_process:
                jobs = self._plan(workflow)
            else:
                self._header, jobs = read_jobs()
        self.run: str = self._header["config"]["run"]
        self.node_cores: int = self._header["node_cores"]
        self._jobs = {job.shard: job for job in jobs}
        self._order = {shard: place for place, shard in enumerate(self._jobs)}
        self.shards = [str(RESULTS / job.shard) for job in jobs if not job.skip]

    def _plan(self, workflow: Any) -> list[Job]:
        from kernelsweep.execution.cluster import Node, node_request
        from kernelsweep.machine import Machine
        from kernelsweep.planning.config import load_config
        from kernelsweep.planning.grid import Grid
        from kernelsweep.planning.plan import make_plan

        config, dry_run = load_config(workflow.config), workflow.output_settings.dryrun
        if not dry_run:
            lock_folder()
        request = node_request(workflow.resource_settings.default_resources)
        grid = Grid(config, Node(request, dry_run=dry_run) if request else Machine())
        plan = make_plan(grid)
        self._header = {name: getattr(plan, name) for name in ("config", "studies", "imported", "boot_id")}
        self._header["node_cores"] = grid.cpu_count
        jobs = [*plan.searches, *plan.jobs]
        self._inventory = Inventory()
        self._inventory.survey(job for job in jobs if not job.skip)
        say(self._inventory.forecast(plan.jobs))
        if not dry_run:
            for path in self._inventory.clear_the_way():
                say(f"a damaged shard is now at {path}, and will be measured again")
        return jobs

    def job(self, path: str) -> Job:
        with plain_errors():
            if path not in self._jobs:
                raise UserError(f"{path} is no cell of the current grid")
        return self._jobs[path]

    def search_before(self, path: str) -> list[str]:
        search = self.job(path).search
        return [str(RESULTS / search)] if search else []

    def priority(self, path: str) -> int:
        """Snakemake's scheduler takes the highest first, which keeps the plan's order."""
        return len(self._order) - self._order[path]

    def start(self) -> None:
        if self._workflow.local_exec:
            # The limit on jobs a second has no off switch. For each job that has run, it wakes the
            # scheduler once a second for good, which soon takes a whole core from the measurements.
            self._workflow.scheduler.job_rate_limiter = None
        # Snakemake's `quiet` leaves these lines, two for each line of our own progress.
        chatter = re.compile(r"Select jobs to execute|Execute \d+ jobs|Complete log|Elapsed time")
        logging.getLogger("snakemake.logging").addFilter(lambda record: not chatter.match(str(record.msg)))
        with plain_errors():
            write_atomically(RESULTS / self.run / STALE_MARKER, _STALE_TEXT)
            VERDICT.unlink(missing_ok=True)
            write_jobs(self._header, self._jobs.values())
            self._inventory.save()
            progress.start(len(self._inventory.todo))

    def finish(self) -> None:
        """Print the summary last, and exit non-zero where a cell is wrong or failed."""
        if verdict := read_cache(VERDICT):
            print(f"\n{verdict['summary']}", file=sys.stderr, flush=True)
            if verdict["broken"]:
                raise SystemExit(1)
