"""nvprof's `--print-gpu-trace` with metrics or events, as text or CSV: a row for each launch."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kernelsweep.importers.launches import LaunchFigure, averages
from kernelsweep.importers.log import Line, LogError, squeezed
from kernelsweep.importers.numbers import NumberStyle, parse_count
from kernelsweep.importers.nvprof import is_quantity, nvprof_device, quantities, split_unit
from kernelsweep.importers.reading import Devices, Reading
from kernelsweep.importers.tables import Table, find_tables

SIGNATURES = (r"stream\W+kernel",)
DESCRIPTION = r"==\d+== "

_OF_THE_LAUNCH = ("Device", "Context", "Stream", "Kernel", "Correlation_ID")
_HEADER = re.compile(r"Device Context Stream Kernel (Correlation_ID )?(.+)")
# Without aggregation an event has a column for each unit of the GPU, as in `branch (3)`.
_TITLE = re.compile(r"\w+(?: \(\d+\))?")
_ROW = re.compile(r"(.{1,80}?) \d+ \d+ (\D.*)")


class _Cell(NamedTuple):
    run: int
    device: str
    kernel: str
    metric: str
    number: str
    unit: str
    line: int


def read(lines: list[Line], used: set[int]) -> Iterator[Reading]:
    tables = list(find_tables(lines, SIGNATURES[0], _is_header, used))
    cells = [
        *_from_text(squeezed(lines), used),
        *(cell for table in tables for cell in _from_csv(table, used)),
    ]
    used.update(cell.line for cell in cells)
    semicolons = any(table.delimiter == ";" for table in tables)
    style, devices = NumberStyle((cell.number for cell in cells), semicolons=semicolons), Devices("nvprof")
    return averages(
        LaunchFigure(nvprof_device(devices, device, run), kernel, metric, style.parse(number, line), unit)
        for run, device, kernel, metric, number, unit, line in cells
    )


def _from_text(lines: list[Line], used: set[int]) -> Iterator[_Cell]:
    metrics: list[str] = []
    run = after_kernel = 0
    for line in lines:
        if header := _HEADER.fullmatch(line.text):
            run, metrics = line.number, _TITLE.findall(header[2])
            after_kernel = len(metrics) + bool(header[1])
            used.add(line.number)
        elif line.is_boundary:
            metrics = []
        elif metrics and (row := _ROW.fullmatch(line.text)):
            words = quantities(row[2])
            if len(words) <= after_kernel or not all(map(is_quantity, words[-after_kernel:])):
                raise LogError(
                    "this launch lacks some of the header's figures; complete or remove it", line.number
                )
            for metric, word in zip(metrics, words[-len(metrics) :], strict=True):
                yield _Cell(
                    run, row[1], " ".join(words[:-after_kernel]), metric, *split_unit(word), line.number
                )


def _is_header(table: Table) -> bool:
    return all(map(table.has, _OF_THE_LAUNCH[:4]))


def _from_csv(table: Table, used: set[int]) -> Iterator[_Cell]:
    metrics = [title for title in table.titles if title not in _OF_THE_LAUNCH]
    units: dict[str, str] = {}
    for row in table.rows:
        if not row.cells[0]:
            units = dict(zip(table.titles, row.cells, strict=False))
            used.add(row.line)
        elif parse_count(row.cells[1]) is not None:  # the context; any other line is the program's output
            table.require_no_extra_cells(row)
            device, kernel = table.cell(row, "Device"), table.cell(row, "Kernel")
            for metric in metrics:
                number, unit = split_unit(table.cell(row, metric))
                yield _Cell(
                    table.line, device, kernel, metric, number, unit or units.get(metric, ""), row.line
                )
