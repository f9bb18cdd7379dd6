"""The checks of matmul, softmax, attention and conv_layer pass honest rounding, and nothing else."""

import itertools
from functools import cache, partial

import numpy as np
import pytest
from support import ROOT

from kernelsweep.measure.problem_data import ProblemData
from kernelsweep.planning.algorithms import find_algorithms
from kernelsweep.plugin import Problem, numpy_type

SUITE = find_algorithms(ROOT / "kernels")
SHAPES = {
    "matmul": (19, 37, 1030),
    "softmax": (9, 5003),
    "attention": (1, 2, 333, 24),
    "conv_layer": (2, 35, 7),
}
NARROW = ["bfloat16", "float16"]
BLOCK = 64


@cache
def input_sets(name, dtype, case, shape):
    timed = ProblemData(SUITE[name], Problem(1, case=case, params={"shape": list(shape)}, type_name=dtype))
    return timed, timed.further()


def passes(name, dtype, kernel, case="", shape=None, **faults):
    """On the timed and on the further inputs. The kernel gets them as float32, unless they are wider."""
    verdicts = []
    for data in input_sets(name, dtype, case, shape or SHAPES[name]):
        ((output, (_, output_type)),) = data.outputs.items()
        wide = {key: each if dtype == "float64" else np.float32(each) for key, each in data.inputs.items()}
        with np.errstate(all="ignore"):
            verdicts.append(data.judge({output: kernel(**wide, **faults).astype(output_type)}).passed)
    return verdicts


def rounded(values, dtype):
    return values.astype(numpy_type(dtype)).astype(values.dtype) if dtype else values


def matmul(a, b, accumulator=None, operands=None, dropped=None):
    a, b, total = rounded(a, operands).copy(), rounded(b, operands), 0
    if dropped is not None:
        a[:, dropped] = 0
    for first in range(0, len(b), BLOCK):
        total = rounded(total + a[:, first : first + BLOCK] @ b[first : first + BLOCK], accumulator)
    return total


def conv_layer(x, weights, border="constant", mirrored=False, **faults):
    side, channels = x.shape[2:]
    framed = np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)), border)
    taps = [framed[:, i : i + side, j : j + side] for i, j in itertools.product(range(3), repeat=2)]
    rows = np.concatenate(taps[::-1] if mirrored else taps, axis=-1).reshape(-1, 9 * channels)
    return matmul(rows, weights.reshape(channels, -1).T, **faults).reshape(x.shape)


def softmax(x, shift=lambda x: x.max(axis=1, keepdims=True), accumulator=None, operands=None, dropped=None):
    powers = np.exp(rounded(x, operands) - shift(x))
    summed = powers if dropped is None else np.delete(powers, dropped, axis=1)
    if not accumulator:
        return powers / summed.cumsum(axis=1)[:, -1:]
    total = 0
    for first in range(0, x.shape[1], 16 * BLOCK):
        total = rounded(total + summed[:, first : first + 16 * BLOCK].sum(axis=1, keepdims=True), accumulator)
    return powers / total


def attention(q, k, v, causal, weights_type, accumulator=None, dropped=None, shifted=True, padded=False):
    """Block by block, with the weights rounded for the tensor cores."""
    length, dim = q.shape[2:]
    if padded:  # as a load beyond the last key gives
        k, v = (np.pad(each, ((0, 0), (0, 0), (0, -length % BLOCK), (0, 0))) for each in (k, v))
    scores = q @ k.swapaxes(2, 3) * np.float32(dim**-0.5)
    if causal is not None:
        scores[..., ~np.tri(length, k.shape[2], causal, dtype=bool)] = -np.inf
    if dropped is not None:
        scores[..., dropped] = -np.inf
    powers = np.exp(scores - scores.max(axis=3, keepdims=True) if shifted else scores)
    total = 0
    for keys in (slice(first, first + BLOCK) for first in range(0, length, BLOCK)):
        total = rounded(total + rounded(powers[..., keys], weights_type) @ v[:, :, keys], accumulator)
    return total / powers.sum(axis=3, keepdims=True)


def right_kernel(name, dtype, case):
    if name == "attention":
        return partial(attention, causal=0 if case == "causal" else None, weights_type=dtype)
    return {"matmul": matmul, "softmax": softmax, "conv_layer": conv_layer}[name]


