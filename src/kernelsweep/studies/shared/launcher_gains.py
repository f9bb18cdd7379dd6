"""Each natively launched cell beside the same kernel from Python, with what it costs to start."""

from functools import lru_cache

import numpy as np
import pandas as pd

from kernelsweep.analysis.cells import records
from kernelsweep.analysis.measured import MeasuredCell
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.statistics.ratio import Ratio
from kernelsweep.studies.shared.planning import AOT, PYTHON_SIDE

_SAME = ["device", "algorithm", "case", "axes", "variant", "toolchain", "timing", "width", "cores", "size"]
_START_UP = ["export_s", "module_bytes", "runtime_start_s", "module_load_s", "first_call_s"]
COLUMNS = [
    *("backend", PYTHON_SIDE, *_SAME, "native_s", "python_s", "saved_s", "gain", "ci_low", "ci_high"),
    *(*_START_UP, "python_first_call_s", "same_code", "flags", "shard", "python_shard", "interval"),
]


def _place(cell: MeasuredCell, backend: str) -> tuple[object, ...]:
    return backend, cell.dtype, *cell.columns(*_SAME).values()


def _against(native: MeasuredCell, python: MeasuredCell) -> dict[str, object]:
    storage = {cell.shards[0]["provenance"].get("storage") for cell in (native, python)}
    return {
        **Ratio.between(python, native).columns("gain", "ci_low", "ci_high"),
        "python_s": python.median_s,
        "saved_s": python.median_s - native.median_s,
        "python_first_call_s": python.compile_s,
        "same_code": len(storage) == 1,
        "python_shard": python.shard,
    }


@lru_cache(maxsize=1)
def gains(results: Results) -> pd.DataFrame:
    """The columns of `aot.csv`, and a few more that figures and findings need."""
    cells = records(results.ok(AOT))
    by_place, rows = {_place(cell, cell.backend): cell for cell in cells}, []
    for cell in (cell for cell in cells if PYTHON_SIDE in cell.details):
        row = cell.columns(*_SAME, "backend", "shard", "flags", "repeats", "dtype", "build") | {"cell": cell}
        row |= {name: cell.details[name] for name in (PYTHON_SIDE, "size_unit")}
        for name in _START_UP:
            row[name] = np.median([shard["details"].get(name, np.nan) for shard in cell.shards])
        python = by_place.get(_place(cell, cell.details[PYTHON_SIDE]))
        rows.append(row | {"native_s": cell.median_s} | (_against(cell, python) if python else {}))
    table = pd.DataFrame(rows, columns=[*COLUMNS, "size_unit", "repeats", "dtype", "build", "cell", "ratio"])
    table["module_bytes"] = table["module_bytes"].astype(float).round()
    table = table.astype(dict.fromkeys(("width", "cores", "module_bytes"), "Int64"))
    return table.sort_values(["backend", *_SAME], kind="stable", ignore_index=True)


def comparable(results: Results) -> pd.DataFrame:
    """The pairs in which nothing but the launcher differs."""
    return gains(results)[gains(results)["same_code"].eq(True)]
