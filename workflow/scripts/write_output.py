"""Usage: write_output.py LOG OUTPUT...      Writes one job's tables, RMA CSV, figure or report."""

import sys
from pathlib import Path

from kernelsweep.workers.submit import call

log, first_output = map(Path, sys.argv[1:3])
preload = ["kernelsweep.outputs.producing", "pyarrow.parquet"]
if first_output.suffix == ".png":
    preload.append("kernelsweep.outputs.drawing")
sys.stdin.read()
sys.exit(call("kernelsweep.outputs.producing:write_output", first_output, log, preload=preload))
