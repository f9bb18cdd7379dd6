"""The CSV of the Ascend RMA test, as its article describes it and as its code writes it."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from kernelsweep.core.text import plural
from kernelsweep.importers.log import Line, LogError
from kernelsweep.importers.numbers import NumberStyle, is_number, parse_count
from kernelsweep.importers.reading import Devices, Reading
from kernelsweep.importers.tables import Row, Table, find_tables, without_padding

SIGNATURES = ("core.?max.?time",)

_SIZE = "DataSize/B"
_BLOCKS = ("Blocks", "QPs")
_BANDWIDTH = ("Bandwidth/GB/s", "Bandwidth/GB/s(1000)", "Bandwidth/GBps")
_BINARY_BANDWIDTH = "Bandwidth/GiB/s(1024)"
_MAX_TIME = "CoreMaxTime/us"
_CORE_TIME = ("SingleCoreTime/us", "SingleCoreTime_B0/us")
# The tool's profiler records a fixed number of cores at most.
_PROFILED_CORE_LIMITS = (32, 64)


@dataclass(frozen=True)
class _Transfer:
    configuration: str
    size: int
    blocks: int
    bandwidth: float | None
    binary_bandwidth: float | None
    max_time: float | None
    core_times: list[float | None]


def read(lines: list[Line]) -> Iterator[Reading]:
    devices = Devices("rma")
    for run, table in enumerate(find_tables(lines, SIGNATURES[0], _is_header)):
        rows = [row for row in table.rows if _is_data(row)]
        if not rows:
            continue
        cells = (cell for row in rows for cell in row.cells)
        style = NumberStyle(cells, semicolons=table.delimiter == ";")
        transfers = [_transfer(table, row, style) for row in rows]
        both_units = table.has(_BINARY_BANDWIDTH)
        ascend = both_units or _is_ascend_dialect(transfers)
        unit = "GiB/s" if ascend and not both_units else "GB/s"
        for transfer in transfers:
            device, size = devices.named(transfer.configuration, run), str(transfer.size)
            yield device.reading("bandwidth", size, transfer.bandwidth, unit)
            if both_units:
                yield device.reading("bandwidth_binary", size, transfer.binary_bandwidth, "GiB/s")
            yield device.reading("core_max_time", size, transfer.max_time, "us")
            for core, time in enumerate(transfer.core_times):
                yield device.reading(f"core_time_{core}" if ascend else "single_core_time", size, time, "us")


def _is_header(table: Table) -> bool:
    return table.has(_SIZE) and table.has(*_BANDWIDTH) and table.has(_MAX_TIME)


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
    if (buffer_kb := parse_count(table.cell(row, "UBsize/KB", "UBsize/KiB"))) is not None:
        names.append(f"{buffer_kb} KB buffer")
    core_times = [style.parse(cell, row.line) for cell in _core_cells(table, row, blocks)]
    bandwidths = figure(*_BANDWIDTH), figure(_BINARY_BANDWIDTH)
    return _Transfer(", ".join(names), size, blocks, *bandwidths, figure(_MAX_TIME), core_times)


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
    if all(re.match("singlecoretime", title, re.IGNORECASE) for title in table.titles[first:]):
        cells += without_padding(row.cells[first + 1 :])
    else:
        table.require_no_extra_cells(row)
    if len(cells) not in (1, blocks, *(min(blocks, limit) for limit in _PROFILED_CORE_LIMITS)):
        raise LogError(
            f"{len(cells)} core times for {plural(blocks, 'block')}; the row is cut short, "
            f"or cells that hold {table.delimiter!r} lack their quotes",
            row.line,
        )
    return cells


def _is_ascend_dialect(transfers: list[_Transfer]) -> bool:
    if any(len(transfer.core_times) > 1 for transfer in transfers):
        return True
    # With one block the dialects look alike, but their bandwidths differ by 7%. The largest is least rounded.
    best = max(transfers, key=lambda transfer: transfer.bandwidth or 0)
    if not best.bandwidth or not best.max_time:
        return False
    gibibytes_per_second = best.size * best.blocks / best.max_time * 1e6 / 2**30
    return math.isclose(best.bandwidth, gibibytes_per_second, rel_tol=0.02)
