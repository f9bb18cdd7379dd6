"""Finds the cells of two runs that did the same work."""

from collections.abc import Iterator
from typing import Any

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.series import measured_series
from kernelsweep.core.cell import AXES
from kernelsweep.core.files import canonical_json
from kernelsweep.planning.selection import cell_of

Pair = tuple[Any, Any]
"""A row of `Results.cells` from each run; None where a run lacks the cell."""
ByWork = dict[str, dict[str, Any]]
"""Rows of `Results.cells`, by the work that they did and then by device."""


def has_series(cell: Any) -> bool:
    return "series" in cell.details


def _measurements(results: Results) -> Iterator[Any]:
    """A cell of several series is taken apart, since each run may show another as the cell's own time."""
    cells = results.cells
    bundled = sorted({str(cell.study) for cell in cells.itertuples() if has_series(cell)})
    yield from cells[~cells["study"].isin(bundled)].itertuples()
    for study in bundled:
        yield from measured_series(results, study).itertuples()


def by_work(results: Results) -> ByWork:
    found: ByWork = {}
    for cell in _measurements(results):
        axes = [cell.shards[0][axis] for axis in AXES]
        work = canonical_json([*axes, cell.params, cell.toolchain, cell_of(cell.shards[0]).unusual_dtype])
        found.setdefault(work, {})[cell.device] = cell
    return found


def _pair_devices(a: dict[str, Any], b: dict[str, Any]) -> Iterator[Pair]:
    """Devices go by name. One left over on each side is the other machine's; more would be a guess."""
    yield from ((a[device], b[device]) for device in a if device in b)
    only_a, only_b = [a[name] for name in a if name not in b], [b[name] for name in b if name not in a]
    if len(only_a) == len(only_b) == 1:
        yield only_a[0], only_b[0]
    else:
        yield from ((cell, None) for cell in only_a)
        yield from ((None, cell) for cell in only_b)


def match_works(a: ByWork, b: ByWork) -> list[Pair]:
    return [pair for work in a | b for pair in _pair_devices(a.get(work, {}), b.get(work, {}))]
