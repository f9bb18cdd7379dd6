"""`python -m`, forked from a process that has made the slow imports. They take longer than most tests."""

import gc
import json
import os
import runpy
import subprocess
import sys
import tempfile
from functools import cache

_PRELOADED = (
    "snakemake.cli",
    "snakemake.api",
    "snakemake.workflow",
    "kernelsweep.workflow.run",
    "kernelsweep.workflow.sweep",
    "kernelsweep.planning.config",
    "kernelsweep.outputs.answer",
    "kernelsweep.workers.pool",
    "pyarrow.parquet",
)


@cache
def _server():
    return subprocess.Popen(
        [sys.executable, __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )


def run_module(arguments, folder, environment):
    """The exit status, and stdout and stderr together."""
    with tempfile.NamedTemporaryFile("r") as output:
        order = [list(map(str, arguments)), str(folder), dict(environment), output.name]
        print(json.dumps(order), file=_server().stdin, flush=True)
        return int(_server().stdout.readline()), output.read()


def _be_the_command(arguments, folder, environment, output):
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for stream in (1, 2):
        os.dup2(os.open(output, os.O_WRONLY | os.O_APPEND), stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[:] = arguments
    sys.path.insert(0, folder)
    runpy.run_module(arguments[0], run_name="__main__", alter_sys=True)


def _warm_up():
    """Hydra and Snakemake import their plug-ins and build their parsers on first use."""
    for module in _PRELOADED:
        __import__(module)
    from hydra import compose, initialize
    from snakemake.cli import get_argument_parser

    get_argument_parser()
    with initialize(config_path=None, version_base="1.3"):
        compose(overrides=["+key=[1,'a']"])
    gc.freeze()  # or each fork's collections would search, and so copy, all of it


if __name__ == "__main__":
    _warm_up()
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            _be_the_command(*json.loads(line))
            break
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
