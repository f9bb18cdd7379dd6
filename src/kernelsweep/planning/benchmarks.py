"""What the planner must know of a benchmark, and can learn only by making its inputs.

That may open a GPU, so it happens in a child process, whose answer is noted.
Usage: python -m kernelsweep.planning.benchmarks kernels/NAME PARAMS
"""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from kernelsweep.backends.function.benchmark import problem_at
from kernelsweep.core.files import NOTES, boot_id, digest, file_digest, keep_note, read_cache
from kernelsweep.planning.folder import KernelFolder

_NOTE = NOTES / "benchmarks.json"
_TIMEOUT_S = 300


class Placement(NamedTuple):
    """`on_gpu` names the candidates whose arrays lie on an NVIDIA GPU."""

    dtype: str = "float32"
    on_gpu: tuple[str, ...] = ()


def _look(algorithm: KernelFolder, params: dict[str, Any]) -> Placement:
    from kernelsweep.backends.function.data import FunctionData
    from kernelsweep.backends.function.session import runs_on_gpu

    data = FunctionData(algorithm, problem_at(params))
    names = [each.name for each in algorithm.benchmark.candidates if runs_on_gpu(each, data.inputs)]
    return Placement(data.type_name, tuple(names))


def placement(algorithm: KernelFolder, params: Mapping[str, Any]) -> Placement:
    """If the inputs cannot be made, the cells will say why."""
    names = [each.name for each in algorithm.benchmark.candidates]
    key, noted = digest([file_digest(algorithm.file), names, params, boot_id()]), read_cache(_NOTE)
    if key not in noted:
        command = [sys.executable, "-B", "-m", __name__, str(algorithm.folder), json.dumps(params)]
        with suppress(subprocess.SubprocessError):
            done = subprocess.run(command, capture_output=True, check=True, timeout=_TIMEOUT_S)
            noted[key] = json.loads(done.stdout.splitlines()[-1])
            keep_note(_NOTE, noted)
    return Placement(*noted.get(key, ()))


if __name__ == "__main__":
    print("\n" + json.dumps(_look(KernelFolder(Path(sys.argv[1])), json.loads(sys.argv[2]))), flush=True)
    os._exit(0)  # some drivers crash while they unload
