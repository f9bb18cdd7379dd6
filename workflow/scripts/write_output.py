"""Writes one job's tables, figure or report from its inputs.

Usage: write_output.py LOG OUTPUT... < INPUTS
"""

import sys
from pathlib import Path

from kernelsweep.workers.submit import call

inputs = [Path(line) for line in sys.stdin.read().splitlines() if line]
log, *outputs = map(Path, sys.argv[1:])

# The run's pool has made these slow imports once for all jobs.
preload = ["kernelsweep.outputs.producing", "pyarrow.parquet"]
if outputs[0].suffix == ".png":
    preload.append("kernelsweep.outputs.drawing")
sys.exit(call("kernelsweep.outputs.producing:write_output", inputs, outputs, log, preload=preload))
