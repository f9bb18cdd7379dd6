"""Each natively launched cell beside the same kernel from Python, with what it costs to start."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.statistics import interval, weakest
from kernelsweep.analysis.tables import each_row, joined_flags
from kernelsweep.studies.shared.launchers import AOT, PYTHON_SIDE

_SAME = ["device", "algorithm", "case", "axes", "variant", "toolchain", "timing", "width", "cores", "size"]
_START_UP = ["export_s", "module_bytes", "runtime_start_s", "module_load_s", "first_call_s"]
COLUMNS = [
    *("backend", PYTHON_SIDE, *_SAME, "native_s", "python_s", "saved_s", "gain", "ci_low", "ci_high"),
    *(*_START_UP, "python_first_call_s", "same_code", "flags", "shard", "python_shard", "interval"),
]


def _place(cell: Any, backend: str) -> tuple[str, ...]:
    return backend, *(str(getattr(cell, name)) for name in _SAME)


def _against(results: Results, native: Any, python: Any) -> dict[str, Any]:
    gain, draws = results.ratio(python, native)
    low, high = interval(draws)
    storage = {cell.shards[0]["provenance"].get("storage") for cell in (native, python)}
    return {
        "python_s": python.median_s,
        "saved_s": python.median_s - native.median_s,
        "gain": gain,
        "ci_low": low,
        "ci_high": high,
        "python_first_call_s": python.compile_s,
        "same_code": len(storage) == 1,
        "flags": joined_flags(native.flags, python.flags),
        "python_shard": python.shard,
        "interval": weakest((native.interval, python.interval)),
        "log_draws": np.log(draws),
    }


@lru_cache(maxsize=1)
def gains(results: Results) -> pd.DataFrame:
    """The columns of `aot.csv`, and a few more that figures and findings need."""
    cells = list(each_row(results.ok(AOT)))
    by_place, rows = {_place(cell, cell.backend): cell for cell in cells}, []
    for cell in (cell for cell in cells if PYTHON_SIDE in cell.details):
        row = {
            name: getattr(cell, name)
            for name in (*_SAME, "backend", "shard", "flags", "repeats", "dtype", "build")
        }
        row |= {name: cell.details[name] for name in (PYTHON_SIDE, "title", "size_unit")}
        row |= {name: np.median([shard["details"][name] for shard in cell.shards]) for name in _START_UP}
        python = by_place.get(_place(cell, cell.details[PYTHON_SIDE]))
        rows.append(row | {"native_s": cell.median_s} | (_against(results, cell, python) if python else {}))
    table = pd.DataFrame(
        rows, columns=[*COLUMNS, "title", "size_unit", "repeats", "dtype", "build", "log_draws"]
    )
    table["module_bytes"] = table["module_bytes"].astype(float).round()
    table = table.astype(dict.fromkeys(("width", "cores", "module_bytes"), "Int64"))
    return table.sort_values(["backend", *_SAME], kind="stable", ignore_index=True)


def comparable(results: Results) -> pd.DataFrame:
    """The pairs in which nothing but the launcher differs."""
    return gains(results)[gains(results)["same_code"].eq(True)]
