"""The last lines of a run: how its cells ended, and where its files are."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from kernelsweep.core.text import plural, printable
from kernelsweep.planning.selection import cell_of
from kernelsweep.workers.job_file import log_path

if TYPE_CHECKING:  # a run with nothing to do imports no NumPy
    from kernelsweep.analysis.measured import MeasuredCell

_MOST_NAMED, _MOST_SKIPS = 20, 4
_WHAT_NEXT = {
    "failed": "The same command tries the failed cells again.",
    "wrong": "A wrong cell stays wrong until its code changes, or until `kernelsweep remeasure` names it.",
}


def is_broken(status: str) -> bool:
    return status in _WHAT_NEXT


def summary(cells: Sequence["MeasuredCell"]) -> Iterator[str]:
    """The counts are those of cells.csv and the report, where a cell's repeats are one."""
    counts = Counter[str](cell.status for cell in cells)
    statuses = ", ".join(f"{counts[status]:,} {status}" for status in ("ok", "skipped", "wrong", "failed"))
    repeats = {cell.repeats for cell in cells if cell.status == "ok"} or {1}
    note = f" ({'up to ' if len(repeats) > 1 else ''}{max(repeats)} repeats)" if max(repeats) > 1 else ""
    yield f"{plural(len(cells), 'cell')}: {statuses}{note}"
    skips = Counter(cell.reason for cell in cells if cell.status == "skipped")
    for reason, count in skips.most_common(_MOST_SKIPS):
        yield printable(f"  {count:,} skipped: {reason}")
    broken = sorted(
        (cell for cell in cells if is_broken(cell.status)), key=lambda cell: bool(cell.wrong_sibling)
    )
    for cell in broken[:_MOST_NAMED]:
        log = log_path(cell.shard)
        pointer = f" (log: {log})" if log.exists() and log.stat().st_size else ""
        # The label is the planned one, whose words `remeasure` takes.
        yield printable(f"  {cell.status}: {cell_of(cell.shards[0]).label()}: {cell.reason}{pointer}")
    if len(broken) > _MOST_NAMED:
        yield f"  and {len(broken) - _MOST_NAMED:,} more in tables/cells.csv"
    yield from (advice for status, advice in _WHAT_NEXT.items() if counts[status])


def whereabouts(folder: Path) -> Iterator[str]:
    if names := [f"{path.name}/" if path.is_dir() else path.name for path in sorted(folder.glob("*"))]:
        yield f"Results are in {folder}/: {', '.join(names)}"
