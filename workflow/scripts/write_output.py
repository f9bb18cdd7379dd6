"""Usage: write_output.py LOG OUTPUT...      Writes one job's tables, RMA CSV, figure or report."""

import sys
from pathlib import Path

from kernelsweep.execution.producing import write_output

write_output(Path(sys.argv[2]), log=Path(sys.argv[1]))
