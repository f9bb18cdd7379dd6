"""Nsight Compute's `--csv`: a row per metric, or on the raw page a column per metric."""

from collections.abc import Iterator
from dataclasses import replace

from kernelsweep.importers.log import Line, LogError
from kernelsweep.importers.ncu_metrics import Metric, kernel_averages, ncu_device
from kernelsweep.importers.numbers import parse_count
from kernelsweep.importers.reading import Device, Devices, Reading
from kernelsweep.importers.tables import Row, Table, find_tables

SIGNATURES = ("kernel.?name",)
DESCRIPTION = r"==[A-Z]+== "


def read(lines: list[Line], used: set[int]) -> Iterator[Reading]:
    devices = Devices("ncu")
    metrics: list[Metric] = []
    tables = find_tables(lines, SIGNATURES[0], _is_header, used)
    for run, table in enumerate(part for whole in tables for part in _runs(whole)):
        read_table = _metric_rows if table.has("Metric Name") else _metric_columns
        metrics.extend(read_table(table, devices, run))
        used.update(row.line for row in table.rows if _is_launch(row) or not row.cells[0])
    return kernel_averages(metrics)


def _runs(table: Table) -> Iterator[Table]:
    """Rows of several runs may stand under one header, and in containers their processes share an ID."""
    key_columns = [table.position(title) for title in ("ID", "Process ID", "Section Name", "Metric Name")]
    units = [row for row in table.rows[:1] if not row.cells[0]]
    rows: list[Row] = []
    seen: set[tuple[str, ...]] = set()
    for row in table.rows:
        key = tuple(
            row.cells[column] for column in key_columns if column is not None and column < len(row.cells)
        )
        if key in seen and table.has("ID") and all((key[0], key[-1])):
            yield replace(table, rows=rows)
            rows, seen = [*units], set()
        rows.append(row)
        seen.add(key)
    yield replace(table, rows=rows)


def _is_header(table: Table) -> bool:
    return table.has("Kernel Name") and (
        table.has("Metric Name") or any("__" in title for title in table.titles)
    )


def _metric_rows(table: Table, devices: Devices, run: int) -> Iterator[Metric]:
    if not table.has("Metric Value", "Average"):
        raise LogError("the header has no column 'Metric Value'; export the report again", table.line)
    for row in filter(_is_launch, table.rows):
        table.require_no_extra_cells(row)
        # Rows of advice name a rule and no metric.
        if name := table.cell(row, "Metric Name"):
            yield Metric(
                _device(table, row, devices, run),
                table.cell(row, "Kernel Name"),
                (run, table.cell(row, "Process ID"), table.cell(row, "ID", "Kernel Name")),
                name,
                table.cell(row, "Metric Unit"),
                table.cell(row, "Metric Value", "Average"),
                parse_count(table.cell(row, "Invocations")) or 1,
            )


def _metric_columns(table: Table, devices: Devices, run: int) -> Iterator[Metric]:
    names = [title for title in table.titles if "__" in title]
    units: dict[str, str] = {}
    for row in table.rows:
        if not row.cells[0]:
            units = {name: table.cell(row, name) for name in names}
        elif _is_launch(row):
            table.require_no_extra_cells(row)
            device, kernel = _device(table, row, devices, run), table.cell(row, "Kernel Name")
            for name in names:
                yield Metric(device, kernel, row.line, name, units.get(name, ""), table.cell(row, name))


def _is_launch(row: Row) -> bool:
    """A row that was cut short still starts with its ID, unlike a line that the program printed."""
    return len(row.cells) > 3 or row.cells[0].isdigit()


def _device(table: Table, row: Row, devices: Devices, run: int) -> Device:
    process = (run, table.cell(row, "Process ID"))
    return ncu_device(devices, table.cell(row, "Device"), table.cell(row, "CC"), process)
