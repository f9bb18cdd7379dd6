"""Functions of the real libraries."""

import ctypes
import statistics
import time

import numpy as np
import pytest
from support import needs

import kernelsweep as ks
from kernelsweep.toolchain import c_compiler

pytestmark = pytest.mark.slow


def inputs():
    return (np.random.default_rng().normal(size=(64, 256)).astype("float32"),)


def softplus(x):
    return np.log1p(np.exp(x))


def only_faulty_is_wrong(found):
    assert found.pop("faulty").startswith("wrong") and set(found.values()) == {"ok"}, found


def test_numba(verdicts):
    numba = pytest.importorskip("numba")
    compiled = numba.njit(softplus)
    only_faulty_is_wrong(verdicts({"numba": compiled, "numpy": softplus, "faulty": np.exp}, inputs))


def test_c_through_ctypes(verdicts):
    needs("cc")
    source = "void twice(const float *x, float *out, long n) { while (n--) out[n] = 2 * x[n]; }"
    twice = c_compiler.load_library(source, ["-O2"]).twice
    twice.restype = None

    def pointer(array):
        return array.ctypes.data_as(ctypes.POINTER(ctypes.c_float))

    def in_c(count):
        return ks.candidate(lambda x, out: twice(x, out, ctypes.c_long(count)), convert=pointer)

    def arguments():
        return inputs()[0][0], np.empty(256, "float32")

    candidates = {"numpy": lambda x, out: np.add(x, x, out=out), "c": in_c(256), "faulty": in_c(255)}
    only_faulty_is_wrong(verdicts(candidates, arguments))
    assert "past the end of out" in verdicts(candidates | {"c": in_c(260)}, arguments)["c"]
    assert "does not work in float64" in verdicts([in_c(256)], arguments)["lambda"]


def test_pytorch_eager_and_compiled(verdicts, tmp_path, monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    functions = {
        "eager": lambda x: x.exp().log1p(),
        "in place": lambda x: x.exp_().log1p_(),
        "compiled": torch.compile(lambda x: x.exp().log1p(), backend="aot_eager"),
        "faulty": torch.exp,
    }
    converted = {name: ks.candidate(each, convert=torch.from_numpy) for name, each in functions.items()}
    only_faulty_is_wrong(verdicts({"numpy": softplus} | converted, inputs))
    only_faulty_is_wrong(verdicts(functions, (torch.randn(64, 256).T,)))


def test_jax_is_waited_for():
    jax = pytest.importorskip("jax")

    def powers(x):
        for _ in range(6):
            x = jax.numpy.tanh(x @ x / 20)
        return x

    compiled, x = (
        jax.jit(powers),
        jax.numpy.asarray(np.random.default_rng(0).normal(size=(400, 400)), "float32"),
    )
    seconds = []
    for _ in range(10):
        started = time.perf_counter()
        compiled(x).block_until_ready()
        seconds.append(time.perf_counter() - started)
    with jax.default_matmul_precision("highest"):
        shards = ks.bench({"jit": compiled, "faulty": jax.jit(lambda x: x)}, (x,), timing="external").shards
    assert [shard["status"] for shard in shards] == ["ok", "wrong"] and not shards[0]["reason"]
    assert statistics.median(shards[0]["samples_s"]) > min(seconds) / 5  # dispatch alone is a hundredth


TAICHI = """
import numpy as np, taichi as ti, kernelsweep as ks
ti.init(ti.{arch}, offline_cache=False)

@ti.kernel
def twice(x: ti.types.ndarray(), out: ti.types.ndarray(), short: int):
    for i in range(x.shape[0] - short):
        out[i] = 2 * x[i]

def on_device(array):
    made = ti.ndarray(ti.f32, array.shape)
    made.from_numpy(array)
    return made

result = ks.bench(
    dict(
        numpy=lambda x, out: np.add(x, x, out=out),
        host=lambda x, out: twice(x, out, 0),
        device=ks.candidate(lambda x, out: twice(x, out, 0), convert=on_device),
        faulty=ks.candidate(lambda x, out: twice(x, out, 1), convert=on_device),
    ),
    lambda: (np.random.default_rng().normal(size=99).astype("float32"), np.zeros(99, "float32")),
    budget_s=0.01,
)
print(result)
print(*(shard["status"] for shard in result.shards))
"""


@pytest.mark.parametrize("arch", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu(alone=True))])
def test_taichi(project, arch):
    """In a process of its own, since `ti.init` changes the floating-point mode."""
    needs("taichi")
    project.write({"try.py": TAICHI.format(arch=arch)})
    assert project.run("try.py").endswith("ok ok ok ok wrong\n" if arch == "cuda" else "\nok ok ok wrong\n")


