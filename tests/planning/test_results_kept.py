"""What stays in the cache, what is measured again, and what passes from one cell to the next."""

import os
from dataclasses import replace
from pathlib import Path

import pytest
from support import configure, needs

from kernelsweep.core import read_log
from kernelsweep.core.cell import Outcome
from kernelsweep.core.digests import Digests, source_digest
from kernelsweep.core.files import RESULTS
from kernelsweep.machine import installed, variables
from kernelsweep.planning.inventory import Inventory
from kernelsweep.planning.plan import plan
from kernelsweep.shard import write_shard
from kernelsweep.workers import environment
from kernelsweep.workers.job_file import Header
from kernelsweep.workers.pool import Pool

GRID = "studies=speedup algorithms=fill backends=numpy timing=external cores=1 widths=32 sizes.fill=8"
TORCH_VARIANT = """
import torch
from kernelsweep.plugin import variant
@variant("torch")
def compiled(run):
    out, value = run.array("out"), torch.tensor(run.inputs["value"], device=run.place)
    fill = torch.compile(lambda out, value: out.copy_(value * 1))
    return lambda: fill(out, value)
"""
RUNNER = """
import os, pathlib
from kernelsweep.core.cell import Outcome
def run(job):
    facts = {"process": os.getpid()}
    exec(job.options["code"])
    return Outcome(details=facts, is_process_clean=True)
"""


