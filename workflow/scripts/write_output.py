"""Writes one job's tables, figure or report from its inputs.

Usage: write_output.py LOG OUTPUT... < INPUTS
"""

import sys
from pathlib import Path

from kernelsweep.workers.submit import call

inputs = [Path(line) for line in sys.stdin.read().splitlines() if line]
log, *outputs = map(Path, sys.argv[1:])

# The run's pool has made these slow imports once for all jobs.
preload = ["kernelsweep.outputs.producing", "kernelsweep.planning.plan", "pyarrow.parquet", "jinja2"]
if outputs[0].suffix == ".png":
    preload += [
        "kernelsweep.outputs.drawing",
        "kernelsweep.analysis.figures.times",
        "matplotlib.backends.backend_agg",
        "matplotlib.backends.backend_pdf",
    ]
sys.exit(call("kernelsweep.outputs.producing:write_output", inputs, outputs, log, preload=preload))
