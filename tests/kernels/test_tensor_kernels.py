"""The GPU kernels of the algorithms with shapes: compiled and interpreted anywhere, and checked on a GPU."""

import json
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import ROOT, needs

from kernelsweep.planning.algorithms import find_algorithms
from kernelsweep.plugin import Problem
from kernelsweep.toolchain import nvrtc
from kernelsweep.toolchain.tools import ToolError

SUITE = find_algorithms(ROOT / "kernels")
TILING = SUITE["matmul"].load("tiling.py")
H100 = TILING.Gpu(132, 232448)


def without_gpu(mode, trials):
    if not (find_spec("triton") and find_spec("torch")):
        pytest.skip("needs Triton and PyTorch: KERNELSWEEP_EXTRAS=frameworks ./bootstrap")
    script = ROOT / "tests/support/shapes_without_gpu.py"
    done = subprocess.run([sys.executable, script, mode, json.dumps(trials)], capture_output=True, text=True)
    if "only 0-dimensional arrays" in done.stderr:
        pytest.skip("this Triton's interpreter needs a NumPy before 2.4")
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def matmul_trial(shape, multiprocessors, having):
    """With the best tiling that has this feature."""
    gpu = TILING.Gpu(multiprocessors, H100.shared_bytes)
    tilings = TILING.Product(*shape, "float16", 2, gpu).tilings()
    rank = next(rank for rank, tiling in enumerate(tilings) if having(tiling))
    return ["matmul", "tuned", "float16", "", shape, {"rank": rank}, multiprocessors]


@pytest.mark.slow
def test_tritons_interpreter_gets_the_right_results():
    """It has no bfloat16."""
    further = {"further": True}
    trials = [
        matmul_trial([300, 700, 70], 3, lambda tiling: tiling.columns == 256),
        matmul_trial([500, 630, 200], 9, lambda tiling: tiling.piece),
        matmul_trial([20, 30, 3000], 8, lambda tiling: tiling.splits > 1),
        ["conv_layer", "tuned", "float16", "", [3, 75, 7], {"rank": 0}, 2],
        ["attention", "tuned", "float16", "full", [1, 2, 150, 20], {"keys": 128, "stages": 1} | further, 2],
        ["attention", "tuned", "float16", "causal", [1, 3, 150, 20], {"keys": 64, "stages": 3}, 2],
        ["softmax", "tuned", "float16", "", [3, 1003], {"each": 32} | further, 2],
        ["softmax", "tuned", "float32", "", [2, 40001], {"each": 32} | further, 2],
    ]
    assert without_gpu("interpret", trials) == [""] * len(trials)


@pytest.mark.slow
def test_tritons_kernels_build_for_an_h100_with_matrix_instructions_that_overlap():
    trials = [
        matmul_trial(
            [128, 128, 9000], 8, lambda tiling: tiling.splits > 1 and tiling.rows == 128 == tiling.columns
        ),
        ["conv_layer", "tuned", "tfloat32", "", [3, 75, 7], {"rank": 0}, 2],
        ["attention", "tuned", "bfloat16", "causal", [1, 1, 150, 128], {"keys": 64, "stages": 3}, 2],
        ["attention", "gluon", "float16", "full", [1, 1, 150, 128], {}, 2],
    ]
    for trial, (kernel, *_) in zip(trials, without_gpu("compile", trials), strict=True):
        assert kernel["shared"] <= H100.shared_bytes, trial
        steps = "".join(name[0] for name in re.findall(r"HGMMA|WARPGROUP\.DEPBAR|STL", kernel["sass"]))
        assert "HHHH" in steps and "S" not in steps, trial  # four products without a wait, and no spill


@pytest.mark.parametrize(("dtype", "itemsize"), [("float8_e4m3fn", 1), ("bfloat16", 2), ("float64", 8)])
@pytest.mark.parametrize("gpu", [H100, TILING.Gpu(68, 101376)])
def test_every_shape_has_a_tiling(dtype, itemsize, gpu):
    for shape in [(1, 1, 1), (1, 50000, 7), (50000, 1, 7), (3, 5, 10**6), (9001, 9001, 9001)]:
        assert TILING.Product(*shape, dtype, itemsize, gpu).tilings()


def test_a_nearly_empty_last_wave_is_avoided():
    product = TILING.Product(128 * 7, 256 * 19, 4096, "bfloat16", 2, H100)  # 133 of the usual tiles
    best = product.tilings()[0]
    assert best.piece or product.tiles(best) % H100.multiprocessors > H100.multiprocessors // 2


@pytest.mark.parametrize(("dtype", "major"), [("bfloat16", 9), ("float16", 9), ("float16", 8)])
def test_cudas_softmax_reads_a_long_row_once_on_hopper(monkeypatch, dtype, major):
    try:
        nvrtc.version()
    except ToolError:
        pytest.skip("needs NVRTC: KERNELSWEEP_EXTRAS=nvrtc ./bootstrap")
    if not (triton := find_spec("triton")):
        pytest.skip("needs the headers of CUDA that come with Triton")
    monkeypatch.setitem(sys.modules, "kernelsweep.backends.cupy", SimpleNamespace(CudaSession=None))
    problem, macros = Problem(1, params={"shape": [3, 131072]}, type_name=dtype), {}
    run = SimpleNamespace(problem=problem, job=SimpleNamespace(details={"major": major}), array=str)
    run.kernel = lambda name, **defines: macros.update(defines)
    (variant,) = (each for each in SUITE["softmax"].variants if each.backend == "cuda")
    SUITE["softmax"].load(variant.file).tuned(run, **variant.candidates[0])
    headers = Path(triton.origin).parent / "backends/nvidia/include"
    flags = [*nvrtc.kernel_flags(problem, True, (), macros), f"-arch=sm_{major}0", f"-I{headers}"]
    ptx, _ = nvrtc.compile_file(ROOT / "kernels/softmax/cuda.cu", [*flags, "-default-device"])
    assert (macros["ROUNDS"] == 1) == ("st.async" in ptx) == (major == 9)


@pytest.mark.gpu
def test_every_candidate_at_the_smallest_and_at_ragged_shapes(project):
    needs("triton", "cupy")
    shapes = {
        "matmul": "[1,1,1],[2100,2700,333],[33,70,9001]",
        "softmax": "[1,1],[301,13],[7,50257],[2,600011]",
        "attention": "[1,1,1,1],[2,3,1301,80]",
        "conv_layer": "[1,1,1],[37,75,19]",
    }
    grid = [f"axes.{name}.shape=[{values}]" for name, values in shapes.items()]
    grid += [f"algorithms=[{','.join(shapes)}]", "backends=[cuda,torch,triton]", "dtypes=[bfloat16]"]
    output = project.run("-m", "kernelsweep", "check", *grid, "--all-candidates", "--jobs", "4")
    assert "0 wrong, 0 failed" in output and "ok" in output
