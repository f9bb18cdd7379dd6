"""The OSU micro-benchmarks' tables by message size, above all put and get bandwidth."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest

from kernelsweep.importers.log import Line, LogError, snake_case, squeezed
from kernelsweep.importers.numbers import is_number, lacks_decimals, parse_count, parse_grouped
from kernelsweep.importers.reading import Devices, Reading, runs_apart
from kernelsweep.importers.wrapping import WRAPPED

SIGNATURES = ("osu .{1,80} (?:test|benchmark)",)
DESCRIPTION = r"# (?:Window creation|Synchronization|Datatype|Overall =|Send Buffer|\[ pairs)"

_TITLE = re.compile(r"(?:# ?|\d+ )?OSU (.{1,80}?) (?:Test|Benchmark)\b.*", re.IGNORECASE)
_HEADER = re.compile(r"(?:#+ ?)?Size (.{1,400})")
_COLUMN = re.compile(r"(MB/s|Messages/s|Validation|Iterations)|([^\s()][^()]*?) ?\(([^)]+)\)")
# Version 3 says this before the name of the call.
_ONE_SIDED = re.compile(r"^(?:MPI )?One[ -]Sided ", re.IGNORECASE)
_PUT_OR_GET = re.compile(r"(?:MPI_|OpenSHMEM )(?:Put|Get)\S*(?: Non-blocking)? Bandwidth", re.IGNORECASE)


@dataclass
class _Table:
    title: str
    columns: list[tuple[str, str]] = field(default_factory=list)
    last_size: int = 0
    last_cell: str = ""


def read(lines: list[Line], used: set[int]) -> Iterator[Reading]:
    return runs_apart(_readings(squeezed(lines), used))


def _readings(lines: list[Line], used: set[int]) -> Iterator[Reading]:
    devices = Devices("osu")
    table = None
    for line, following in zip_longest(lines, lines[1:]):
        if title := _TITLE.fullmatch(line.as_heading):
            table = _Table(_ONE_SIDED.sub("", title[1]))
            devices.start(title[1])
            used.add(line.number)
        elif line.is_boundary and not (line.is_fence and table and not table.columns):
            table = None
        elif table and "Datatype:" in line.text:
            table.columns = []  # each type has a table of its own under the one title
        elif (header := _HEADER.fullmatch(line.text)) and (columns := _COLUMN.findall(header[1])):
            if table and not table.columns:
                table.columns = [(bare or name, bare or unit) for bare, name, unit in columns]
                used.add(line.number)
            elif table or line.text.startswith("#"):
                raise LogError(
                    "this table belongs to no test; restore the title above it, "
                    "such as '# OSU MPI_Put Bandwidth Test'",
                    line.number,
                )
        elif table and table.columns and (cells := _row_cells(table, line.text)):
            used.add(line.number)
            if not cells[-1] and following and is_number(following.text.split()[0]):
                raise LogError(f"this row lacks some of the header's figures; {WRAPPED}", line.number)
            if not following and lacks_decimals(cells[-1], table.last_cell):
                cells[-1] = ""  # the file ends inside it
            table.last_cell = cells[-1]
            passed = "Fail" not in cells
            for (name, unit), cell in zip(table.columns, cells, strict=True):
                if name not in ("Validation", "Iterations"):
                    value = parse_grouped(cell) if passed else None
                    yield devices.latest().reading(_test(table, name), str(table.last_size), value, unit)
        elif table and _is_row_of_numbers(line.text):
            raise LogError(
                "no header names the columns of this row; restore it, such as '# Size Bandwidth (MB/s)'",
                line.number,
            )


def _is_row_of_numbers(text: str) -> bool:
    words = text.split()
    return len(words) > 1 and all(map(is_number, words))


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
