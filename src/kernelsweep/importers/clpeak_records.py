"""clpeak's JSON and CSV files, which have a record for each figure."""

import json
import re
from collections.abc import Iterator, Mapping

from kernelsweep.importers.clpeak_names import Figure, clpeak_readings, device_name
from kernelsweep.importers.log import Line, LogError, snake_case, squeeze
from kernelsweep.importers.reading import Devices, Reading
from kernelsweep.importers.tables import Table, find_tables

SIGNATURES = (r'"metric"\s*:', r"metric\W(?:.{0,200}\W)?unit\b", r"unit\W(?:.{0,200}\W)?metric\b")
DESCRIPTION = (
    r'[\W]*"(?:format_version|clpeak_version|os|backend|platform|device|driver|devices|entries|props|k|v)" ?:'
)

_DEVICE_KEYS = ("backend", "platform", "device", "driver")
_REQUIRED_KEYS = ("device", "test", "metric", "unit")
_KEYS = (*_DEVICE_KEYS, "test", "metric", "unit", "status", "value")
# Records are read one by one, since a paste may hold several files, or other text around one.
_FLAT_OBJECT = re.compile(r'\{(?:[^{}"]++|"(?:[^"\\\n]++|\\.)*+")*+\}?')
_KEY_OF_A_RECORD = re.compile(r'"(?:platform|metric)"')
_NO_NUMBER = re.compile(r'(?<="value":)\s*-?(?:nan|inf)[\w()]*')

_Record = tuple[int, Mapping[str, str]]


def read(lines: list[Line], used: set[int]) -> Iterator[Reading]:
    tables = list(find_tables(lines, "metric", _is_header, used))
    devices, figures = Devices("clpeak"), []
    for file, records in enumerate([_from_json(lines, used), *map(_from_csv, tables)]):
        for line, record in records:
            used.add(line)
            backend, platform, name, driver = (squeeze(record.get(key, "")) for key in _DEVICE_KEYS)
            device = devices.named(device_name(name, backend), run=(file, platform, driver))
            is_ok = snake_case(record.get("status", "")) in ("", "ok")
            value = Line(line, record.get("value", "") if is_ok else "")
            figures.append(Figure(device, record["test"], record["metric"], value, record["unit"]))
    return clpeak_readings(figures, semicolons=any(table.delimiter == ";" for table in tables))


def _from_json(lines: list[Line], used: set[int]) -> Iterator[_Record]:
    text, index, counted = "\n".join(line.text for line in lines), 0, 0
    for found in _FLAT_OBJECT.finditer(text):
        # Neither the file's own object nor a device's description is a record.
        if not _KEY_OF_A_RECORD.search(found[0]) or '"props"' in found[0]:
            continue
        index, counted = index + text.count("\n", counted, found.start()), found.start()
        try:
            record = json.loads(_NO_NUMBER.sub("null", found[0]), parse_float=str, parse_int=str)
        except (ValueError, RecursionError) as error:
            cause = "this record of clpeak's JSON is cut short or damaged; complete or remove it"
            raise LogError(cause, lines[index].number) from error
        if all(key in record for key in _REQUIRED_KEYS):
            used.update(line.number for line in lines[index : index + found[0].count("\n") + 1])
            yield lines[index].number, {key: str(value) for key, value in record.items()}
        elif "platform" in record and "value" in record:
            missing = next(key for key in _REQUIRED_KEYS if key not in record)
            raise LogError(f"this record of clpeak's JSON has no '{missing}'", lines[index].number)


def _is_header(table: Table) -> bool:
    return all(map(table.has, (*_REQUIRED_KEYS, "value")))


def _from_csv(table: Table) -> Iterator[_Record]:
    whole_rows = sum(len(row.cells) >= len(table.titles) for row in table.rows)
    for row in table.rows:
        if len(row.cells) > len(_DEVICE_KEYS) or row.cells[0].isdigit():  # not the program's own output
            table.require_no_extra_cells(row)
            record = {key: table.cell(row, key) for key in _KEYS}
            ends_in_value = table.position("value") == len(row.cells) - 1 < len(table.titles) - 1
            if ends_in_value and whole_rows == len(table.rows) - 1:
                record["value"] = ""  # no other row ends there, so it is cut
            if record["test"]:  # a spreadsheet's row of totals has none
                yield row.line, record
