"""Each natively launched cell beside the same kernel from Python, with what it costs to start."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.statistics import interval, weakest
from kernelsweep.analysis.tables import each_row, write_csv
from kernelsweep.analysis.wording import Names
from kernelsweep.core.text import duration
from kernelsweep.studies.aot.cells import NAME, PYTHON_SIDE

_SAME = ["device", "algorithm", "case", "axes", "variant", "toolchain", "timing", "width", "cores", "size"]
_START_UP = ["export_s", "module_bytes", "runtime_start_s", "module_load_s", "first_call_s"]
_COLUMNS = [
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
        "flags": ";".join(sorted(set(f"{native.flags};{python.flags}".split(";")) - {""})),
        "python_shard": python.shard,
        "interval": weakest((native.interval, python.interval)),
    }


@lru_cache(maxsize=1)
def gains(results: Results) -> pd.DataFrame:
    """The columns of `aot.csv`, and a few more that the figure and the findings need."""
    cells = list(each_row(results.ok(NAME)))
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
    table = pd.DataFrame(rows, columns=[*_COLUMNS, "title", "size_unit", "repeats", "dtype", "build"])
    table["module_bytes"] = table["module_bytes"].astype(float).round()
    table = table.astype(dict.fromkeys(("width", "cores", "module_bytes"), "Int64"))
    return table.sort_values(["backend", *_SAME], kind="stable", ignore_index=True)


def comparable(results: Results) -> pd.DataFrame:
    """The pairs in which nothing but the launcher differs."""
    return gains(results)[gains(results)["same_code"].eq(True)]


def write_tables(results: Results, folder: Path) -> None:
    write_csv(gains(results)[_COLUMNS], folder / "tables" / "aot.csv")


def work_name(row: Any, names: Names) -> str:
    return " ".join(filter(None, [names(row.algorithm, row.title), names(row.case), names(row.axes)]))


def _at(row: Any, names: Names) -> str:
    flagged = f"; flagged {row.flags.replace(';', ', ')}" * bool(row.flags)
    return (
        f"{duration(row.native_s)} against {duration(row.python_s)} from Python "
        f"({work_name(row, names)} at {row.size:,}; "
        f"gain {row.gain:.2f}x, {row.ci_low:.2f} to {row.ci_high:.2f}{flagged})"
    )


def findings(results: Results) -> Iterator[str]:
    names, pairs = Names(results), comparable(results)
    for (device, backend), rows in pairs[pairs["timing"] == "external"].groupby(["device", "build"]):
        shortest, *longer = each_row(rows.sort_values("native_s"))
        calls = f"a call takes {_at(shortest, names)}"
        if longer:
            calls = (
                f"the shortest call takes {_at(shortest, names)}, and the longest {_at(longer[-1], names)}"
            )
        start = duration((rows["runtime_start_s"] + rows["module_load_s"]).median())
        yield (
            f"With {names.backend(backend)} on {names(device)}, {calls}. "
            f"Starting the program and loading its module takes {start}."
        )


def method(results: Results) -> Iterator[str]:
    if len(gains(results)):
        yield (
            "To measure what leaving Python gains, one call's launches were recorded, and a C program with "
            "no Python in it replayed and timed them. Its results passed the same checks, and both sides "
            "of a pair had the same launch parameters."
        )
