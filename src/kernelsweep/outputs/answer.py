"""What a run found: the ranked table of a small grid, or else the headline and what needs attention."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pkgutil import resolve_name

from kernelsweep.analysis.cells import records
from kernelsweep.analysis.measured import FLAGS, MeasuredCell
from kernelsweep.analysis.ranking import Ranking
from kernelsweep.analysis.results import Results
from kernelsweep.core.text import plural, printable
from kernelsweep.outputs.verdict import summary
from kernelsweep.planning.registry import all_studies
from kernelsweep.studies.speedup.findings import headlines

# A table takes about this many lines besides its rows.
_MOST_LINES, _LINES_A_TABLE = 80, 4
_MOST_NAMED = 10


def _was_tried(cell: MeasuredCell) -> bool:
    """What the machine cannot run is skipped before it starts, or is only compiled and so has no device."""
    return cell.status != "skipped" or any(shard["wall_s"] and shard["device"] for shard in cell.shards)


def _lines_of_tables(cells: Sequence[MeasuredCell]) -> int:
    def problem(cell: MeasuredCell) -> tuple[object, ...]:
        return cell.device, cell.algorithm, cell.case, cell.axes, cell.size, cell.dtype, cell.cores

    rows = {(problem(cell), cell.build, cell.variant) for cell in cells}
    return len(rows) + _LINES_A_TABLE * len(set(map(problem, cells)))


def _first_findings(results: Results) -> Iterator[str]:
    """For a run that has no kernels to rank."""
    ran = set(results.cells.loc[results.cells["status"] == "ok", "study"])
    for name, study in all_studies().items():
        if name in ran and study.findings:
            yield from (
                f"{study.title}: {first}" for first in list(resolve_name(study.findings)(results))[:1]
            )


def _attention(cells: Sequence[MeasuredCell]) -> list[str]:
    """Wrong and failed cells are not among these, since the summary names them."""
    named = [cell for cell in cells if cell.status in ("ok", "skipped") and cell.reason and _was_tried(cell)]
    lines = [
        f"{'a note on' if cell.status == 'ok' else 'no time for'} {cell.label()}: {cell.reason}"
        for cell in named[:_MOST_NAMED]
    ]
    if len(named) > _MOST_NAMED:
        lines.append(f"{len(named) - _MOST_NAMED:,} more such cells have their reason in tables/cells.csv")
    flags = Counter(flag for cell in cells for flag in cell.flags.split(";") if flag)
    return lines + [
        f"{plural(count, 'cell')} flagged {flag}: {FLAGS.get(flag, 'see its study')}"
        for flag, count in flags.most_common()
    ]


def answer(results: Results, chosen: Collection[str] = ()) -> str:
    """It ends with the summary. Of `chosen` shards, the kernels are ranked however many they are."""
    counted = [cell for cell in records(results.cells) if not chosen or cell.shard in chosen]
    cells = [cell for cell in counted if _was_tried(cell)]
    kernels = [cell for cell in cells if cell.study == "speedup"]
    parts = []
    if kernels and (chosen or _lines_of_tables(kernels) <= _MOST_LINES):
        parts.append(str(Ranking(kernels, results.sides)))
        cells = [cell for cell in cells if cell.study != "speedup"]
    elif kernels:
        hint = f"To rank an algorithm's implementations: kernelsweep show RUN {kernels[0].algorithm}"
        parts.append("\n".join(map(printable, [*headlines(results), hint])))
    else:
        parts.append("\n".join(map(printable, _first_findings(results))))
    if attention := _attention(cells):
        parts.append("\n  ".join(["Needs attention:", *map(printable, attention)]))
    return "\n\n".join(filter(None, [*parts, "\n".join(summary(counted))]))
