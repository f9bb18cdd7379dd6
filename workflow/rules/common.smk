import shlex
import sys
from pathlib import Path

PYTHON = sys.executable
WORKING_COPY = sweep.working_copy
SCRIPTS = Path(sweep.rules).parents[1] / "scripts"
TABLES = f"{sweep.folder}/tables"
FIGURES = f"{sweep.folder}/figures"
FIGURE = f"{FIGURES}/{{figure}}"
LOG = f"results/logs/{sweep.run}"


def script_command(name, arguments):
    """For `shell:`, which starts several times faster than `script:`."""
    command = shlex.join([PYTHON, str(SCRIPTS / name)]).replace("{", "{{").replace("}", "}}")
    return f"{command} {arguments}"


# The inputs go through a pipe, since thousands of shards are too many for a command line.
PRINT_INPUTS = r"printf '%s\n' {input:q}"
WRITE_OUTPUT = " | ".join([PRINT_INPUTS, script_command("write_output.py", "{log:q} {output:q}")])
