"""What every algorithm's check has in common: whole outputs, fresh inputs, and the cell's full precision."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from support import ROOT

from kernelsweep.planning.algorithms import find_algorithms
from kernelsweep.plugin import Problem

SUITE = find_algorithms(ROOT / "kernels")
SIZES = {
    "fill": 1031,
    "saxpy": 5003,
    "reduce": 70001,
    "scan": 70001,
    "stencil": 64,
    "conv2d": 64,
    "gemm": 200,
    "nbody": 300,
    "svd3": 500,
    "p2g": 60,
    "mpm2d": 32,
    "mpm3d": 12,
    "pathtrace": 1,
}


def problem_of(name, width):
    return Problem(SIZES[name], width, SUITE[name].spec.cases[-1])


def exact_outputs(spec, problem, inputs):
    """What a kernel with no rounding of its own would give."""
    outputs = {}
    for name, expected in spec.reference(problem, inputs).items():
        assert expected.at is None
        shape, values = spec.outputs(problem)[name], expected.values
        whole = slice(0, np.prod(shape))
        outputs[name] = values(whole).reshape(shape) if callable(values) else np.broadcast_to(values, shape)
    if "s" in outputs:
        factors = np.linalg.svd(spec.batch_first(inputs["matrices"]).astype(np.float64))
        outputs |= {"u": spec.batch_last(factors.U), "vt": spec.batch_last(factors.Vh)}
    return outputs


def through(narrow, values):
    if values.dtype.kind != "f":
        return values
    if narrow == "bfloat16":
        bits = np.asarray(values, np.float32).view(np.uint32)
        return ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16 << 16).view(np.float32)
    return (values.clip(-128, 127) if narrow == "int8" else values).astype(narrow).astype(values.dtype)


def test_every_algorithm_is_listed():
    assert SIZES.keys() == {name for name in SUITE if SUITE[name].spec.has_size}


@pytest.mark.parametrize("name", SIZES)
@pytest.mark.parametrize(("width", "narrow"), [(64, "float32"), (32, "float16"), (32, "bfloat16")])
def test_narrowed_inputs_are_wrong(judge, name, width, narrow):
    spec, problem = SUITE[name].spec, problem_of(name, width)
    inputs = spec.inputs(problem)
    narrowed = {key: through(narrow, values) for key, values in inputs.items()}
    assert not judge(spec, problem, inputs, **exact_outputs(spec, problem, narrowed)).passed


@pytest.mark.parametrize("name", SIZES)
def test_float32_arithmetic_in_a_float64_cell_is_wrong_even_at_its_best(judge, name):
    spec, problem = SUITE[name].spec, problem_of(name, 64)
    inputs = spec.inputs(problem)
    outputs = exact_outputs(spec, problem, inputs)
    assert judge(spec, problem, inputs, **outputs).reason == ""
    rounded = {key: values.astype(np.float32) for key, values in outputs.items()}
    assert not judge(spec, problem, inputs, **rounded).passed


def further(spec, problem, monkeypatch):
    """Seed 1's problem and inputs, with other random numbers as a cell gives them."""
    problem, unsalted = replace(problem, seed=1), np.random.default_rng
    with monkeypatch.context() as patch:
        patch.setattr(np.random, "default_rng", lambda seed: unsalted([*np.atleast_1d(seed), 1]))
        return problem, spec.inputs(problem)


@pytest.mark.parametrize("name", SIZES)
def test_further_inputs_keep_their_form_and_need_a_fresh_result(judge, monkeypatch, name):
    spec, timed = SUITE[name].spec, problem_of(name, 32)
    old = spec.inputs(timed)
    problem, new = further(spec, timed, monkeypatch)
    assert spec.defines(problem) == spec.defines(timed)
    for key, values in new.items():
        assert (values.shape, values.dtype) == (old[key].shape, old[key].dtype)
        assert np.array_equal(values, old[key]) == (key == "weights")
    assert judge(spec, problem, new, **exact_outputs(spec, problem, new)).reason == ""
    assert not judge(spec, problem, new, **exact_outputs(spec, timed, old)).passed


@pytest.mark.parametrize("name", [name for name in SIZES if name != "pathtrace"])
def test_further_inputs_fail_a_kernel_that_counts_on_the_timed_ones_range(judge, monkeypatch, name):
    spec, timed = SUITE[name].spec, problem_of(name, 32)
    old = spec.inputs(timed)
    problem, new = further(spec, timed, monkeypatch)
    if name in ("reduce", "scan", "svd3"):  # their further inputs are small, so fixed point loses them
        assumed = {key: np.rint(values) for key, values in new.items()}
    elif name in ("p2g", "mpm2d", "mpm3d"):
        assumed = {
            key: values.clip(old[key].min(axis=0), old[key].max(axis=0)) for key, values in new.items()
        }
    else:
        assumed = {key: values.clip(old[key].min(), old[key].max()) for key, values in new.items()}
    assert not judge(spec, problem, new, **exact_outputs(spec, problem, assumed)).passed


@pytest.mark.parametrize("width", [32, 64])
@pytest.mark.parametrize("case", ["", "nest2", "nest256"])
def test_saxpy_step_by_step_passes_with_either_scalar_on_either_arrays(judge, monkeypatch, width, case):
    spec, timed = SUITE["saxpy"].spec, Problem(5003, width, case)
    both = [spec.inputs(timed), further(spec, timed, monkeypatch)[1]]
    for scalars, arrays in itertools.product(both, both):
        inputs, values = arrays | {"a": scalars["a"]}, arrays["x"]
        for _ in range(spec.depth(timed)):
            values = inputs["a"] * values + inputs["y"]
        assert judge(spec, timed, inputs, y=values).reason == ""
        assert not judge(spec, timed, inputs, y=inputs["y"]).passed


@pytest.mark.parametrize(
    "name", ["saxpy", "scan", "stencil", "conv2d", "gemm", "nbody", "svd3", "mpm2d", "mpm3d"]
)
def test_sorted_input_is_wrong(judge, name):
    spec, problem = SUITE[name].spec, problem_of(name, 32)
    inputs = spec.inputs(problem)
    key = next(key for key, values in inputs.items() if values.ndim)
    values = inputs[key]
    ordered = values[values[:, -1, 0].argsort()] if key == "before" else np.sort(values)
    assert not judge(spec, problem, inputs, **exact_outputs(spec, problem, inputs | {key: ordered})).passed


@pytest.mark.parametrize("size", [1, 4096, 2**22 + 3])
@pytest.mark.parametrize(("name", "add"), [("reduce", np.sum), ("scan", np.cumsum)])
def test_sums_are_exact_in_their_own_width_alone(judge, name, add, size):
    spec = SUITE[name].spec

    def passes(problem, inputs, x):
        (output,) = spec.outputs(problem)
        return judge(spec, problem, inputs, **{output: add(x)}).passed

    for width, narrower in {32: ["int8", "bfloat16", "float16"], 64: ["float32"]}.items():
        problem = Problem(size, width)
        inputs = spec.inputs(problem)
        assert passes(problem, inputs, inputs["x"])
        assert not any(passes(problem, inputs, through(narrow, inputs["x"])) for narrow in narrower)
        assert passes(problem, inputs, inputs["x"].astype(np.float32)) == (width == 32)


def test_a_scan_of_folded_input_is_wrong(judge):
    spec, problem = SUITE["scan"].spec, Problem(4096)
    inputs = spec.inputs(problem)
    folded = inputs["x"].copy()
    folded[::2], folded[1::2] = folded[::2] + folded[1::2], 0
    assert "sums[0]" in judge(spec, problem, inputs, sums=folded.cumsum()).reason
