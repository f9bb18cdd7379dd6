"""Finds CSV tables among other lines, whichever delimiter a spreadsheet has given them."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from kernelsweep.importers.log import Line, LogError, snake_case, squeeze
from kernelsweep.importers.wrapping import WRAPPED

DELIMITERS = ",;\t|"
# Chinese and Japanese keyboards type wide forms of the ASCII characters into a spreadsheet.
_FULL_WIDTH = {0xFEE0 + code: code for code in range(0x21, 0x7F)}
# A cell in the first row of each tool's CSV.
_HEADER_CELL = re.compile(r"Kernel(?: Name)?|DataSize/B|metric|glmark2[\w.-]*")


def split_cells(line: Line, delimiter: str) -> list[str]:
    text = line.text.strip("|") if delimiter == "|" else line.text
    try:
        cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
        # A spreadsheet that expects another delimiter saves the whole row as one quoted cell.
        if len(cells) == 1 and delimiter in cells[0]:
            cells = next(csv.reader(cells, delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise LogError(f"not a CSV row: {error}", line.number) from error
    return [squeeze(cell.translate(_FULL_WIDTH)) for cell in cells]


def without_padding(cells: list[str]) -> list[str]:
    """Spreadsheets fill short rows with empty cells."""
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]
    ends_in_quotes: bool = False


@dataclass
class Table:
    line: int
    titles: list[str]
    delimiter: str
    rows: list[Row] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._positions = {_column_key(title): index for index, title in enumerate(self.titles)}

    def position(self, *titles: str) -> int | None:
        """Where the first of these columns that exists is."""
        keys = map(_column_key, titles)
        return next((self._positions[key] for key in keys if key in self._positions), None)

    def has(self, *titles: str) -> bool:
        return self.position(*titles) is not None

    def cell(self, row: Row, *titles: str) -> str:
        """The row's cell in the first of these columns that exists; empty if none does."""
        position = self.position(*titles)
        if position is None:
            return ""
        whole_cells = len(row.cells) - 1 if row.ends_in_quotes else len(row.cells)
        if position >= whole_cells:
            raise LogError(
                f"the row ends before the column '{self.titles[position]}'; complete or remove it", row.line
            )
        return row.cells[position]

    def require_no_extra_cells(self, row: Row) -> None:
        if len(without_padding(row.cells)) > len(self.titles):
            raise LogError(
                "the row has more cells than the header; put quotes around cells that hold "
                f"{self.delimiter!r}",
                row.line,
            )


@lru_cache(maxsize=4096)
def _column_key(title: str) -> str:
    return snake_case(title).replace("_", "")


def find_tables(
    lines: list[Line], hint: str, is_header: Callable[[Table], bool], used: set[int]
) -> Iterator[Table]:
    """Each header that matches `hint` in lower case, with the lines of several cells below it.

    Only the header counts as used, since not every such line is a row.
    """
    table = None
    for line in lines:
        started = _table_headed_by(line, is_header) if re.search(hint, line.text.lower()) else None
        if started or (table and (line.is_boundary or _heads_another_table(line, table.delimiter))):
            if table:
                yield table
            table = started
            if started:
                if line.text.count('"') % 2:
                    raise LogError(f"the header ends inside a cell; {WRAPPED}", line.number)
                used.add(line.number)
        elif table and not line.text.startswith(("#", "==")):
            cells = split_cells(line, table.delimiter)
            if len(cells) > 1 and any(cell.strip("-:") for cell in cells):
                table.rows.append(Row(line.number, cells, ends_in_quotes=line.text.count('"') % 2 == 1))
    if table:
        yield table


def _heads_another_table(line: Line, delimiter: str) -> bool:
    return bool(_HEADER_CELL.search(line.text)) and any(
        _HEADER_CELL.fullmatch(cell) for each in {delimiter, ","} for cell in split_cells(line, each)
    )


def _table_headed_by(line: Line, is_header: Callable[[Table], bool]) -> Table | None:
    tables = (Table(line.number, without_padding(split_cells(line, each)), each) for each in DELIMITERS)
    return next(filter(is_header, tables), None)
