"""The speedup study, and the figures that its cells give."""

from collections.abc import Iterator, Sequence

from kernelsweep.core.sides import SIDE_KEYS, Selector
from kernelsweep.core.spec import type_order
from kernelsweep.core.study import Entry, Outline, Output, Study, by_device, figure, grouped
from kernelsweep.studies.shared.launchers import AOT
from kernelsweep.studies.shared.roofs import roof_entries
from kernelsweep.studies.shared.shown import refuse_unknown_algorithms, shown
from kernelsweep.studies.speedup.cells import expand
from kernelsweep.studies.speedup.pairing import PLAIN, has_a_ratio, why_no_ratio

_HERE = __package__


def _work(entry: Entry) -> tuple[str, ...]:
    return entry.cell.algorithm, entry.cell.case, str(entry.cell.params or "")


def _paired(entries: list[Entry], outline: Outline) -> Iterator[list[Entry]]:
    """The points of one device and type that have a ratio."""
    points = grouped(
        entries, lambda entry: (_work(entry), entry.cell.timing, entry.cell.size, entry.cell.cores)
    )
    return (point for point in points.values() if has_a_ratio([entry.cell for entry in point], outline.sides))


def _has_a_ratio(entries: list[Entry], outline: Outline) -> bool:
    return any(_paired(shown(entries, outline), outline))


def _varies(entries: list[Entry], axis: str) -> bool:
    return any(
        len({getattr(entry.cell, axis) for entry in work}) > 1 for work in grouped(entries, _work).values()
    )


def _under_one_timer(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.cell.timing == "kernel"] or entries


def _has_sizes(entries: list[Entry], outline: Outline) -> bool:
    """Whether some work has a ratio at two sizes."""
    paired = [point[0] for point in _paired(shown(entries, outline), outline)]
    return _varies(_under_one_timer(paired), "size")


def _curves(end: str, entries: list[Entry], roofs: list[Entry], *, is_first_type: bool) -> Iterator[Output]:
    for algorithm, cells in grouped(entries, lambda entry: entry.cell.algorithm).items():
        if any("rung" in entry.details for entry in cells) and (is_first_type or _varies(cells, "size")):
            yield figure(f"{algorithm}_ladder_{end}", f"{_HERE}.ladder:draw", _under_one_timer(cells), roofs)
    by_cores = grouped(main := _under_one_timer(entries), lambda entry: entry.cell.cores or 0)
    if _varies(cells := by_cores[max(by_cores)], "size"):
        yield figure(f"scaling_size_{end}", f"{_HERE}.scaling:by_size", cells, roofs)
    if _varies(cells := [entry for entry in main if entry.cell.cores], "cores"):
        yield figure(f"scaling_cores_{end}", f"{_HERE}.scaling:by_cores", cells, roofs)


def _like_for_like(end: str, entries: list[Entry], roofs: list[Entry], outline: Outline) -> Iterator[Output]:
    plain = [entry for entry in shown(entries, outline) if entry.cell.variant == PLAIN]
    if paired := {(_work(each), each.cell.backend) for point in _paired(plain, outline) for each in point}:
        yield figure(f"like_for_like_{end}", f"{_HERE}.like_for_like_figures:draw", entries, roofs)
        if any(each.cell.variant != PLAIN and (_work(each), each.cell.backend) in paired for each in entries):
            yield figure(f"tuning_gain_{end}", f"{_HERE}.like_for_like_figures:draw_gains", entries, roofs)
        if _has_sizes(entries, outline):
            alike = (entries[0].device, entries[0].dtype, "external")
            pairs = [
                each for each in outline.running(AOT) if (each.device, each.dtype, each.cell.timing) == alike
            ]
            draw = f"{_HERE}.like_for_like_figures:draw_all_sizes"
            yield figure(f"all_sizes_{end}", draw, [*entries, *pairs], roofs)


def _figures_of(dtype: str, suffix: str, of_type: list[Entry], outline: Outline) -> Iterator[Output]:
    all_roofs, compared, has_sizes = roof_entries(outline), [], False
    for device, entries in by_device(of_type).items():
        roofs = [roof for roof in all_roofs if roof.device == entries[0].device]
        timings = grouped(entries, lambda entry: entry.cell.timing)
        paired = {timing: cells for timing, cells in timings.items() if _has_a_ratio(cells, outline)}
        # These get every algorithm, since their mean is over all.
        for timing, cells in paired.items():
            yield figure(f"speedup_{device}_{timing}_{dtype}", f"{_HERE}.figures:draw", cells, roofs)
        yield from _like_for_like(f"{device}{suffix}", entries, roofs, outline)
        compared += [entries] * bool(paired)
        if not (entries := shown(entries, outline)):
            continue
        if _has_sizes(entries, outline):
            has_sizes = True
            yield figure(f"speedup_size_{device}{suffix}", f"{_HERE}.by_size:draw", entries, roofs)
        yield from _curves(f"{device}{suffix}", entries, roofs, is_first_type=not suffix)
    if len(compared) > 1:
        cells = [entry for entries in compared for entry in entries]
        yield figure(f"speedup_devices{suffix}", f"{_HERE}.figures:across_devices", cells, all_roofs)
        if has_sizes:
            yield figure(f"speedup_size_devices{suffix}", f"{_HERE}.by_size:draw", cells, all_roofs)


def _figures(outline: Outline) -> Iterator[Output]:
    """Those whose names hold no type are of the first. The other types add theirs."""
    if types := grouped(outline.running("speedup"), lambda entry: entry.dtype):
        refuse_unknown_algorithms(outline)
    for place, dtype in enumerate(sorted(types, key=type_order)):
        yield from _figures_of(dtype, f"_{dtype}" * (place > 0), types[dtype], outline)


def _remark(outline: Outline) -> str:
    entries = outline.running("speedup")
    kinds = grouped(
        entries, lambda each: (each.device, each.cell.algorithm, each.cell.timing, each.cell.width)
    )
    if not kinds or any(
        has_a_ratio([entry.cell for entry in kind], outline.sides) for kind in kinds.values()
    ):
        return ""
    built = {Selector(entry.cell.backend, entry.cell.variant, entry.cell.toolchain) for entry in entries}
    return f"speedup.csv will be empty: {why_no_ratio(built, outline.sides)}"


def _table_entries(outline: Outline) -> tuple[Sequence[Entry], Sequence[Entry]]:
    return outline.of("speedup"), roof_entries(outline)


STUDY = Study(
    name="speedup",
    title="Speedup",
    order=10,
    cells=expand,
    shared_keys=SIDE_KEYS,
    tables=(
        *("speedup.csv", "speedup_summary.csv", "speedup_summary.md", "speedup_summary.tex"),
        *("speedup_headline.csv", "speedup_headline.tex", "speedup_macros.tex", "speedup_by_case.csv"),
        *("like_for_like.csv", "like_for_like.tex", "tuning_gain.csv"),
    ),
    write_tables=f"{_HERE}.paper:write_tables",
    table_entries=_table_entries,
    outputs=_figures,
    remark=_remark,
    findings=f"{_HERE}.findings:findings",
    page_columns=f"{_HERE}.findings:page_columns",
    method=f"{_HERE}.method:sentences",
)
