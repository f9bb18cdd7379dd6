"""Print a log of clpeak, glmark2, vkmark, nvprof, Nsight Compute, the Ascend RMA test or OSU as CSV."""

import argparse
import csv
import io
import sys
from decimal import Decimal
from pathlib import Path

from kernelsweep.core.text import spreadsheet_safe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="the log; its content tells the format")


def run(options: argparse.Namespace) -> int:
    from kernelsweep.importers import COLUMNS, read_log

    readings = read_log(options.file)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # The locale's encoding may lack a device name's letters.
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(COLUMNS)
    writer.writerows([_cell(getattr(reading, column)) for column in COLUMNS] for reading in readings)
    return 0


def _cell(content: str | float | None) -> str:
    if isinstance(content, float):
        digits = f"{Decimal(repr(content)):f}"
        return digits if "." in digits else f"{digits}.0"
    return "" if content is None else spreadsheet_safe(str(content))
