"""The last lines of a run: how its cells ended, and where its files are."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from kernelsweep.core.cell import Job
from kernelsweep.core.text import plural, printable
from kernelsweep.workers.job_file import log_path

_MOST_NAMED, _MOST_SKIPS = 20, 4
_WHAT_NEXT = {
    "failed": "The same command tries the failed cells again.",
    "wrong": "A wrong cell stays wrong until its code changes, or until `kernelsweep remeasure` names it.",
}


class Ending(NamedTuple):
    job: Job
    status: str
    reason: str

    @property
    def is_broken(self) -> bool:
        return self.status in _WHAT_NEXT


def summary(endings: Sequence[Ending]) -> Iterator[str]:
    counts = Counter(ending.status for ending in endings)
    statuses = ", ".join(f"{counts[status]:,} {status}" for status in ("ok", "skipped", "wrong", "failed"))
    yield f"{plural(len(endings), 'cell')}: {statuses}"
    skips = Counter(ending.reason for ending in endings if ending.status == "skipped")
    for reason, count in skips.most_common(_MOST_SKIPS):
        yield printable(f"  {count:,} skipped: {reason}")
    broken = [ending for ending in endings if ending.is_broken]
    for job, status, reason in broken[:_MOST_NAMED]:
        log = log_path(job.shard)
        pointer = f" (log: {log})" if log.exists() and log.stat().st_size else ""
        yield printable(f"  {status}: {job.cell.label()}: {reason}{pointer}")
    if len(broken) > _MOST_NAMED:
        yield f"  and {len(broken) - _MOST_NAMED:,} more in tables/cells.csv"
    yield from (advice for status, advice in _WHAT_NEXT.items() if counts[status])


def whereabouts(folder: Path) -> Iterator[str]:
    if names := [f"{path.name}/" if path.is_dir() else path.name for path in sorted(folder.glob("*"))]:
        yield f"Results are in {folder}/: {', '.join(names)}"
