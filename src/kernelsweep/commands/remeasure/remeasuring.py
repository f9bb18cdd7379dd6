"""Takes some of a run's cells again, and keeps their old shards aside."""

from collections.abc import Collection, Sequence
from contextlib import closing
from pathlib import Path

from kernelsweep.analysis.results import Results
from kernelsweep.core.cell import Job
from kernelsweep.core.errors import UserError
from kernelsweep.core.files import RESULTS
from kernelsweep.core.text import plural
from kernelsweep.planning.inventory import set_aside
from kernelsweep.planning.plan import Plan, recorded_plan
from kernelsweep.planning.selection import cell_of
from kernelsweep.shard import Shard, read_shard
from kernelsweep.workers.job_file import Header
from kernelsweep.workers.pool import Pool
from kernelsweep.workers.progress import Progress, finished_as


def chosen_shards(results: Results, words: Sequence[str], flags: Collection[str]) -> list[Shard]:
    """Every repeat of the cells that fit the words and, if any are given, have one of the flags."""
    fitting = recorded_plan(results.manifest, results.shards).select(words).by_shard
    return [
        shard
        for shards, own, status in results.cells[["shards", "flags", "status"]].itertuples(index=False)
        if shards[0]["shard"] in fitting and status != "skipped"
        if not flags or {*flags} & {*own.split(";")}
        for shard in shards
    ]


def jobs_of(shards: list[Shard], planned: Plan) -> list[Job]:
    """In the sweep's order. A sample of other code or another machine must not get the old one's name."""
    if changed := [shard for shard in shards if shard["shard"] not in planned.by_shard]:
        labels = list(dict.fromkeys(cell_of(shard).label() for shard in changed))
        raise UserError(
            f"the sources, device or versions of {plural(len(labels), 'cell')} have changed since the run, "
            f"such as '{labels[0]}'. Nothing was measured; run the sweep again"
        )
    names = {shard["shard"] for shard in shards}
    jobs = [job for shard, job in planned.by_shard.items() if shard in names]
    for job in jobs:
        if job.search and not (RESULTS / job.search).is_file():
            raise UserError(f"the search before '{job.cell.label()}' is gone; run the sweep again")
    # A cell only repeats the verdict of a search that found no right candidate.
    names |= {job.search for job in jobs if job.search and read_shard(RESULTS / job.search)["status"] != "ok"}
    return [job for shard, job in planned.by_shard.items() if shard in names]


def remeasure(jobs: list[Job], planned: Plan) -> Path:
    """Returns the folder of the old shards. A new one stays, whatever it shows."""
    header = Header.of(planned)
    with Pool() as pool, closing(Progress(len(jobs))) as progress:
        for job in jobs:
            old = set_aside(RESULTS / job.shard)
            progress.report(job.cell.label(), finished_as(pool.run(job, header)))
    return old.parent