def verdicts(name, dtype, case="", shape=None, **faults):
    return passes(name, dtype, right_kernel(name, dtype, case), case, shape, **faults)


EVERY = [
    (name, dtype, case)
    for name in SHAPES
    for dtype in SUITE[name].spec.dtypes
    for case in SUITE[name].spec.cases
]


def test_these_are_the_algorithms_with_shapes():
    assert SHAPES.keys() == {name for name, each in SUITE.items() if not each.spec.has_size}
    assert not [each for name in SHAPES for each in SUITE[name].variants if "taichi" in each.backend]


@pytest.mark.parametrize(("name", "dtype", "case"), EVERY)
def test_honest_rounding_passes_and_zeros_do_not(name, dtype, case):
    kernel = right_kernel(name, dtype, case)
    for shape in (SHAPES[name], (1,) * len(SHAPES[name])):
        assert verdicts(name, dtype, case, shape) == [True, True]
        assert passes(name, dtype, lambda **inputs: 0 * kernel(**inputs), case, shape) == [False, False]


@pytest.mark.parametrize("dropped", [0, -1])
@pytest.mark.parametrize(("name", "dtype", "case"), EVERY)
def test_a_dropped_element_is_wrong(name, dtype, case, dropped):
    assert not verdicts(name, dtype, case, dropped=dropped)[0]


@pytest.mark.parametrize("accumulator", NARROW)
@pytest.mark.parametrize(("name", "dtype", "case"), EVERY)
def test_a_16_bit_accumulator_is_wrong(name, dtype, case, accumulator):
    if (name, dtype, accumulator) == ("attention", "bfloat16", "float16"):
        pytest.skip("it is finer than the weights may be")
    assert not all(verdicts(name, dtype, case, accumulator=accumulator))


@pytest.mark.parametrize(
    ("name", "dtype", "operands"),
    [
        ("matmul", "float64", "float32"),
        *itertools.product(["matmul", "softmax"], ["float32"], NARROW),
        *itertools.product(["matmul", "conv_layer"], ["tfloat32"], NARROW),
        *itertools.product(["matmul", "conv_layer", "softmax"], ["float16"], ["bfloat16"]),
        ("matmul", "bfloat16", "float8_e4m3fn"),
    ],
)
def test_narrowed_operands_are_wrong(name, dtype, operands):
    assert not all(verdicts(name, dtype, operands=operands))


@pytest.mark.parametrize(
    ("name", "shape"), [("matmul", (4, 4, 2**17)), ("softmax", (3, 2**17)), ("conv_layer", (1, 512, 2))]
)
def test_a_long_sum_still_shows_a_dropped_element(name, shape):
    assert verdicts(name, "bfloat16", shape=shape) == [True, True]
    assert not all(verdicts(name, "bfloat16", shape=shape, dropped=-1))


@pytest.mark.parametrize("dtype", SUITE["softmax"].spec.dtypes)
@pytest.mark.parametrize(
    "shift", [lambda x: 0, lambda x: x.max(), lambda x: x.max(axis=1, keepdims=True, initial=0)]
)
def test_a_softmax_that_overflows_or_vanishes_is_wrong(dtype, shift):
    assert verdicts("softmax", dtype, shift=shift) == [True, False]


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize(
    ("case", "fault"),
    [
        ("full", {"dropped": slice(2 * BLOCK, 3 * BLOCK)}),
        ("causal", {"dropped": slice(5 * BLOCK, None)}),
        ("causal", {"causal": None}),
        ("causal", {"causal": 1}),
        ("full", {"causal": 0}),
        ("full", {"padded": True}),
        ("full", {"shifted": False}),
        ("full", {"weights_type": "float8_e4m3fn"}),
    ],
    ids=str,
)
def test_attention_with_a_fault_is_wrong(dtype, case, fault):
    assert not all(verdicts("attention", dtype, case, **fault))


@pytest.mark.parametrize("fault", [{"border": "wrap"}, {"border": "edge"}, {"mirrored": True}], ids=str)
def test_a_convolution_with_another_window_is_wrong(fault):
    assert verdicts("conv_layer", "bfloat16", **fault) == [False, False]
