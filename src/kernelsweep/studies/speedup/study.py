"""The speedup study, and the figures that its cells give."""

from collections.abc import Iterator, Sequence

from kernelsweep.core.study import Entry, Outline, Output, Study, by_device, figure, grouped
from kernelsweep.studies.shared.roofs import roof_entries
from kernelsweep.studies.shared.shown import refuse_unknown_algorithms, shown
from kernelsweep.studies.speedup.cells import expand

_HERE = __package__


def _has_a_ratio(entries: list[Entry], outline: Outline) -> bool:
    points = grouped(
        entries, lambda entry: (entry.cell.algorithm, entry.cell.case, entry.cell.size, entry.cell.cores)
    )
    return any(
        len({outline.roles.get(entry.cell.backend) for entry in point} - {None}) > 1
        for point in points.values()
    )


def _varies(entries: list[Entry], axis: str) -> bool:
    works = grouped(entries, lambda entry: (entry.cell.algorithm, entry.cell.case))
    return any(len({getattr(entry.cell, axis) for entry in work}) > 1 for work in works.values())


def _main_slice(entries: list[Entry]) -> list[Entry]:
    """The narrowest width, under the kernel timer where it has one."""
    slices = grouped(entries, lambda entry: (entry.cell.width or 0, entry.cell.timing != "kernel"))
    return slices[min(slices)]


def _has_sizes(entries: list[Entry], outline: Outline) -> bool:
    """Whether some algorithm has a ratio at two sizes."""
    points = grouped(
        entries, lambda entry: (entry.cell.timing, entry.cell.width, entry.cell.algorithm, entry.cell.size)
    )
    paired = [entry for point in points.values() if _has_a_ratio(point, outline) for entry in point]
    return bool(paired) and _varies(_main_slice(paired), "size")


def _figures_of(device: str, entries: list[Entry], outline: Outline) -> Iterator[Output]:
    roofs = [roof for roof in roof_entries(outline) if roof.device == entries[0].device]
    for (timing, width), cells in grouped(
        entries, lambda entry: (entry.cell.timing, entry.cell.width)
    ).items():
        # These get every algorithm, since their mean is over all.
        if _has_a_ratio(shown(cells, outline), outline):
            yield figure(f"speedup_{device}_{timing}_float{width}", f"{_HERE}.figures:draw", cells, roofs)
    if not (entries := shown(entries, outline)):
        return
    if _has_sizes(entries, outline):
        yield figure(f"speedup_size_{device}", f"{_HERE}.by_size:draw", entries, roofs)
    for algorithm, cells in grouped(entries, lambda entry: entry.cell.algorithm).items():
        if any("rung" in entry.details for entry in cells):
            yield figure(f"{algorithm}_ladder_{device}", f"{_HERE}.ladder:draw", _main_slice(cells), roofs)
    by_cores = grouped(main := _main_slice(entries), lambda entry: entry.cell.cores or 0)
    if _varies(cells := by_cores[max(by_cores)], "size"):
        yield figure(f"scaling_size_{device}", f"{_HERE}.scaling:by_size", cells, roofs)
    if _varies(cells := [entry for entry in main if entry.cell.cores], "cores"):
        yield figure(f"scaling_cores_{device}", f"{_HERE}.scaling:by_cores", cells, roofs)


def _figures(outline: Outline) -> Iterator[Output]:
    if not (devices := by_device(outline.running("speedup"))):
        return
    refuse_unknown_algorithms(outline)
    for device, entries in devices.items():
        yield from _figures_of(device, entries, outline)
    compared = [entries for entries in devices.values() if _has_a_ratio(shown(entries, outline), outline)]
    if len(compared) > 1:
        cells, roofs = [entry for entries in compared for entry in entries], roof_entries(outline)
        yield figure("speedup_devices", f"{_HERE}.figures:across_devices", cells, roofs)
        if any(_has_sizes(shown(entries, outline), outline) for entries in compared):
            yield figure("speedup_size_devices", f"{_HERE}.by_size:draw", cells, roofs)


def _table_entries(outline: Outline) -> tuple[Sequence[Entry], Sequence[Entry]]:
    return outline.of("speedup"), roof_entries(outline)


STUDY = Study(
    name="speedup",
    title="Speedup",
    order=10,
    cells=expand,
    tables=(
        *("speedup.csv", "speedup_summary.csv", "speedup_summary.md", "speedup_summary.tex"),
        *("speedup_headline.csv", "speedup_headline.tex", "speedup_macros.tex"),
    ),
    write_tables=f"{_HERE}.paper:write_tables",
    table_entries=_table_entries,
    outputs=_figures,
    findings=f"{_HERE}.headline:findings",
    page_columns=f"{_HERE}.headline:page_columns",
    method=f"{_HERE}.method:sentences",
)
