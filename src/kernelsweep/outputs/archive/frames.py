"""A run as data frames, for a notebook or a script."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kernelsweep.analysis.cells import CSV_COLUMNS, csv_table
from kernelsweep.core.cell import AXES
from kernelsweep.core.errors import UserError
from kernelsweep.core.files import RESULTS
from kernelsweep.core.manifest import MANIFEST
from kernelsweep.outputs.archive.opening import open_run

_NAMING_A_CELL = [name for name in CSV_COLUMNS if name in (*AXES, "toolchain", "axes", "dtype", "device")]


@dataclass(frozen=True)
class Frames:
    """`cells` has the columns of `cells.csv`. In `samples`, `cell` is the index of a row of `cells`."""

    cells: pd.DataFrame
    samples: pd.DataFrame
    config: dict[str, Any]


def _samples(cells: pd.DataFrame, repeats: pd.Series) -> pd.DataFrame:
    shards = [(cell, shard) for cell, own in repeats.items() for shard in own]
    counts = np.array([len(shard["samples_s"]) for _, shard in shards])
    processes = pd.DataFrame(
        [(cell, shard["repeat"], shard["shard"]) for cell, shard in shards],
        columns=["cell", "repeat", "shard"],
    ).join(cells[[*_NAMING_A_CELL, "status", "timer"]], on="cell")
    samples = processes.loc[processes.index.repeat(counts)].reset_index(drop=True)
    samples["sample"] = np.concatenate([np.arange(count) for count in counts])
    samples["seconds"] = np.concatenate([shard["samples_s"] for _, shard in shards])
    return samples[["cell", *_NAMING_A_CELL, "status", "timer", "shard", "repeat", "sample", "seconds"]]


def run_path(run: str | PathLike[str]) -> Path:
    """In a working copy, a run's name stands for its folder."""
    path = Path(run).expanduser()
    if not (path / MANIFEST).is_file() and (RESULTS / path / MANIFEST).is_file():
        return RESULTS / path
    if not path.exists():
        if (RESULTS / path / "tables").is_dir():
            raise UserError(f"{RESULTS / path} has only some files of its grid; run the target `all` first")
        names = ", ".join(str(found.parent) for found in sorted(RESULTS.glob(f"*/{MANIFEST}")))
        raise UserError(f"there is no run '{run}'" + (f" (here are: {names})" if names else ""))
    return path


def read_frames(run: str | PathLike[str]) -> Frames:
    with open_run(run_path(run)) as results:
        merged = results.cells
    cells = csv_table(merged).rename_axis("cell")
    return Frames(cells, _samples(cells, merged["shards"]), results.config)
