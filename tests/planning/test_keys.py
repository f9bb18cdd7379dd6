"""A cell's key changes with all that can change its result, and with nothing else."""

import importlib

import pytest
from support import machine, plan_for

from kernelsweep.core.digests import source_digest
from kernelsweep.machine.facts import Machine
from kernelsweep.planning.registry import all_probes

GRID = "studies=[speedup] algorithms=[fill] backends=[c,numpy,cuda] timing=[external]"
FILL = "kernels/fill"


@pytest.fixture
def keys(project, monkeypatch):
    monkeypatch.chdir(project.folder)

    def by_variant(on=None):
        importlib.invalidate_caches()
        jobs = plan_for(GRID, home=project.folder, on=on or machine()).jobs
        return {f"{job.cell.backend}/{job.cell.variant}": job for job in jobs}

    return by_variant


def changed(before, after):
    return {name for name in before if before[name].shard != after[name].shard}


def prepend(project, path, text):
    (project.folder / path).write_text(f"{text}\n{(project.folder / path).read_text()}")


@pytest.mark.slow
def test_a_file_of_the_key_rekeys_its_users_alone(project, keys):
    prepend(project, f"{FILL}/spec.py", 'DEPENDS = ["data/*", "scipy"]')
    project.write({f"{FILL}/data/anything": "1"})
    before = keys()
    assert before["c/tuned"].packages.keys() == {"python", "scipy"}
    prepend(project, f"{FILL}/cpu.c", "int more;")
    assert changed(before, keys()) == {"c/tuned"}
    project.write({f"{FILL}/data/anything": "2"})
    assert changed(before, keys()) == before.keys()


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        *((name, True) for name in ("OPENBLAS_CORETYPE", "LD_PRELOAD", "NPY_DISABLE_CPU_FEATURES")),
        *((name, True) for name in ("OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "MALLOC_ARENA_MAX", "MKL_API_KEY")),
        *((name, False) for name in ("OMP_NUM_THREADS", "CUDA_VISIBLE_DEVICES", "TZ", "UNREAD")),
    ],
)
@pytest.mark.slow
def test_variables_that_steer_a_result_are_in_the_key(project, keys, monkeypatch, name, counts):
    before, fresh = keys(), Machine(all_probes())
    for probe in ("cc", "cuda"):
        fresh[probe]  # their child processes must not see the variable
    monkeypatch.setenv(name, "/some/folder/value")
    job = keys(fresh)["numpy/library"]
    assert (job.shard != before["numpy/library"].shard) == (name in job.variables) == counts
    assert name != "MKL_API_KEY" or "value" not in job.variables[name]


@pytest.mark.slow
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
    assert source_digest(tmp_path / "a.py") == "e2e42bc94a36fd90"


@pytest.mark.parametrize(
    ("file", "affected"),
    [
        ("measure/pinning.py", {"speedup", "rma", "device"}),
        ("toolchain/c_compiler.py", {"speedup", "rma"}),
        ("studies/rma/transports/native/ring.h", {"rma"}),
        ("studies/device/latency.cl", {"device"}),
        ("studies/rma/figures.py", set()),
        ("backends/c/description.py", set()),
    ],
)
def test_the_packages_own_code_is_followed_too(file, affected):
    plan = plan_for(f"{GRID} backends=[c] studies=[speedup,rma,device]")
    assert {job.cell.study for job in plan.jobs if file in plan.code[job.code]} == affected