@pytest.fixture
def planned(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    return lambda more="": plan(configure(f"{GRID} {more}", home=Path()))


@pytest.fixture
def run_in_turn(project, planned):
    """The shards of cells that run these statements, one after another in one worker."""
    project.write({"runner.py": RUNNER})

    def run(*statements):
        first = (whole := planned()).jobs[0]
        jobs = [
            replace(
                first, runner="runner:run", options={"code": code}, shard=f"{place}.parquet", worker="one"
            )
            for place, code in enumerate(statements)
        ]
        with Pool() as pool:
            return [pool.run(job, Header.of(whole)) for job in jobs]

    return run


@pytest.mark.parametrize(
    ("outcome", "is_kept"),
    [
        (Outcome(status="wrong"), True),
        (Outcome(status="skipped"), True),
        (Outcome(status="failed"), False),
        (Outcome(status="skipped", retry=True), False),
    ],
)
@pytest.mark.slow
def test_only_what_may_pass_by_itself_is_tried_again(planned, outcome, is_kept):
    jobs = planned("backends=c search=all").in_order
    assert {job.cell.study for job in jobs} == {"search", "speedup"}
    for job in jobs:
        write_shard(RESULTS, job, outcome)
    again, inventory = [*planned("backends=c search=all").by_shard], Inventory()
    inventory.survey(again)
    assert again == [job.shard for job in jobs]
    assert [*(inventory.contents if is_kept else inventory.todo)] == again


@pytest.mark.slow
def test_an_edit_replaces_no_result_and_its_undoing_finds_the_old_one(planned):
    names, data = [], Path("data.txt")
    for content in ("a", "b", "a", "c", "b"):
        data.write_text(content)
        (job,) = planned().jobs
        if not (RESULTS / job.shard).exists():
            write_shard(RESULTS, job, Outcome(reads={"files": {data.name: source_digest(data)}}))
        names.append(job.shard.removesuffix(".parquet"))
    assert [name.removeprefix(names[0]) for name in names] == ["", "_2", "", "_3", "_2"]


@pytest.mark.slow
def test_a_warm_worker_passes_on_what_a_library_may_have_kept(project, run_in_turn):
    project.write({"table.txt": "1", "helper.py": "", "kernels/fill/mine.cu": ""})
    reading = "import helper; open('table.txt'); open('kernels/fill/mine.cu'); os.getenv('MY_BLOCK')"
    first, second, third = run_in_turn(reading, "", "import helper")
    assert len({shard["details"]["process"] for shard in (first, second, third)}) == 1
    assert "table.txt" in second["reads"]["files"] and "MY_BLOCK" in second["reads"]["variables"]
    assert not {"helper.py", "kernels/fill/mine.cu"} & second["reads"]["files"].keys()
    assert "helper.py" in third["reads"]["files"]


@pytest.mark.slow
def test_a_file_that_changes_under_a_cell_fails_it(project, run_in_turn):
    needs("cc")
    project.write({"table.txt": "1"})
    # Nothing sees `truncate` open the file, so it is as if an editor had written it.
    (shard,) = run_in_turn("import time; open('table.txt'); time.sleep(0.05); os.truncate('table.txt', 0)")
    assert (shard["status"], shard["reason"].partition(" while")[0]) == ("failed", "table.txt was edited")


@pytest.mark.slow
def test_compilers_get_empty_caches_that_are_no_input(run_in_turn, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    write = "c = pathlib.Path(os.environ['TORCHINDUCTOR_CACHE_DIR']); c.mkdir(); (c / 'a').write_text('1')"
    read = "facts['cache'] = os.environ['TORCHINDUCTOR_CACHE_DIR']; open(facts['cache'] + '/a')"
    shards = run_in_turn(write, read)
    assert [shard["status"] for shard in shards] == ["ok", "ok"]
    assert not Path(shards[1]["details"]["cache"]).parents[1].exists() and not (tmp_path / "a").exists()
    assert "TORCHINDUCTOR_CACHE_DIR" not in repr(shards[1]["reads"])


@pytest.mark.slow
def test_without_a_compiler_what_python_opens_is_still_seen(project, run_in_turn, monkeypatch):
    monkeypatch.setattr(environment, "_preload_library", bytes)
    project.write({"table.txt": "1", "helper.py": ""})
    (shard,) = run_in_turn("open('table.txt'); import helper")
    assert {"table.txt", "helper.py"} < shard["reads"]["files"].keys()


@pytest.mark.slow
def test_a_torch_compile_variant_runs_and_stays_cached(project, planned, monkeypatch):
    needs("torch", "cc")
    project.write({"kernels/fill/library.py": TORCH_VARIANT})
    whole = planned("backends=torch")
    with Pool() as pool:
        shard = pool.run(whole.jobs[0], Header.of(whole))
    assert (shard["status"], shard["reason"]) == ("ok", "")
    assert "torchinductor_" not in repr(shard["reads"]) and shard["reads"]["programs"]
    assert planned("backends=torch").jobs[0].shard == shard["shard"]
    monkeypatch.setenv("TORCHINDUCTOR_CPP_MIN_CHUNK_SIZE", "1")
    assert planned("backends=torch").jobs[0].shard != shard["shard"]


def test_a_timed_call_runs_with_no_hook(monkeypatch):
    monkeypatch.setattr(read_log, "_hear_python_from_now_on", lambda: None)  # a hook cannot be taken away
    plain = os.environ.encodekey
    read_log.start()
    os.getenv("SEEN")
    with read_log.paused():
        os.getenv("TIMED")
        is_plain = os.environ.encodekey is plain
    names = {name for kind, name in read_log.stop() if kind == read_log.VARIABLE}
    assert is_plain and names == {"SEEN"}


def test_a_package_counts_by_its_content_at_the_same_version(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("fast", "fast-1.0.dist-info"):
        Path(folder).mkdir()

    def install(text, checksum):
        Path("fast/a.py").write_text(text)
        Path("fast-1.0.dist-info/RECORD").write_text(f"fast/a.py,sha256={checksum},{len(text)}\n")
        return installed.package_digest(str(tmp_path / "fast"), Digests())

    first = install("x = 1", "one")
    assert first.startswith("1.0 ") and install("x = 2", "two") != first == install("x = 1", "one")
    Path("fast/a.py").write_text("x = 3")
    os.utime("fast/a.py", (2**32, 2**32))
    assert installed.package_digest(str(tmp_path / "fast"), Digests()) != first


def test_only_a_known_setting_keeps_its_value(monkeypatch):
    for name in ("MKL_CBWR", "MKL_API_KEY", "TORCHINDUCTOR_FX_GRAPH_CACHE", "TORCHINDUCTOR_CACHE_DIR"):
        monkeypatch.setenv(name, "AVX2")
    found = {name: value.split()[0] for name, value in variables.settings(("MKL_", "TORCH")).items()}
    assert found == {"MKL_CBWR": "AVX2", "MKL_API_KEY": "digest", "TORCHINDUCTOR_FX_GRAPH_CACHE": "digest"}


@pytest.mark.gpu(alone=True)
@pytest.mark.slow
def test_a_gpu_cell_stays_cached_until_a_header_that_nvrtc_read_changes(project, planned):
    project.write({"kernels/fill/more.cuh": "\n"})
    project.edit("kernels/fill/cuda.cu", 'extern "C"', '#include "more.cuh"\nextern "C"')
    grid = "backends=[cuda,cupy,taichi_cuda] timing=[kernel,external] energy=false"
    whole = planned(grid)
    with Pool() as pool:
        assert {shard["status"] for _, shard in pool.run_all(whole.in_order, Header.of(whole))} == {"ok"}
    assert planned(grid).by_shard.keys() == whole.by_shard.keys()
    project.write({"kernels/fill/more.cuh": "\n\n"})
    stale = {job.cell.backend for job in planned(grid).jobs if job.shard not in whole.by_shard}
    assert stale == {"cuda"}
