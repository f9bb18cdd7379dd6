"""One revision's cells: planning them, and measuring one of them once."""

import multiprocessing
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.errors import UserError
from kernelsweep.core.files import HOME_VARIABLE, PACKAGE, RESULTS, canonical_json, home
from kernelsweep.shard import Shard, key_digest, read_shard, write_shard
from kernelsweep.workers.job_file import Header
from kernelsweep.workers.pool import Pool

# A search's choice is as noisy as any measurement, and energy takes seconds that decide nothing.
_USUAL = {"search": "none", "energy": False}


def _moved(entry: str, folder: Path) -> str:
    """An entry of `sys.path` within the working copy would lend today's modules to both revisions."""
    path, working_copy = Path(entry).resolve(), home().resolve()
    if path == PACKAGE.parent.resolve() or not path.is_relative_to(working_copy):
        return entry
    in_revision = folder / path.relative_to(working_copy)
    return str(in_revision) if in_revision.exists() else entry


@contextmanager
def _inside(folder: Path) -> Iterator[None]:
    before, path = dict(os.environ), sys.path
    sys.path = [*(_moved(entry, folder) for entry in path), str(folder)]
    os.environ.update({HOME_VARIABLE: str(folder), "PYTHONPATH": os.pathsep.join(sys.path)})
    try:
        with chdir(folder):
            yield
    finally:
        sys.path = path
        os.environ.clear()
        os.environ.update(before)


def _run(job: Job, header: Header) -> None:
    """Leaves the job's shard under the working directory, from a process that has measured nothing else."""
    with Pool() as pool:
        pool.run(replace(job, isolation="process"), header)


@dataclass(frozen=True)
class Side:
    """`cells` are those that run the user's files, by a name that both revisions give them."""

    folder: Path
    header: Header
    cells: dict[str, Job]
    searches: dict[str, Job]

    def measure(self, name: str, repeat: int) -> Shard:
        job = self.cells[name]
        key = key_digest(vars(job.cell), repeat, job.device, job.key)
        shard = f"{job.shard.rpartition('-')[0]}-r{repeat}-{key}.parquet" if repeat else job.shard
        job = replace(job, repeat=repeat, shard=shard)
        with _inside(self.folder):
            if job.skip:
                write_shard(RESULTS, job, Outcome(status="skipped", reason=job.skip))
            else:
                if job.search:  # afresh each time, or one search's luck would pass for a change of code
                    _run(self.searches[job.search], self.header)
                _run(job, self.header)
            return read_shard(RESULTS / shard)


def _plan_here(folder: Path, overrides: list[str], commit: str) -> Side:
    from kernelsweep.planning import plan as planning
    from kernelsweep.planning.config import load_config, parse_overrides

    with _inside(folder):
        planned = planning.plan(load_config(_USUAL, parse_overrides(overrides)))
        jobs = [
            replace(job, commit=commit[:12]) for job in planned.in_order if job.sources and not job.repeat
        ]
        cells = {
            canonical_json([vars(job.cell), job.device]): job for job in jobs if job.cell.study != "search"
        }
        return Side(
            folder, Header.of(planned), cells, {job.shard: job for job in jobs if job.cell.study == "search"}
        )


def plan(folder: Path, overrides: list[str], commit: str) -> Side:
    """In a child, since a module that one revision's spec imports would else stand in for the other's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        try:
            return child.submit(_plan_here, folder, overrides, commit).result()
        except UserError as error:
            raise UserError(f"at {commit[:12]}: {str(error).replace(f'{folder}/', '')}") from None


def changed_cells(a: Side, b: Side) -> list[str]:
    """A shard's name ends in the digest of its key."""
    both = a.cells.keys() & b.cells.keys()
    return [
        name for name in a.cells | b.cells if name not in both or a.cells[name].shard != b.cells[name].shard
    ]
