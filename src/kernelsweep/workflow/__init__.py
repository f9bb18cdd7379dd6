"""What a working copy's Snakefile calls."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from kernelsweep.core.errors import plain_errors

if TYPE_CHECKING:
    from snakemake.workflow import Workflow

    from kernelsweep.workflow.sweep import Sweep


def open_sweep(workflow: "Workflow", config: Mapping[str, Any]) -> "Sweep":
    """Plan the sweep of the Snakefile's folder. The arguments are Snakemake's globals of those names."""
    with plain_errors():  # Ctrl-C may come during this slow import
        from kernelsweep.workflow.sweep import Sweep

        return Sweep(workflow, config)
