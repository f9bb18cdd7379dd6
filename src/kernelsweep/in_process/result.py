"""What `bench` returns. It imports pandas and Matplotlib only when it is asked for a frame or a figure."""

from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from kernelsweep.analysis.measured import measured_cells
from kernelsweep.analysis.ranking import Ranking
from kernelsweep.backends.registry import all_backends
from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.errors import UserError
from kernelsweep.core.manifest import Manifest
from kernelsweep.core.sides import first_implementations, traits_of
from kernelsweep.shard import make_row, parse_row, write_row

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Result:
    """It prints as a ranked table, in a terminal and in a notebook."""

    def __init__(self, measured: Sequence[tuple[Job, Outcome]]) -> None:
        self._jobs = [job for job, _ in measured]
        self._rows = [make_row(job, outcome) for job, outcome in measured]
        self.shards = list(map(parse_row, self._rows))
        self._ranking = Ranking.of_shards(self.shards)

    def __repr__(self) -> str:
        return str(self._ranking)

    def _repr_html_(self) -> str:
        return self._ranking._repr_html_()

    @cached_property
    def cells(self) -> "pd.DataFrame":
        """The columns of `cells.csv`, one for each axis, and `speedup_pct` against the first candidate."""
        from kernelsweep.analysis.cells import cell_frame, csv_table

        table = csv_table(cell_frame(self.shards))
        speeds = {shard: 100 * ratio.value for shard, ratio in self._ranking.speeds.items()}
        table["speedup_pct"] = table["shard"].map(speeds)
        by_shard = {shard["shard"]: shard["params"] for shard in self.shards}
        params = [by_shard[shard] for shard in table["shard"]]
        table = table.rename(columns={axis: f"cell_{axis}" for axis in params[0]})
        for axis in params[0]:
            table[axis] = [
                tuple(each[axis]) if isinstance(each[axis], list) else each[axis] for each in params
            ]
        return table

    def plot(self, x: str | None = None) -> "Figure":
        """Time against the axis `x`, with a line for each candidate. `x="error"` draws error against time."""
        from kernelsweep.analysis.figures import times

        return times.plot(measured_cells(self.shards), x)

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write a run's folder, with tables, figures and a report. `load`, `compare` and `redraw` open it."""
        from kernelsweep.analysis.results import Results
        from kernelsweep.outputs.folder import write_outputs

        folder = Path(folder).expanduser()
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise UserError(f"{folder} exists and is no empty folder; a result is saved over nothing")
        for row in self._rows:
            write_row(folder, row)
        sampling = self.shards[0]["provenance"]["sampling"]
        manifest: Manifest = {
            "config": {"run": folder.resolve().name, "repeats": 1, "sampling": sampling},
            "studies": ["speedup"],
            "imported": [],
            "shards": [shard["shard"] for shard in self.shards],
            "firsts": first_implementations(self._jobs, traits_of(all_backends())),
        }
        write_outputs(Results(manifest, folder), folder)
        return folder
