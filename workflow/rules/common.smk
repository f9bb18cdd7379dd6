import shlex
import sys
from pathlib import Path

PYTHON = sys.executable
WORKING_COPY = sweep.working_copy
TABLES = f"{sweep.folder}/tables"
FIGURES = f"{sweep.folder}/figures"
FIGURE = f"{FIGURES}/{{figure}}"
LOG = f"results/logs/{sweep.run}"


def script_command(name, arguments):
    """For `shell:`, which starts several times faster than `script:`."""
    script = Path(sweep.rules).parents[1] / "scripts" / name
    command = shlex.join([PYTHON, str(script)]).replace("{", "{{").replace("}", "}}")
    return f"{command} {arguments}"


# The inputs go through a pipe, since thousands of shards are too many for a command line.
PRINT_INPUTS = r"printf '%s\n' {input:q}"
WRITE_OUTPUT = " | ".join([PRINT_INPUTS, script_command("write_output.py", "{log:q} {output:q}")])
