"""A cell's key changes with all that can change its result, and with nothing else."""

import importlib

import pytest
from support import machine, plan_for

from kernelsweep.machine import packages
from kernelsweep.machine.facts import Machine
from kernelsweep.planning.registry import all_probes
from kernelsweep.planning.scanning import scan

GRID = "studies=[speedup] algorithms=[fill] backends=[c,numpy,cuda] timing=[external]"
FILL = "kernels/fill"
MINE = 'from kernelsweep.plugin import variant\n{}\n@variant("numpy")\ndef mine(run): ...\n'


@pytest.fixture
def keys(project, monkeypatch):
    monkeypatch.chdir(project.folder)

    def by_variant(on=None):
        for cached in (packages._providers, packages._described):
            cached.cache_clear()
        importlib.invalidate_caches()
        jobs = plan_for(GRID, home=project.folder, on=on or machine()).jobs
        return {f"{job.cell.backend}/{job.cell.variant}": job for job in jobs}

    return by_variant


def changed(before, after):
    return {name for name in before if before[name].shard != after[name].shard}


def prepend(project, path, text):
    (project.folder / path).write_text(f"{text}\n{(project.folder / path).read_text()}")


@pytest.mark.parametrize(
    ("user", "line", "used", "affected"),
    [
        ("cpu.c", '#include "parts/a.h"', "parts/a.h", "c/tuned"),
        ("cpu.c", '#include "../_common/a.inc"', "../_common/a.inc", "c/tuned"),
        ("cpu.c", '#define BODY "body.txt"\n#include BODY', "body.txt", "c/tuned"),
        ("cuda.cu", '#include "a.h"', "a.h", "cuda/plain cuda/tuned"),
        ("cuda.cu", "#include <a.hpp>", "a.hpp", "cuda/plain cuda/tuned"),
        ("cuda_impl.py", 'FILE = f"more_{1}.cu"', "more_1.cu", "cuda/tuned"),
        ("library.py", "from .parts import helper", "parts/helper.py", "numpy/library"),
        ("library.py", "from .._common.helper import x", "../_common/helper.py", "numpy/library"),
        ("library.py", "def later(): import mylib.sub", "../../mylib/sub.py", "numpy/library"),
        ("library.py", 'TABLE = HERE / "data" / "table.npy"', "data/table.npy", "numpy/library"),
        (
            "spec.py",
            'DEPENDS = ["data/*"]',
            "data/anything",
            "c/tuned cuda/plain cuda/tuned numpy/library",
        ),
    ],
)
def test_a_file_that_is_used_rekeys_its_users_alone(project, keys, user, line, used, affected):
    prepend(project, f"{FILL}/{user}", line)
    project.write({f"{FILL}/{used}": "x = 1\n"})
    before = keys()
    project.write({f"{FILL}/{used}": "x = 2\n"})
    assert changed(before, keys()) == set(affected.split())


def test_a_variant_that_builds_on_another_follows_it(project, keys):
    project.write(
        {
            f"{FILL}/cpu_mine.c": '#include "cpu.c"',
            f"{FILL}/library_mine.py": MINE.format("from . import library"),
        }
    )
    before = keys()
    prepend(project, f"{FILL}/cpu.c", "int more;")
    prepend(project, f"{FILL}/library.py", "MORE = 1")
    assert changed(before, keys()) == {"c/tuned", "c/mine", "numpy/library", "numpy/mine"}


def test_files_outside_count_by_content_and_not_by_place(project, keys, tmp_path, monkeypatch):
    prepend(project, f"{FILL}/cpu.c", "#include <fast.h>")
    project.write({f"{FILL}/library_mine.py": MINE.format("import elsewhere")})

    def keys_with(folder, number):
        folder.mkdir()
        for name, text in (
            ("fast.h", '#include "deep.h"'),
            ("deep.h", number),
            ("elsewhere.py", f"x = {number}"),
        ):
            (folder / name).write_text(str(text))
        monkeypatch.setenv("CPATH", str(folder))
        monkeypatch.syspath_prepend(folder)
        return keys()

    first, moved, edited = (
        keys_with(tmp_path / name, number) for name, number in (("a", 1), ("b", 1), ("c", 2))
    )
    assert not changed(first, moved) and changed(first, edited) == {"c/tuned", "numpy/mine"}
    assert str(tmp_path) not in repr(first)


def test_an_installed_package_counts_by_its_version(project, keys, tmp_path, monkeypatch):
    project.write({f"{FILL}/library_mine.py": MINE.format("from scipy import ndimage")})
    before = keys()
    assert {"scipy", "numpy", "python"} <= before["numpy/mine"].packages.keys()
    assert not any("scipy" in name for name in before["numpy/mine"].sources)
    (tmp_path / "site/scipy-9.9.dist-info").mkdir(parents=True)
    (tmp_path / "site/scipy-9.9.dist-info/METADATA").write_text("Name: scipy\nVersion: 9.9\n")
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert changed(before, keys()) == {"numpy/mine"}


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        *((name, True) for name in ("OPENBLAS_CORETYPE", "LD_PRELOAD", "NPY_DISABLE_CPU_FEATURES")),
        *((name, True) for name in ("OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "MALLOC_ARENA_MAX", "MY_SECRET")),
        *((name, False) for name in ("OMP_NUM_THREADS", "CUDA_VISIBLE_DEVICES", "TZ", "UNREAD")),
    ],
)
def test_variables_that_steer_a_result_are_in_the_key(project, keys, monkeypatch, name, counts):
    prepend(project, f"{FILL}/library.py", "import os\nBLOCK = os.environ.get('MY_SECRET')")
    before, fresh = keys(), Machine(all_probes())
    for probe in ("cc", "cuda"):
        fresh[probe]  # their child processes must not see the variable
    monkeypatch.setenv(name, "/some/folder/value")
    job = keys(fresh)["numpy/library"]
    assert (job.shard != before["numpy/library"].shard) == (name in job.variables) == counts
    assert name != "MY_SECRET" or "value" not in job.variables[name]


def test_remarks_line_endings_and_scratch_files_rekey_nothing(project, keys):
    before = keys()
    for path in (project.folder / FILL).glob("*.py"):
        text = (
            path.read_text().replace("import", "import ", 1).replace(":\n    ", ':\n    """Why."""\n    ', 1)
        )
        path.write_bytes(f"# A comment.\n{text}".replace("\n", "\r\n").encode("utf-8-sig"))
    project.write({f"{FILL}/{name}": "x = 1" for name in ("scratch.py", "old.h", "try.cu", "notes.txt")})
    assert not changed(before, keys())


def test_a_digest_is_the_same_in_every_python(tmp_path):
    """An archive that one version wrote must verify under another."""
    (tmp_path / "a.py").write_text('def f(x, *, y=1.0):\n    return [f"{x!r:>{y}} é" for _ in x if x[1:]]\n')
    assert scan(tmp_path / "a.py").digest == "e2e42bc94a36fd90"


@pytest.mark.parametrize(
    ("file", "affected"),
    [
        ("measure/pinning.py", {"speedup", "rma", "device"}),
        ("toolchain/c_compiler.py", {"speedup", "rma"}),
        ("studies/rma/transports/native/ring.h", {"rma"}),
        ("studies/device/latency.cl", {"device"}),
        ("studies/rma/figures.py", set()),
        ("backends/c_backend.py", set()),
    ],
)
def test_the_packages_own_code_is_followed_too(file, affected):
    plan = plan_for(f"{GRID} backends=[c] studies=[speedup,rma,device]")
    assert {job.cell.study for job in plan.jobs if file in plan.code[job.code]} == affected
