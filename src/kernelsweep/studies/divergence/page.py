"""What the report adds to the divergence study's table."""

from typing import Any

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.tables import each_row
from kernelsweep.studies.divergence import tables


def columns(results: Results) -> dict[str, dict[str, list[Any]]]:
    """Findings and figures name a build by its compiler flag, so a search must find that."""
    builds = [tables.build_label(row.backend, row.build) for row in each_row(tables.table(results))]
    return {"divergence.csv": {"built_as": builds}}
