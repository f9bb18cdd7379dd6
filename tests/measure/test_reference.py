import subprocess
import sys

import numpy as np
import pytest
from support import ROOT, needs

from kernelsweep.measure import reference
from kernelsweep.planning.algorithms import Algorithm
from kernelsweep.plugin import Problem, Skip, run_in_c

SOURCE = """
FUNCTION void add_roots(long long item, const float *x, const int *counts, double *out) {
  out[item] += SCALE * counts[item] * sqrt((double)x[item]);
}
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "reference.c").write_text(SOURCE)
    return tmp_path / "reference.c"


def add_roots(file, count, **options):
    """The function's result and NumPy's. The last element lies beyond the items."""
    x, counts = np.arange(2 * count, dtype=np.float32)[::2], np.arange(count, dtype=np.int32)
    out = np.ones(count + 1)
    run_in_c(file, "add_roots", count, [x, counts], out, {"SCALE": 0.5}, **options)
    return out, np.append(1 + 0.5 * counts * np.sqrt(x, dtype=np.float64), 1)


@pytest.mark.parametrize("count", [0, 1, 70001])
def test_each_item_runs_once(file, count):
    needs("cc")
    np.testing.assert_allclose(*add_roots(file, count), rtol=1e-15)


def test_an_edited_file_is_compiled_again(file):
    needs("cc")
    add_roots(file, 5)
    file.write_text(SOURCE.replace("+=", "*= 0 *"))
    assert add_roots(file, 5)[0].tolist() == [0, 0, 0, 0, 0, 1]


def test_an_array_of_another_type_than_the_functions_is_refused(file):
    needs("cc")
    with pytest.raises(RuntimeError, match="incompatible"):
        run_in_c(file, "add_roots", 1, [np.ones(1), np.ones(1, np.int32)], np.ones(1), {"SCALE": 1})


@pytest.mark.parametrize(
    ("output", "reason"), [(np.ones(4)[::2], "contiguous"), (np.ones(2, np.float16), "not float16")]
)
def test_an_output_that_c_cannot_write_is_refused(file, output, reason):
    with pytest.raises(ValueError, match=reason):
        run_in_c(file, "add_roots", 2, [], output)


def test_no_compiler_is_a_skip(file, monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(Skip, match="needs a C compiler"):
        add_roots(file, 5)


def test_it_starts_neither_openmp_nor_cuda(file):
    needs("cc")
    script = f"""
import numpy as np, pathlib
from kernelsweep.measure import reference
arrays, out = [np.ones(1, "f4"), np.ones(1, "i4")], np.zeros(1)
reference.run_in_c(pathlib.Path({str(file)!r}), "add_roots", 1, arrays, out, dict(SCALE=2), gpu=True)
print(out[0], "libgomp" in open("/proc/self/maps").read(), reference._current_gpu())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["2.0", "False", "None"], done.stderr


@pytest.mark.gpu
def test_a_process_with_a_context_runs_the_items_on_its_gpu(file, monkeypatch):
    import cupy

    nbody, pathtrace = (Algorithm(ROOT / "kernels" / name).spec for name in ("nbody", "pathtrace"))
    cupy.cuda.runtime.deviceSynchronize()
    monkeypatch.setenv("CC", "no-such-compiler")
    assert reference._current_gpu()
    np.testing.assert_allclose(*add_roots(file, 70001, gpu=True), rtol=1e-15)

    bodies = nbody.inputs(Problem(1301, 64))["positions"], 1e-4
    np.testing.assert_allclose(nbody.pulls_in_c(*bodies), nbody.pulls_in_numpy(*bodies), rtol=0, atol=1e-9)

    problem, pixels = Problem(2), np.arange(0, 2**18, 29)
    inputs = pathtrace.inputs(problem)
    in_numpy = pathtrace.render_in_numpy(problem, inputs, pixels)
    np.testing.assert_allclose(pathtrace.render_in_c(problem, inputs)[..., pixels], in_numpy, rtol=1e-13)
