"""Specs with several types of one width, and with types that NumPy lacks."""

import numpy as np
import pytest
from support import needs, plan_for

from kernelsweep.core.dtypes import numpy_type, rounded_to_tfloat32
from kernelsweep.core.errors import UserError
from kernelsweep.planning.selection import cell_of

TYPES = ["float8_e4m3fn", "bfloat16", "float16", "float32", "complex64", "tfloat32"]
GRID = "studies=speedup algorithms=square backends=numpy timing=external cores=1 "
SPEC = f"""
import numpy as np
from kernelsweep.plugin import Cost, Expected, uniform

SIZES = {{"smoke": [300]}}
DTYPES = {TYPES}

def inputs(problem):
    return {{"x": uniform(problem.size, 1, 2, problem.dtype, seed=0)}}

def outputs(problem):
    return {{"y": (problem.size,)}}

def reference(problem, inputs):
    exact = inputs["x"].astype(np.result_type(inputs["x"], np.float64)) ** 2
    return {{"y": Expected(exact, 2 * problem.eps * np.abs(exact))}}

def cost(problem):
    return Cost(flops=problem.size, bytes=2 * problem.size * problem.itemsize)
"""
LIBRARY = """
import numpy as np
from kernelsweep.core.dtypes import rounded_to_tfloat32
from kernelsweep.plugin import variant

@variant("numpy", "torch")
def library(run):
    x, y = run.array("x"), run.array("y")
    return lambda: run.xp.multiply(x, x, out=y)

@variant("numpy", dtypes=["float32", "tfloat32"])
def coarse(run):
    x, y = run.array("x"), run.array("y")
    def call():
        assert run.problem.type_name == "float32" or np.array_equal(x, rounded_to_tfloat32(x))
        y[...] = rounded_to_tfloat32(x) ** 2
    return call
"""
C = """// dtypes: bfloat16, complex64
#ifdef DTYPE_bfloat16
void run(int64_t n, const real *x, real *y) {
  for (int64_t i = 0; i < n; i++) {
    union { uint32_t bits; float value; } each = {(uint32_t)x[i] << 16};
    each.value *= each.value;
    y[i] = each.bits >> 16;
  }
}
#else
void run(int64_t n, const float _Complex *x, float _Complex *y) {
  for (int64_t i = 0; i < n; i++) y[i] = x[i] * x[i];
}
#endif
"""


@pytest.fixture
def plan(project, monkeypatch):
    files = {"spec.py": SPEC, "library.py": LIBRARY, "cpu.c": C}
    project.write({f"kernels/square/{name}": text for name, text in files.items()})
    monkeypatch.chdir(project.folder)
    return lambda hydra="": plan_for(GRID + hydra, home=project.folder)


def types_of(planned):
    return [job.cell.dtype for job in planned.jobs if job.cell.variant == "library"]


def test_names_and_widths_select_types_and_each_is_a_cell_of_its_own(plan):
    every = plan("dtypes=all")
    assert types_of(every) == types_of(plan("widths=all")) == TYPES
    assert len({job.shard for job in every.jobs}) == len({job.cell.label() for job in every.jobs}) == 8
    assert types_of(plan("widths=16")) == ["bfloat16", "float16"]
    assert types_of(plan("dtypes=[BFloat16,float32]")) == ["bfloat16", "float32"]
    assert types_of(every.select(["float16"])) == types_of(every.select(["dtype=float16"])) == ["float16"]
    assert types_of(every.select(["float32"])) == ["float32"]
    assert {job.shard for job in plan("dtypes=float16").jobs} < {job.shard for job in every.jobs}


@pytest.mark.parametrize(
    ("hydra", "message"),
    [("dtypes=bfloat", "did you mean 'bfloat16'"), ("dtypes=int8", "no selected algorithm has it")],
)
def test_a_type_that_nothing_offers_is_refused(plan, hydra, message):
    with pytest.raises(UserError, match=message):
        plan(hydra)


@pytest.mark.slow
def test_each_type_is_checked_and_compared_by_itself(plan, project):
    from kernelsweep.analysis.measured import measured_cells

    needs("cc")
    grid = "backends=[numpy,c] dtypes=all"
    shards = project.measure(GRID + grid)
    cells = measured_cells(shards)
    statuses = {(cell.variant, cell.dtype): cell.status for cell in cells}
    assert statuses == {("library", name): "ok" for name in TYPES} | {
        ("coarse", "float32"): "wrong",
        ("coarse", "tfloat32"): "ok",
        ("tuned", "bfloat16"): "ok",
        ("tuned", "complex64"): "ok",
    }
    assert {cell.bytes // 600 for cell in cells if cell.dtype == "complex64"} == {8}
    assert {repr(cell_of(shard)) for shard in shards} == {repr(job.cell) for job in plan(grid).jobs}


def test_rounding_to_tfloat32_is_that_of_float16_within_its_range():
    values = np.random.default_rng(0).uniform(-100, 100, 10_000).astype(np.float32)
    values = np.append(values, np.float32([1 + 2**-11, 1 + 3 * 2**-11, np.inf, np.nan]))
    assert np.array_equal(rounded_to_tfloat32(values), values.astype(np.float16), equal_nan=True)
    assert numpy_type("tfloat32") is np.float32


ON_GPU = {
    "cuda.cu": """extern "C" __global__ void square(const real *x, real *y) {
  y[blockIdx.x] = real(float(x[blockIdx.x]) * float(x[blockIdx.x]));
}""",
    "cuda_impl.py": """
from kernelsweep.plugin import variant

@variant("cuda", dtypes=["float8_e4m3fn", "bfloat16", "float16", "tfloat32"])
def tuned(run):
    kernel, arrays = run.kernel("square"), (run.array("x"), run.array("y"))
    return lambda: kernel((run.size,), (1,), arrays)
""",
    "library.py": """
from kernelsweep.plugin import variant

@variant("cupy", dtypes=["bfloat16", "complex64"])
@variant("torch", dtypes=["bfloat16", "complex64"])
def library(run):
    x, y = run.array("x"), run.array("y")
    return lambda: run.xp.multiply(x, x, out=y)

@variant("torch", dtypes=["float8_e4m3fn"])
def widened(run):
    x, y = run.array("x"), run.array("y")
    return lambda: y.copy_(x.float().square())
""",
}


@pytest.mark.gpu
def test_the_gpu_back_ends_take_each_type(plan, project):
    needs("torch", "cupy")
    project.write({f"kernels/square/{name}": text for name, text in ON_GPU.items()})
    grid = ["algorithms=square", "backends=[cuda,cupy,torch]"]
    output = project.run("-m", "kernelsweep", "check", "--sweep", "smoke", *grid)
    assert "18 ok, 0 skipped, 0 wrong, 0 failed" in output, output
