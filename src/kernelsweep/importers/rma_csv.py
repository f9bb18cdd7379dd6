"""The CSV of the Ascend RMA test, as its article describes it and as its code writes it."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from kernelsweep.core.text import plural
from kernelsweep.importers.log import Line, LogError, snake_case
from kernelsweep.importers.numbers import NumberStyle, is_number, parse_count, parse_decimal
from kernelsweep.importers.reading import Devices, Reading, runs_apart
from kernelsweep.importers.tables import Row, Table, find_tables, without_padding

SIGNATURES = ("data.?size",)
DESCRIPTION = r"sep=.$"  # Excel's note of the delimiter

_SIZE, _ALL_BYTES = "DataSize/B", "GlobalDataSize/B"
_BLOCKS = ("Blocks", "QPs")
_BUFFERS = {"UBsize/KB": "KB", "UBsize/KiB": "KB", "UBsize/B": "B", "UBsize/elements": "element"}
_DECIMAL_BANDWIDTH = "Bandwidth/GB/s(1000)"
_BANDWIDTH = ("Bandwidth/GB/s", _DECIMAL_BANDWIDTH, "Bandwidth/GBps")
_BINARY_BANDWIDTH = ("Bandwidth/GiB/s(1024)", "Bandwidth/GiB/s")
_MAX_TIME = "CoreMaxTime/us"
_CORE_TIME = ("SingleCoreTime/us", "SingleCoreTime_B0/us")
_SERIES = "Metric"
_KNOWN = (_SIZE, "Npus", *_BLOCKS, *_BUFFERS, *_BANDWIDTH, *_BINARY_BANDWIDTH, _MAX_TIME, _SERIES)
# Where these vary they part series, even if each value has sizes of its own.
_ALWAYS_TELLING = ("Dtype", "ProfPe")
_FURTHER_FIGURE = re.compile(r"(\w.*?) ?/ ?([num]?s|%|\w+/s|\w*ps)(?: ?\(\d+\))?")
# The tool's profiler records a fixed number of cores at most.
_PROFILED_CORE_LIMITS = (32, 64)


@dataclass(frozen=True)
class _Transfer:
    row: Row
    configuration: str
    size: int
    all_bytes: int
    bandwidth: float | None
    binary_bandwidth: float | None
    max_time: float | None
    core_times: list[float | None]


def read(lines: list[Line], used: set[int]) -> Iterator[Reading]:
    devices = Devices("rma")
    tables = list(find_tables(lines, SIGNATURES[0], _is_header, used))
    used.update(row.line for table in tables for row in table.rows if _is_data(row))
    return runs_apart(reading for table in tables for reading in _readings(table, devices))


def _readings(table: Table, devices: Devices) -> Iterator[Reading]:
    if not (rows := [row for row in table.rows if _is_data(row)]):
        return
    style = NumberStyle((cell for row in rows for cell in row.cells), semicolons=table.delimiter == ";")
    transfers = [_transfer(table, row, style) for row in rows]
    figures, settings = _further_columns(table, rows)
    telling = _telling_columns(table, transfers, settings)
    says_its_unit = table.has(_DECIMAL_BANDWIDTH, *_BINARY_BANDWIDTH)
    ascend = says_its_unit or any(len(transfer.core_times) > 1 for transfer in transfers)
    binary = not says_its_unit and _counts_gibibytes(transfers, presumably=ascend)
    rate = "GiB/s" if binary else "GB/s"
    for transfer in transfers:
        named = (f"{title} {table.cell(transfer.row, title)}" for title in telling)
        device = devices.named(", ".join(filter(None, (transfer.configuration, *named))), table.line)
        size = str(transfer.size)
        if table.has(*_BANDWIDTH):
            yield device.reading("bandwidth", size, transfer.bandwidth, rate)
        if table.has(*_BINARY_BANDWIDTH):
            test = "bandwidth_binary" if table.has(*_BANDWIDTH) else "bandwidth"
            yield device.reading(test, size, transfer.binary_bandwidth, "GiB/s")
        if table.has(_MAX_TIME):
            yield device.reading("core_max_time", size, transfer.max_time, "us")
        for core, time in enumerate(transfer.core_times):
            test = f"core_time_{core}" if ascend or binary else "single_core_time"
            yield device.reading(test, size, time, "us")
        for title, (test, unit) in figures.items():
            value = style.parse(table.cell(transfer.row, title), transfer.row.line)
            value = None if value == 0 and unit.endswith("/s") else value
            yield device.reading(test, size, value, rate if unit == "GB/s" else unit)


def _further_columns(table: Table, rows: list[Row]) -> tuple[dict[str, tuple[str, str]], list[str]]:
    """The test and unit of each further column of figures, and the titles of the further settings."""
    known = set(map(table.position, _KNOWN))
    figures, settings = {}, []
    for position, title in enumerate(table.titles):
        if position in known or not title or _is_core_time(title):
            continue
        found = _FURTHER_FIGURE.fullmatch(title)
        cells = (table.cell(row, title) for row in rows)
        if found or any(is_number(cell) and parse_count(cell) is None for cell in cells):
            name, unit = found.groups() if found else (title, "")
            figures[title] = snake_case(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)), unit
        else:
            settings.append(title)
    return figures, settings


def _telling_columns(table: Table, transfers: list[_Transfer], settings: list[str]) -> list[str]:
    """The settings that part one series from another. One that merely grows with the size parts none."""
    telling: list[str] = []
    for title in settings:
        values = defaultdict(set)
        for each in transfers:
            point = (each.configuration, each.size, *(table.cell(each.row, other) for other in telling))
            values[None if title in _ALWAYS_TELLING else point].add(table.cell(each.row, title))
        if any(len(found) > 1 for found in values.values()):
            telling.append(title)
    return telling


def _is_header(table: Table) -> bool:
    has_figures = table.has(*_BANDWIDTH, *_BINARY_BANDWIDTH) or any(
        title.endswith("/us") for title in table.titles
    )
    return table.has(_SIZE) and has_figures


def _is_core_time(title: str) -> bool:
    return title.lower().startswith("singlecoretime")


def _is_data(row: Row) -> bool:
    return is_number(row.cells[0]) or sum(map(is_number, row.cells)) > 2


def _transfer(table: Table, row: Row, style: NumberStyle) -> _Transfer:
    def figure(*titles: str) -> float | None:
        return style.parse(table.cell(row, *titles), row.line)

    size = _count(table, row, _SIZE)
    blocks = _count(table, row, *_BLOCKS) if table.has(*_BLOCKS) else 1
    parts = (
        (parse_count(table.cell(row, "Npus")), "PE"),
        (blocks if table.has(*_BLOCKS) else None, "block"),
    )
    names = [plural(count, noun) for count, noun in parts if count is not None]
    for title, unit in _BUFFERS.items():
        text = table.cell(row, title)
        if (buffer := parse_count(text) or parse_decimal(text)) is not None:
            names.append(f"{buffer:g} {unit} buffer")
    names += filter(None, [table.cell(row, _SERIES)])
    core_times = [style.parse(cell, row.line) for cell in _core_cells(table, row, blocks)]
    # A test that measures no bandwidth fills those columns with zeros.
    bandwidths = figure(*_BANDWIDTH) or None, figure(*_BINARY_BANDWIDTH) or None
    all_bytes = parse_count(table.cell(row, _ALL_BYTES)) or size * blocks
    return _Transfer(row, ", ".join(names), size, all_bytes, *bandwidths, figure(_MAX_TIME), core_times)


def _count(table: Table, row: Row, *titles: str) -> int:
    text = table.cell(row, *titles)
    count = parse_count(text)
    if count is None:
        raise LogError(f"{titles[0]} must be a whole number, not '{text[:40]}'", row.line)
    return count


def _core_cells(table: Table, row: Row, blocks: int) -> list[str]:
    """The Ascend dialect continues its last column with a cell for each further core."""
    first = table.position(*_CORE_TIME)
    if first is None:
        table.require_no_extra_cells(row)
        return []
    cells = [table.cell(row, *_CORE_TIME)]
    if all(map(_is_core_time, table.titles[first:])):
        cells += without_padding(row.cells[first + 1 :])
    else:
        table.require_no_extra_cells(row)
        cells = without_padding(
            [table.cell(row, title) for title in filter(_is_core_time, table.titles)]
        ) or [""]
    if len(cells) not in (1, blocks, *(min(blocks, limit) for limit in _PROFILED_CORE_LIMITS)):
        raise LogError(
            f"{len(cells)} core times for {plural(blocks, 'block')}; the row is cut short, "
            f"or cells that hold {table.delimiter!r} lack their quotes",
            row.line,
        )
    return cells


def _counts_gibibytes(transfers: list[_Transfer], *, presumably: bool) -> bool:
    """The header says GB/s either way, but the figures differ by 7%. The largest is least rounded."""
    best = max(transfers, key=lambda transfer: transfer.bandwidth or 0)
    if best.bandwidth and best.max_time:
        for binary, scale in ((True, 2**30), (False, 1e9)):
            if math.isclose(best.bandwidth, best.all_bytes / best.max_time * 1e6 / scale, rel_tol=0.02):
                return binary
    return presumably
