"""Which cells a figure shows when the grid has more axes than the figure."""

from collections.abc import Iterator

import pandas as pd

from kernelsweep.analysis.speedup import headline_timing
from kernelsweep.text import slug


def by_device(table: pd.DataFrame, name: str) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Each device's name, its figure's file name and its rows."""
    for device, rows in table.groupby("device"):
        yield str(device), f"{name}_{slug(str(device)).lower()}", rows


def main_slice(cells: pd.DataFrame, *, all_cores: bool = False) -> tuple[pd.DataFrame, str]:
    """The narrowest width, the most cores and one timing mode, and those in words."""
    width = cells["width"].min()
    cells = cells[cells["width"] == width]
    timing = headline_timing(cells)
    cells, words = cells[cells["timing"] == timing], f"float{width}, {timing} timer"
    if cells["cores"].notna().any() and not all_cores:
        cores = cells["cores"].max()
        cells, words = cells[cells["cores"] == cores], f"{words}, {cores} core{'s' * int(cores > 1)}"
    return cells, words
