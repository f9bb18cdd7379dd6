"""Measure `kernelsweep.bench` beside `timeit`, Triton's `do_bench` and a sweep. Run it on a quiet machine.

python benchmarks/bench.py cpu     the time to a first result, and the median against timeit's
python benchmarks/bench.py gpu     the time of a checked measurement, and the median against a sweep's
"""

import argparse
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import kernelsweep as ks

_ROUNDS = 5
_FIRST_RESULT = """
import time
started = time.perf_counter()
import kernelsweep as ks
import numpy as np
x = np.random.default_rng().normal(size=(256, 256)).astype("float32")
print(ks.bench([lambda x: (x * x).sum(axis=1), lambda x: np.einsum("ij,ij->i", x, x)], (x,)))
print(time.perf_counter() - started)
"""
# Each takes 60 to 120 us on an H200. The first has large arrays, and the others small ones.
_ON_GPU = {
    "streaming": "lambda x: x * 2 + 1, lambda: (torch.randn(1 << 24, device='cuda'),)",
    "product": "torch.mm, lambda: tuple(torch.randn(2, 1280, 1280, device='cuda'))",
    "sort": "lambda x: x.sort().values, lambda: (torch.randn(1 << 19, device='cuda'),)",
}
_GPU_FILE = (
    "import torch, kernelsweep as ks\nfunction, inputs = {}\nBENCHMARK = ks.Benchmark([function], inputs)\n"
)


def _seconds(work: Callable[[], object]) -> float:
    return timeit.timeit(work, number=1)


def _median(result: object, timing: str) -> float:
    (shard,) = (each for each in result.shards if each["timing"] == timing)
    assert shard["status"] == "ok", shard["reason"]
    return statistics.median(shard["samples_s"])


def _report(what: str, found: str, target: str, is_met: bool) -> None:
    print(f"{what}: {found} (target: {target}) {'met' if is_met else 'MISSED'}", flush=True)


def _softmax(x: np.ndarray) -> np.ndarray:
    raised = np.exp(x - x.max(axis=-1, keepdims=True))
    return raised / raised.sum(axis=-1, keepdims=True)


def on_cpu() -> None:
    runs = (subprocess.check_output([sys.executable, "-c", _FIRST_RESULT]) for _ in range(_ROUNDS))
    first_s = statistics.median(float(output.split()[-1]) for output in runs)
    _report("import to a printed result", f"{first_s:.2f} s", "2 s", first_s <= 2)
    random = np.random.default_rng(0)
    for function, shapes in (
        (_softmax, [(64, 1024)]),
        (np.tanh, [(200_000,)]),
        (np.sort, [(40_000,)]),
        (np.matmul, [(192, 192)] * 2),
        (_softmax, [(1024, 1024)]),
    ):
        arguments = tuple(random.normal(size=shape).astype("float32") for shape in shapes)
        ratios = []
        for _ in range(_ROUNDS):
            ours = _median(ks.bench([function], arguments), "external")
            theirs = (
                statistics.median(timeit.repeat(partial(function, *arguments), number=10, repeat=30)) / 10
            )
            ratios.append(ours / theirs)
        ratio, what = statistics.median(ratios), f"{function.__name__} {shapes[0]}, {1e6 * theirs:.0f} us"
        _report(f"{what}, median against timeit", f"{ratio:.3f}x", "within 5%", abs(ratio - 1) <= 0.05)


def _swept(folder: Path) -> dict[str, float]:
    command = [sys.executable, "-m", "kernelsweep"]
    subprocess.run([*command, "init", "--bare", folder], check=True, capture_output=True)
    for name, text in _ON_GPU.items():
        (folder / f"kernels/{name}.py").write_text(_GPU_FILE.format(text))
    subprocess.run(
        [*command, "run", "timing=[kernel]", "energy=false", "--cores", "3"], cwd=folder, check=True
    )
    cells = ks.load(folder / "results/default").cells
    return dict(zip(cells["algorithm"], cells["median_s"], strict=True))


def on_gpu() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        swept = _swept(folder := Path(scratch, "bench"))
        files = {name: runpy.run_path(os.fspath(folder / f"kernels/{name}.py")) for name in _ON_GPU}
    from triton.testing import do_bench

    for name, file in files.items():
        function, arguments = file["function"], file["inputs"]()
        ours, theirs, medians = [], [], []
        for _ in range(_ROUNDS):
            started = time.perf_counter()
            medians.append(_median(ks.bench([function], arguments), "kernel"))
            ours.append(time.perf_counter() - started)
            theirs.append(_seconds(partial(do_bench, partial(function, *arguments))))
        ours_s, theirs_s, median_s = map(statistics.median, (ours, theirs, medians))
        found = f"{ours_s:.2f} s, {ours_s / theirs_s:.1f}x do_bench's {theirs_s:.2f} s"
        found += f"; the first took {ours[0]:.2f} s"  # it loads the checks' kernels
        _report(
            f"{name}, {1e6 * median_s:.0f} us, a checked measurement", found, "2x", ours_s <= 2 * theirs_s
        )
        ratio = median_s / swept[name]
        _report(f"{name}, median against the sweep's", f"{ratio:.3f}x", "within 2%", abs(ratio - 1) <= 0.02)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("device", choices=["cpu", "gpu"])
    {"cpu": on_cpu, "gpu": on_gpu}[parser.parse_args().device]()
