"""Usage: write_output.py LOG OUTPUT...      Writes one job's tables, RMA CSV, figure or report."""

import sys

from kernelsweep.workers.client import write_output

sys.stdin.read()
sys.exit(write_output(sys.argv[2], log=sys.argv[1]))
