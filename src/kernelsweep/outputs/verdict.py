"""The last lines of a run: how its cells ended, and where its files are."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from kernelsweep.core.cell import Job
from kernelsweep.core.text import plural
from kernelsweep.planning.cache import Held
from kernelsweep.workers.job_file import log_path

_MOST_NAMED, _MOST_SKIPS = 20, 4


def broken(jobs: Sequence[Job], held: Mapping[str, Held]) -> list[Job]:
    return [job for job in jobs if held[job.shard].status in ("wrong", "failed")]


def summary(jobs: Sequence[Job], held: Mapping[str, Held], folder: Path) -> Iterator[str]:
    cells = [held[job.shard] for job in jobs]
    counts = Counter(cell.status for cell in cells)
    statuses = ", ".join(f"{counts[status]:,} {status}" for status in ("ok", "skipped", "wrong", "failed"))
    yield f"{plural(len(cells), 'cell')}: {statuses}"
    skips = Counter(cell.reason for cell in cells if cell.status == "skipped")
    yield from (f"  {count:,} skipped: {reason}" for reason, count in skips.most_common(_MOST_SKIPS))
    if bad := broken(jobs, held):
        for job in bad[:_MOST_NAMED]:
            log, cell = log_path(job.shard), held[job.shard]
            pointer = f" (log: {log})" if log.exists() and log.stat().st_size else ""
            yield f"  {cell.status}: {job.cell.label()}: {cell.reason}{pointer}"
        if len(bad) > _MOST_NAMED:
            yield f"  and {len(bad) - _MOST_NAMED:,} more in tables/cells.csv"
        yield "The same command retries just the wrong and failed cells."
    if contents := ", ".join(path.name + "/" * path.is_dir() for path in sorted(folder.glob("*"))):
        yield f"Results are in {folder}/: {contents}"
