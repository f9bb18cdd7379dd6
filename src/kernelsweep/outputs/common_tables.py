"""The tables that belong to no study."""

from pathlib import Path

from kernelsweep.analysis.cells import CSV_COLUMNS
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.tables import write_csv
from kernelsweep.core.files import canonical_json


def write_tables(results: Results, folder: Path) -> None:
    table = results.cells[CSV_COLUMNS].copy()
    for column in ("params", "tuning"):
        table[column] = [canonical_json(value) if value else "" for value in table[column]]
    write_csv(table, folder / "tables" / "cells.csv")
    if not results.imported.empty:
        write_csv(results.imported, folder / "tables" / "imported.csv")
