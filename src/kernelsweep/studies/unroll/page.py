"""What the report adds to the unroll study's tables."""

from typing import Any

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.tables import each_row
from kernelsweep.studies.unroll import tables
from kernelsweep.studies.unroll.cells import AXES

_HELD = ["device", "backend", "kernel", *(axis for axis in AXES if axis != "factor")]


def columns(results: Results) -> dict[str, dict[str, list[Any]]]:
    rows = tables.table(results)
    behind = {key: list(own["shard"]) for key, own in rows[rows["status"] == "ok"].groupby(_HELD)}
    summary = tables.summary(results)[_HELD]
    return {"unroll_summary.csv": {"sums_up": [behind[tuple(row)] for row in each_row(summary)]}}
