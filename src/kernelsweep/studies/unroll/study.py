"""The unroll study."""

from collections.abc import Iterator

from kernelsweep.core.study import Entry, Outline, Output, Study, by_device, figure, grouped
from kernelsweep.studies.unroll.cells import AXES, Settings, expand


def _has_curve(entries: list[Entry], axis: str) -> bool:
    """Whether two cells differ in `axis` alone."""

    def rest(entry: Entry) -> tuple[object, ...]:
        return (
            entry.cell.backend,
            entry.cell.case,
            *(entry.cell.params[each] for each in AXES if each != axis),
        )

    curves = grouped(entries, rest).values()
    return any(len({entry.cell.params[axis] for entry in curve}) > 1 for curve in curves)


def _figures(outline: Outline) -> Iterator[Output]:
    for device, entries in by_device(outline.running("unroll")).items():
        if _has_curve(entries, "factor"):
            yield figure(f"unroll_{device}", f"{__package__}.figures:by_factor", entries)
        if any(_has_curve(entries, axis) for axis in AXES if axis != "factor"):
            yield figure(f"unroll_{device}_axes", f"{__package__}.figures:by_other_axes", entries)


STUDY = Study(
    name="unroll",
    title="Unroll",
    order=50,
    settings=Settings,
    cells=expand,
    tables=("unroll.csv", "unroll_summary.csv"),
    write_tables=f"{__package__}.tables:write_tables",
    outputs=_figures,
    findings=f"{__package__}.tables:findings",
    method=f"{__package__}.tables:method",
    page_columns=f"{__package__}.page:columns",
)
