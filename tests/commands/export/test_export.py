"""`kernelsweep export`, and its folder on a machine that has no Python."""

import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from support import needs

from kernelsweep.backends.native.session import Held
from kernelsweep.cli import main
from kernelsweep.commands.export.expected import RECORD, from_reference
from kernelsweep.measure.check import Expected


def export(project, *words, status=0):
    return project.run("-m", "kernelsweep", "export", *words, status=status)


def make_run(folder):
    """With a PATH that holds only the build tools, and no variable but those that find a GPU."""
    if not shutil.which("make"):
        pytest.skip("make is not installed")
    tools = folder.parent / "tools"
    if not tools.exists():
        tools.mkdir()
        for name in ("make", "cc", "as", "ld"):
            (tools / name).symlink_to(shutil.which(name))
    kept = {name: value for name, value in os.environ.items() if name.startswith(("LD_", "CUDA_", "VK_"))}
    done = subprocess.run(
        ["make", "run"], cwd=folder, env=kept | {"PATH": str(tools)}, capture_output=True, text=True
    )
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize(
    "backend",
    [
        "taichi_aot_cpu",
        "taichi_aot_vulkan",
        pytest.param("taichi_aot_cuda", marks=pytest.mark.gpu),
        pytest.param("cuda_native", marks=pytest.mark.gpu),
    ],
)
@pytest.mark.slow
def test_the_folder_builds_checks_and_times_itself_elsewhere(project, tmp_path, backend):
    needs("cc", *["vulkan"] * ("vulkan" in backend))
    export(project, "saxpy", "--backend", backend, "--size", "1003", "--width", "64", "--out", "out")
    folder = (project.folder / "out").rename(tmp_path / "moved away")
    status, output = make_run(folder)
    assert status == 0 and "ok: 2006 comparisons" in output and re.search(r"time: [\d.]+ us", output), output
    assert b"site-packages" not in (folder / "host").read_bytes()
    if backend.endswith(("cpu", "cuda")):
        assert ("bind" in (folder / "plan.txt").read_text().splitlines()) == backend.endswith("cpu")

    (path,) = folder.glob("expected/*-y.bin")
    records = np.fromfile(path, RECORD)
    records["value"][-1] += 1e-9
    records.tofile(path)
    status, output = make_run(folder)
    assert status and "wrong result: element 1002" in output and "time:" not in output


@pytest.mark.slow
def test_outputs_without_a_reference_are_checked_too(project):
    needs("cc")
    export(project, "svd3", "--backend", "c", "--size", "64", "--out", "out")
    status, output = make_run(project.folder / "out")
    assert status == 0 and f"ok: {2 * 64 * (9 + 3 + 9)} comparisons" in output, output


NOTING_SAXPY = """#include <stdio.h>
void run(int64_t n, real a, const real *x, real *y) {
  printf("start %a %a\\n", x[0], y[0]);
  for (int64_t i = 0; i < n; i++) y[i] += a * x[i];
}
"""


@pytest.mark.slow
def test_each_timed_call_starts_afresh_after_one_on_other_inputs(project):
    needs("cc")
    project.write({"kernels/saxpy/cpu.c": NOTING_SAXPY})
    export(project, "saxpy", "--backend", "c", "--size", "5", "--out", "out")
    status, output = make_run(project.folder / "out")
    first, _, *sampled = re.findall("^start .*", output, re.MULTILINE)
    assert status == 0 and set(sampled[1::2]) == {first}
    (other,) = set(sampled[::2])
    assert not set(other.split()[1:]) & set(first.split())


@pytest.mark.slow
def test_a_wrong_variant_leaves_no_folder(project):
    needs("cc")
    project.edit("kernels/saxpy/cpu.c", "i < n; i++", "i < n - 1; i++")
    output = export(project, "saxpy", "--backend", "c_native", "--size", "1003", "--out", "to/out", status=2)
    assert "its result is wrong: y[1002]" in output and not list((project.folder / "to").iterdir())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("saxpi", "did you mean 'saxpy'"),
        ("saxpy --backend numpy", "unknown exportable back end 'numpy'"),
        ("saxpy --size 0", "--size: 0 is out of range"),
        ("conv2d --case 9x9", "unknown case '9x9'"),
        ("saxpy --variant tunde", "did you mean 'tuned'"),
        ("saxpy --out kernels", "export writes over nothing"),
    ],
)
def test_bad_words_get_one_plain_message(project, monkeypatch, capsys, words, message):
    monkeypatch.chdir(project.folder)
    assert main(["export", "--backend", "c_native", "--size", "64", "--out", "out", *words.split()]) == 2
    assert message in capsys.readouterr().err and not (project.folder / "out").exists()


def test_a_reference_is_moved_into_the_variants_layout():
    computed, expected = np.float32([[1, 3], [2, np.nan]]), Expected(np.array([2.0]), 0.5, at=[1])
    transposed = Held(None, computed, lambda packed: packed.T.ravel()[:3])
    records = from_reference(transposed, computed, (3,), expected)
    assert records.tolist() == [(2, 2.0, 0.5), (0, 0.0, np.inf), (1, 0.0, np.inf)]
    doubled = Held(None, computed, lambda packed: 2 * packed.ravel()[:2])
    assert from_reference(doubled, computed, (2,), expected) is None
