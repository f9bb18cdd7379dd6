"""The OSU micro-benchmarks' tables by message size, above all put and get bandwidth."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from kernelsweep.importers.log import Line, snake_case, squeezed
from kernelsweep.importers.numbers import is_number, parse_count, parse_grouped
from kernelsweep.importers.reading import Devices, Reading

SIGNATURES = ("osu .{1,80} test",)

_TITLE = re.compile(r"(?:# ?)?OSU (.{1,80}?) Test\b.*")
_HEADER = re.compile(r"(?:# ?)?Size (.{1,400})")
_COLUMN = re.compile(r"(MB/s|Messages/s|Validation|Iterations)|([A-Z][\w -]*?) ?\(([^)]+)\)")
_PUT_OR_GET = re.compile(r"(?:MPI_|OpenSHMEM )(?:Put|Get)\S*(?: Non-blocking)? Bandwidth", re.IGNORECASE)


@dataclass
class _Table:
    title: str
    columns: list[tuple[str, str]] = field(default_factory=list)
    last_size: int = 0


def read(lines: list[Line]) -> Iterator[Reading]:
    devices = Devices("osu")
    table = None
    for line in squeezed(lines):
        if title := _TITLE.fullmatch(line.text):
            table = _Table(title[1])
            devices.start(table.title)
        elif line.is_fence:
            table = None
        elif table and (header := _HEADER.fullmatch(line.text)):
            table.columns = [(bare or name, bare or unit) for bare, name, unit in _COLUMN.findall(header[1])]
        elif table and table.columns and (cells := _row_cells(table, line.text)):
            passed = "Fail" not in cells
            for (name, unit), cell in zip(table.columns, cells, strict=True):
                if name not in ("Validation", "Iterations"):
                    value = parse_grouped(cell) if passed else None
                    yield devices.latest().reading(_test(table, name), str(table.last_size), value, unit)


def _row_cells(table: _Table, text: str) -> list[str]:
    """A row's cells after the size; none for another line that happens to start with a number."""
    first, *cells = text.split()
    size = parse_count(first)
    if size is None:
        return []
    if len(cells) != len(table.columns):
        if cells and is_number(cells[0]) and not any(map(is_number, cells[len(table.columns) :])):
            cells = [*cells, *[""] * len(table.columns)][: len(table.columns)]
        elif size == 2 * table.last_size:
            cells = [""] * len(table.columns)
        else:
            return []
    table.last_size = size
    return cells


def _test(table: _Table, column: str) -> str:
    """Only one-way put and get are `bandwidth`, so that nothing else is drawn beside the RMA study."""
    name = "bandwidth" if column == "MB/s" else snake_case(column)
    if _PUT_OR_GET.fullmatch(table.title):
        return name
    title = snake_case(table.title)
    return title if title.endswith(name) else f"{title}_{name}"
