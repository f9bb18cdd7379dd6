"""Narrow floats and tfloat32 as a function's inputs and outputs."""

import numpy as np
import pytest
from support import needs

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
@pytest.mark.slow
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


ON_GPU = """
import cupy, jax, numpy as np, torch, kernelsweep as ks

def inputs(dtype):
    return tuple(np.random.default_rng().normal(size=(2, 512, 512)).astype(dtype))

def to_gpu(array):
    return ks.to_torch(array).cuda()

def in_tf32(a, b):
    before, torch.backends.cuda.matmul.allow_tf32 = torch.backends.cuda.matmul.allow_tf32, True
    product = a @ b
    torch.backends.cuda.matmul.allow_tf32 = before
    return product

def in_cupy(a, b):
    return (a.astype("float32", copy=False) @ b.astype("float32", copy=False)).astype(a.dtype, copy=False)

products = {
    "torch": ks.candidate(torch.matmul, convert=to_gpu),
    "tf32": ks.candidate(in_tf32, convert=to_gpu),
    "cupy": ks.candidate(in_cupy, convert=cupy.asarray),
    "jax": ks.candidate(jax.jit(jax.numpy.matmul), convert=jax.numpy.asarray),
}
axes = {"dtype": ["float32", "tfloat32", "bfloat16"]}
result = ks.bench(products, inputs, axes, timing="kernel", budget_s=0.01)
print(result)
assert list(result.cells["status"]) == ["ok", "wrong", *["ok"] * 10]
assert torch.backends.cudnn.allow_tf32 and not torch.backends.cuda.matmul.allow_tf32
"""


@pytest.mark.gpu(alone=True)
def test_the_type_sets_each_librarys_precision_on_a_gpu(project):
    needs("torch", "cupy")
    pytest.importorskip("jax")
    project.environment["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    project.write({"try.py": ON_GPU})
    print(project.run("try.py"))
