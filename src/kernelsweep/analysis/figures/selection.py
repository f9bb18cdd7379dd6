"""Which cells a figure shows when the grid has more axes than the figure."""

import pandas as pd

from kernelsweep.analysis.wording import type_names


def headline_timing(table: pd.DataFrame) -> str:
    return "kernel" if (table["timing"] == "kernel").any() else "external"


def device_of(table: pd.DataFrame) -> str:
    return ", ".join(sorted(set(table["device"])))


def main_slice(cells: pd.DataFrame, *, all_cores: bool = False) -> tuple[pd.DataFrame, str]:
    """The most cores and one timing mode, and those in words. A figure's cells are of one width."""
    timing = headline_timing(cells)
    cells = cells[cells["timing"] == timing]
    words = f"{type_names(cells)}, {timing} timer"
    if cells["cores"].notna().any() and not all_cores:
        cores = cells["cores"].max()
        cells, words = cells[cells["cores"] == cores], f"{words}, {cores} core{'s' * int(cores > 1)}"
    return cells, words
