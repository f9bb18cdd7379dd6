import sys
from pathlib import Path

from kernelsweep.core.errors import plain_errors

with plain_errors():  # Ctrl-C may come during this slow import
    from kernelsweep.workflow.sweep import Sweep

WORKING_COPY = Path(str(workflow.current_basedir)).parents[1]
sweep = Sweep(workflow, config, WORKING_COPY)

PYTHON = sys.executable
SCRIPTS = WORKING_COPY / "workflow" / "scripts"
FIGURE = f"{sweep.folder}/figures/{{figure}}"
LOG = f"results/logs/{sweep.run}"
