"""Runs the Triton variants of the algorithms with shapes where there is no GPU.

Usage: python shapes_without_gpu.py interpret|compile TRIALS
TRIALS is a list in JSON. Each has the algorithm, variant, type, case, shape, tuning and count of
multiprocessors. `interpret` prints the check's reason for each, and `compile` the kernels built for an H100.
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

os.environ["TRITON_INTERPRET"] = str(int(sys.argv[1] == "interpret"))

import numpy as np
import triton
from triton.backends.compiler import GPUTarget

from kernelsweep.measure.foreign import to_numpy, to_torch
from kernelsweep.measure.problem_data import ProblemData
from kernelsweep.planning.algorithms import find_algorithms
from kernelsweep.plugin import Problem

SUITE = find_algorithms(Path(__file__).parents[2] / "kernels")
H100_SHARED_BYTES = 232448


class Session:
    def __init__(self, data, multiprocessors):
        self.data, self.problem, self.multiprocessors = data, data.problem, multiprocessors
        self.job, self.shared_bytes = SimpleNamespace(details={"major": 9}), H100_SHARED_BYTES
        self.cache_bytes, self.results = 1 << 16, {}

    def array(self, name, pack=np.copy, unpack=np.copy):
        if name in self.data.inputs:
            return to_torch(np.ascontiguousarray(pack(self.data.inputs[name])))
        shape, dtype = self.data.outputs[name]
        tensor = to_torch(pack(np.full(shape, np.nan, dtype)))
        self.results[name] = lambda: unpack(to_numpy(tensor))
        return tensor

    def scratch(self, shape, dtype):
        return to_torch(np.zeros(shape, dtype))


def run(name, variant_name, dtype, case, shape, tuning, multiprocessors):
    algorithm = SUITE[name]
    variant = next(
        each for each in algorithm.variants if (each.backend, each.name) == ("triton", variant_name)
    )
    data = ProblemData(algorithm, Problem(1, case=case, params={"shape": shape}, type_name=dtype))
    session = Session(data.further() if tuning.pop("further", False) else data, multiprocessors)
    getattr(algorithm.load(variant.file), variant.function)(session, **tuning)()
    return session


def interpret(trial):
    session = run(*trial)
    return session.data.judge({name: read() for name, read in session.results.items()}).reason


def compile_for_h100(trial):
    kernels = []

    def keep(*, metadata, metadata_group, **_):
        ptx, cubin = (metadata_group[f"{metadata['name']}.{kind}"] for kind in ("ptx", "cubin"))
        sass = triton.tools.disasm.get_sass(Path(cubin).read_bytes())
        kernels.append({"shared": metadata["shared"], "ptx": Path(ptx).read_text(), "sass": sass})

    triton.knobs.compilation.listener = keep
    run(*trial)
    return kernels


if sys.argv[1] == "compile":
    driver = Mock(get_current_target=lambda: GPUTarget("cuda", 90, 32), get_current_device=lambda: 0)
    triton.runtime.driver.set_active(driver)
    launch = triton.JITFunction.run
    triton.JITFunction.run = lambda *arguments, **options: launch(*arguments, **options | {"warmup": True})
with tempfile.TemporaryDirectory() as triton.knobs.cache.dir:
    for each in json.loads(sys.argv[2]):
        print(json.dumps((interpret if sys.argv[1] == "interpret" else compile_for_h100)(each)), flush=True)
