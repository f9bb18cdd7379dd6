"""The roofline study."""

from collections.abc import Iterator

from kernelsweep.core.spec import FLOATS
from kernelsweep.core.study import Entry, Outline, Output, Study, by_device, figure, grouped
from kernelsweep.studies.roofline.cells import expand
from kernelsweep.studies.shared.roofs import roof_entries
from kernelsweep.studies.shared.shown import shown


def _points(outline: Outline) -> list[Entry]:
    """On each device that has roofs, those and every algorithm at its largest size."""
    devices = {roof.device for roof in roof_entries(outline)}
    entries = [entry for entry in outline.running("speedup", "roofline") if entry.device in devices]

    def series(entry: Entry) -> tuple[object, ...]:
        return entry.device, entry.cell.algorithm, entry.cell.width, entry.cell.cores

    largest = {key: max(each.cell.size for each in group) for key, group in grouped(entries, series).items()}
    return [entry for entry in entries if entry.cell.size == largest[series(entry)]]


def _figures(outline: Outline) -> Iterator[Output]:
    every = _points(outline)
    roofs = [entry for entry in every if entry.cell.algorithm == "roof"]
    kernels = shown((entry for entry in every if entry.cell.algorithm != "roof"), outline)
    for device, entries in by_device([*roofs, *kernels]).items():
        own_roofs = [entry for entry in entries if entry.cell.algorithm == "roof"]
        types = {entry.dtype for entry in entries if entry.cell.algorithm != "roof"}
        for dtype, points in grouped(entries, lambda entry: entry.dtype).items():
            if dtype not in types and types - {*FLOATS.values()}:
                continue  # these roofs were measured for another type's sake
            if dtype not in FLOATS.values():
                points = [*own_roofs, *points]
            if any(entry.cell.algorithm == "roof" for entry in points):
                yield figure(f"roofline_{device}_{dtype}", f"{__package__}.figures:draw", points)


STUDY = Study(
    name="roofline",
    title="Roofline",
    order=20,
    cells=expand,
    tables=("roofline.csv",),
    write_tables=f"{__package__}.tables:write_tables",
    table_entries=lambda outline: (_points(outline), ()),
    outputs=_figures,
    findings=f"{__package__}.tables:findings",
    method=f"{__package__}.tables:method",
)
