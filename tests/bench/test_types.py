"""Narrow floats and tfloat32 as a function's inputs and outputs."""

import numpy as np
import pytest

import kernelsweep as ks
from kernelsweep.core.dtypes import numpy_type, rounded_to_tfloat32

NARROW = ["bfloat16", "float16", "float8_e4m3fn"]


def matrices(dtype, depth=1024):
    random = np.random.default_rng()
    return random.normal(size=(48, depth)).astype(dtype), random.normal(size=(depth, 48)).astype(dtype)


def output_type(a):
    return numpy_type("bfloat16") if a.itemsize == 1 else a.dtype


def wide(a):
    return a.astype(np.result_type(a, np.float32))


def product(a, b):
    return (wide(a) @ wide(b)).astype(output_type(a))


def in_parts(a, b):
    return sum(wide(a[:, k : k + 64]) @ wide(b[k : k + 64]) for k in range(0, len(b), 64)).astype(
        output_type(a)
    )


def narrow_accumulator(a, b):
    total = np.zeros((len(a), b.shape[1]), output_type(a))
    for k in range(0, len(b), 2):
        total = (total + wide(a[:, k : k + 2]) @ wide(b[k : k + 2])).astype(total.dtype)
    return total


def dropped_output(a, b):
    result = product(a, b)
    result.flat[np.abs(wide(result)).argsort(axis=None)[result.size // 2]] = 0
    return result


WRONG = {
    "accumulator": narrow_accumulator,
    "zeros": lambda a, b: np.zeros_like(product(a, b)),
    "term": lambda a, b: product(a[:, 1:], b[1:]),
    "output": dropped_output,
}


def statuses(found):
    return {name: verdict.split()[0] for name, verdict in found.items()}


@pytest.mark.parametrize("dtype", NARROW)
def test_a_narrow_product_must_add_every_term_in_float32(verdicts, dtype):
    found = verdicts({"product": product, "in_parts": in_parts, **WRONG}, matrices, {"dtype": [dtype]})
    assert statuses(found) == {"product": "ok", "in_parts": "ok"} | dict.fromkeys(WRONG, "wrong")


def test_a_first_candidate_that_adds_in_16_bits_is_no_measure_of_the_others(verdicts):
    def inputs(dtype):
        return np.random.default_rng().uniform(1, 2, 4000).astype(dtype)

    sums = {"narrow": lambda x: x.sum(), "wide": lambda x: wide(x).sum().astype(x.dtype)}
    assert statuses(verdicts(sums, inputs, {"dtype": ["bfloat16"]})) == {"narrow": "wrong", "wide": "ok"}
    found = verdicts([narrow_accumulator, product], matrices, {"dtype": ["float16"]})
    assert statuses(found) == {"narrow_accumulator": "wrong", "product": "ok"}


@pytest.mark.parametrize(("dtype", "status"), [("tfloat32", "ok"), ("float32", "wrong")])
def test_tf32_is_right_only_under_its_own_name(dtype, status):
    def tf32(a, b):
        return rounded_to_tfloat32(a) @ rounded_to_tfloat32(b) if a.dtype == np.float32 else a @ b

    cells = ks.bench([tf32, product], matrices, {"dtype": [dtype]}, budget_s=0.002).cells
    assert list(cells["status"]) == [status, "ok"] and set(cells["dtype"]) == {dtype}


def test_an_8_bit_output_may_be_off_by_its_rounding_alone(verdicts):
    def inputs(dtype):
        return np.random.default_rng().uniform(1, 3, 500).astype(dtype)

    powers = {str(power): lambda x, p=power: (wide(x) ** p).astype(x.dtype) for power in (2, 2.3)}
    assert statuses(verdicts(powers, inputs, {"dtype": ["float8_e4m3fn"]})) == {"2": "ok", "2.3": "wrong"}


@pytest.mark.slow
def test_pytorch_and_jax_take_and_give_narrow_arrays():
    torch, jnp = pytest.importorskip("torch"), pytest.importorskip("jax.numpy")

    def inputs(dtype):
        return torch.randn(40, 256).to(dtype), torch.randn(256, 40).to(dtype)

    def in_torch(a, b):
        return (a.float() @ b.float()).bfloat16() if a.element_size() == 1 else a @ b

    def in_jax(a, b):
        return jnp.matmul(a, b, preferred_element_type="float32").astype("bfloat16")

    candidates = [
        in_torch,
        ks.candidate(in_torch, "converted", torch.from_numpy),
        ks.candidate(in_jax, convert=jnp.asarray),
        ks.candidate(lambda a, b: in_torch(a[:, 1:], b[1:]), "term"),
    ]
    cells = ks.bench(
        candidates, inputs, {"dtype": [torch.bfloat16, torch.float8_e4m3fn]}, budget_s=0.002
    ).cells
    assert list(cells["status"]) == ["ok", "ok", "ok", "wrong"] * 2, list(cells["reason"])
    assert list(cells["dtype"].unique()) == ["bfloat16", "float8_e4m3fn"]
