"""Runs every candidate of the suite's Triton variants where there is no GPU.

Usage: python triton_without_gpu.py interpret|compile ALGORITHM...
`interpret` checks their results at the awkward sizes. `compile` builds them for an H100, and prints
each kernel's PTX as a line of JSON.
"""

import itertools
import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

os.environ["TRITON_INTERPRET"] = str(int(sys.argv[1] == "interpret"))

import torch
import triton
from triton.backends.compiler import GPUTarget

from kernelsweep.backends import triton as backend
from kernelsweep.measure.problem_data import ProblemData
from kernelsweep.planning.algorithms import find_algorithms
from kernelsweep.plugin import Problem


def candidates():
    for algorithm in map(find_algorithms(Path(__file__).parents[2] / "kernels").get, sys.argv[2:]):
        spec = algorithm.spec
        for variant in (each for each in algorithm.variants if each.backend == "triton"):
            cases = [*spec.cases, *spec.intensity_cases[-1:]]
            for case, width, tuning in itertools.product(cases, (32, 64), variant.candidates):
                if variant.handles(case, f"float{width}"):
                    yield (
                        algorithm,
                        getattr(algorithm.load(variant.file), variant.function),
                        case,
                        width,
                        tuning,
                    )


def session(problem, inputs, array):
    def scratch(shape):
        return torch.zeros(shape, dtype=getattr(torch, f"float{problem.width}"))

    return SimpleNamespace(
        size=problem.size, problem=problem, inputs=inputs, array=array, scratch=scratch, multiprocessors=1
    )


def interpret(algorithm, build, case, width, tuning):
    # The interpreter takes minutes over a wide window. The stencil shows that the same tiles fit together.
    for size in (7, 10) if algorithm.name == "conv2d" else algorithm.spec.awkward_sizes:
        data = ProblemData(algorithm, problem := Problem(size, width, case))
        dtype = getattr(torch, f"float{width}")
        arrays = {
            name: torch.full(shape, torch.nan, dtype=dtype) for name, (shape, _) in data.outputs.items()
        }
        arrays |= {name: torch.tensor(values) for name, values in data.inputs.items()}
        build(session(problem, data.inputs, arrays.get), **tuning)()
        check = data.judge({name: arrays[name].numpy() for name in data.outputs})
        print(json.dumps({"algorithm": algorithm.name, "size": size, **tuning, "reason": check.reason}))


def compile_for_h100(algorithm, build, case, width, tuning):
    def show(*, metadata, metadata_group, **_):
        ptx = Path(metadata_group[f"{metadata['name']}.ptx"]).read_text()
        facts = {"algorithm": algorithm.name, "case": case, "width": width, "shared": metadata["shared"]}
        print(json.dumps(facts | tuning | {"ptx": ptx}))

    triton.knobs.compilation.listener = show
    spec = algorithm.spec
    inputs = spec.inputs(Problem(spec.min_size, width, case))
    for size in (spec.min_size, spec.sizes["paper"][-1]):
        run = session(
            Problem(size, width, case),
            inputs,
            lambda name: torch.zeros(16, dtype=getattr(torch, f"float{width}")),
        )
        run.multiprocessors = 132
        with backend.empty_cache():
            build(run, **tuning)()


if sys.argv[1] == "compile":
    driver = Mock(get_current_target=lambda: GPUTarget("cuda", 90, 32), get_current_device=lambda: 0)
    triton.runtime.driver.set_active(driver)
    launch = triton.JITFunction.run
    triton.JITFunction.run = lambda *arguments, **options: launch(*arguments, **options | {"warmup": True})
    with backend.empty_cache():
        backend._touch[(1,)](torch.zeros(1))
for each in candidates():
    (interpret if sys.argv[1] == "interpret" else compile_for_h100)(*each)
