"""The ahead-of-time study's table and sentences."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.tables import each_row, write_csv
from kernelsweep.analysis.wording import Names
from kernelsweep.core.text import duration
from kernelsweep.studies.shared.launcher_gains import COLUMNS, comparable, gains


def write_tables(results: Results, folder: Path) -> None:
    write_csv(gains(results)[COLUMNS], folder / "tables" / "aot.csv")


def _at(row: Any, names: Names) -> str:
    flagged = f"; flagged {row.flags.replace(';', ', ')}" if row.flags else ""
    # With repeats, the gain need not be the ratio of the two times.
    gain = "median gain within a repeat" if row.repeats > 1 else "gain"
    return (
        f"{duration(row.native_s)} against {duration(row.python_s)} from Python "
        f"({names.algorithm(row.algorithm, row.case, row.axes)} at {row.size:,}; "
        f"{gain} {row.gain:.2f}x, {row.ci_low:.2f} to {row.ci_high:.2f}{flagged})"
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
        starts = (rows["runtime_start_s"] + rows["module_load_s"]).dropna()
        if len(starts):
            start = f"Starting the program and loading its module takes {duration(starts.median())}."
        else:
            start = "Its start was not timed, because other cells shared the GPU."
        yield f"With {names.backend(backend)} on {names(device)}, {calls}. {start}"


def method(results: Results) -> Iterator[str]:
    if len(gains(results)):
        yield (
            "To measure what leaving Python gains, one call's launches were recorded, and a C program with "
            "no Python in it replayed and timed them. Its results passed the same checks, and both sides "
            "of a pair had the same launch parameters."
        )
