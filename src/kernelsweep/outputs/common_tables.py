"""The tables that belong to no study."""

from pathlib import Path

from kernelsweep.analysis.cells import csv_table
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.tables import write_csv


def write_tables(results: Results, folder: Path) -> None:
    write_csv(csv_table(results.cells), folder / "tables" / "cells.csv")
    if not results.imported.empty:
        write_csv(results.imported, folder / "tables" / "imported.csv")