GPU = """
import cupy, numpy as np, torch, triton, triton.language as tl, kernelsweep as ks

@triton.jit
def add_one(x, out, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, at < count) + 1, at < count)

def in_triton(x):
    out = torch.empty_like(x)
    add_one[(triton.cdiv(x.numel(), 1024),)](x, out, x.numel(), 1024)
    return out

def to_gpu(array):
    return torch.from_numpy(array).cuda()

candidates = {
    "numpy": lambda x: x + 1,
    "cupy": ks.candidate(lambda x: x + 1, convert=cupy.asarray),
    "cupy in place": ks.candidate(lambda x: x.__iadd__(1), convert=cupy.asarray),
    "torch": ks.candidate(lambda x: x + 1, convert=to_gpu),
    "torch in place": ks.candidate(lambda x: x.add_(1), convert=to_gpu),
    "compiled": ks.candidate(torch.compile(lambda x: x + 1), convert=to_gpu),
    "triton": ks.candidate(in_triton, convert=to_gpu),
    "faulty": ks.candidate(lambda x: x + 1.001, convert=to_gpu),
}
inputs = lambda: (np.random.default_rng().normal(size=4096).astype("float32"),)
result = ks.bench(candidates, inputs, timing=["external", "kernel", "graph"], budget_s=0.05)
print(result)
cells = result.cells
assert set(cells[cells["status"] != "ok"]["variant"]) == {"faulty"}
times = cells.pivot(index="variant", columns="timing", values="median_s").drop(["numpy", "faulty"])
assert (times["graph"] < times["external"] / 2).all() and (times["kernel"] < times["external"]).all()
assert times["graph"].min() > 2e-7
assert cells.set_index("variant")["peak_bytes"][["cupy", "torch"]].eq(16384).all()

a, b = torch.randn(2, 512, 512, device="cuda")
again = ks.bench({"mm": torch.mm, "half": lambda a, b: (a.half() @ b.half()).float()}, (a, b.T), cache="cold")
print(again)
assert [shard["status"] for shard in again.shards] == ["ok", "ok", "wrong"]
assert ks.bench([lambda: a @ b], ()).shards[1]["timer"] == "cupti"
"""


@pytest.mark.gpu(alone=True)
def test_cupy_pytorch_and_triton_on_a_gpu(project):
    needs("torch", "triton")
    project.write({"try.py": GPU})
    print(project.run("try.py"))


@pytest.mark.gpu(alone=True)
def test_jax_on_a_gpu(project):
    pytest.importorskip("jax")
    program = """
import jax, numpy as np, kernelsweep as ks
on_gpu = ks.candidate(jax.jit(lambda x: x * 2 + 1), name="jax", convert=jax.numpy.asarray)
result = ks.bench([lambda x: x * 2 + 1, on_gpu], (np.linspace(0, 1, 1 << 20, dtype="float32"),))
print(result)
assert [(shard["status"], shard["timer"]) for shard in result.shards[1:]] == [("ok", "host"), ("ok", "cupti")]
"""
    project.environment["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    project.write({"try.py": program})
    print(project.run("try.py"))
