"""nvprof's metric and event tables, as text or CSV."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kernelsweep.importers.log import Line, squeezed
from kernelsweep.importers.numbers import NumberStyle, is_number, lacks_decimals, parse_count
from kernelsweep.importers.reading import Device, Devices, Reading, runs_apart
from kernelsweep.importers.tables import Table, find_tables

SIGNATURES = ("metric.description", "event.name", r"kernel: .*\s+\d+\s+[a-z]\w*\s")
DESCRIPTION = r"==\d+== "

_HEADER = re.compile(r"Invocations (?:Metric Name Metric Description|Event Name) Min Max Avg( Total)?")
_PROCESS = re.compile(r"==(\d+)== ")
_DEVICE = re.compile(r'Device ["\u201c](.*)["\u201d]')
_KERNEL = re.compile(r"Kernel: ?(.*)")
_ROW = re.compile(r"\d[\d,.]* ([a-z]\w*) (.*)")
_LEVEL = re.compile(r"\b(?:Idle|Low|Mid|High|Max) \((\d+)\)")
_QUANTITY = re.compile(r"(.*\d) ?(%|[KMGT]?B/s|level)")
_STAND_IN = re.compile(r"<\w+>|-?(?:inf|nan).*|n/a", re.IGNORECASE)


class _Figure(NamedTuple):
    device: Device
    metric: str
    kernel: str
    number: str
    unit: str
    line: int


def read(lines: list[Line], used: set[int]) -> Iterator[Reading]:
    devices = Devices("nvprof")
    tables = list(find_tables(lines, "invocations", _is_header, used))
    figures = [*_from_text(squeezed(lines), devices, used), *_from_csv(tables, devices)]
    used.update(figure.line for figure in figures)
    semicolons = any(table.delimiter == ";" for table in tables)
    style = NumberStyle((figure.number for figure in figures), semicolons=semicolons)
    return runs_apart(
        each.device.reading(each.metric, each.kernel, style.parse(each.number, each.line), each.unit)
        for each in figures
    )


def _from_text(lines: list[Line], devices: Devices, used: set[int]) -> Iterator[_Figure]:
    statistics = 0  # how many figures the header gives a row; 0 where an excerpt has no header
    run: object = None
    process = kernel = ""
    for line in lines:
        if header := _HEADER.match(line.text):
            statistics, kernel = 4 if header[1] else 3, ""
            run = process or line.number  # An excerpt may lack the process ID.
            used.add(line.number)
        elif found := _PROCESS.match(line.text):
            # Only a "... result:" line starts another table; a warning may stand inside one.
            if line.text.endswith("result:"):
                statistics, process, kernel = 0, found[1], ""
        elif line.is_boundary:
            statistics, process, kernel = 0, "", ""
        elif found := _DEVICE.fullmatch(line.text):
            nvprof_device(devices, found[1], run)
            used.add(line.number)
        elif found := _KERNEL.fullmatch(line.text):
            kernel = found[1]
            used.add(line.number)
        elif (statistics or kernel) and (found := _ROW.fullmatch(line.text)):
            average = _average(quantities(found[2]), statistics)
            if average or "_" in found[1]:
                yield _Figure(devices.latest(), found[1], kernel, *split_unit(average), line.number)


def _average(words: list[str], statistics: int) -> str:
    """From the words after a row's name: a metric's description, Min, Max, Avg, and an event's Total."""
    if all(map(is_quantity, words)) and (not statistics or len(words) == 4):
        statistics = 4  # an event's row, which has no description
    statistics = statistics or 3
    figures = words[-statistics:]
    if len(figures) < statistics or not all(map(is_quantity, figures)):
        return ""
    _, largest, average = figures[:3]
    is_cut = lacks_decimals(average, largest) or (bool(split_unit(largest)[1]) and is_number(average))
    return "" if is_cut else average


def _is_header(table: Table) -> bool:
    return table.has("Kernel") and table.has("Avg") and table.has("Metric Name", "Event Name")


def _from_csv(tables: list[Table], devices: Devices) -> Iterator[_Figure]:
    for run, table in enumerate(tables):
        for row in table.rows:
            if not any(parse_count(cell) for cell in row.cells):
                continue  # Every row counts its invocations; this line is the program's own output.
            table.require_no_extra_cells(row)
            if metric := table.cell(row, "Metric Name", "Event Name"):
                device = nvprof_device(devices, table.cell(row, "Device"), run=("csv", run))
                number, unit = split_unit(table.cell(row, "Avg"))
                yield _Figure(device, metric, table.cell(row, "Kernel"), number, unit, row.line)


def nvprof_device(devices: Devices, label: str, run: object) -> Device:
    """nvprof ends the name with the GPU's number, which is what tells twins apart."""
    return devices.named(re.sub(r" \(\d+\)$", "", label), run=(run, label))


def quantities(text: str) -> list[str]:
    """The words of a row, with each figure and its unit as one."""
    return _LEVEL.sub(r"\1level", text).replace(" %", "%").split()


def split_unit(text: str) -> tuple[str, str]:
    quantity = _QUANTITY.fullmatch(_LEVEL.sub(r"\1level", text))
    return (quantity[1], quantity[2]) if quantity else (text, "")


def is_quantity(word: str) -> bool:
    return is_number(split_unit(word)[0].removeprefix("-")) or bool(_STAND_IN.fullmatch(word))
