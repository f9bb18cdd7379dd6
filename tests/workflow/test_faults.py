"""Whatever goes wrong, finished shards are kept and the same plain command carries on."""

import os
import signal
import subprocess
import time

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import BRIEF, CELLS_TABLE, needs, wait_until

pytestmark = pytest.mark.slow

GRID = f"{BRIEF} studies=[speedup] algorithms=[fill] timing=[external] backends=[numpy] sizes.fill=[10,20]"
# Notes when it starts and ends; at size 20 it waits for the file `go`.
GATED = """
import os, pathlib, time
from kernelsweep.core import read_log
from kernelsweep.plugin import variant

@variant("numpy", name="library")
def gated(run):
    def note(event):
        with open("events", "a") as events:
            print(event, run.size, os.getpid(), file=events)
    note("start")
    with read_log.paused():  # or the cell would depend on that file
        while run.size == 20 and not pathlib.Path("go").exists():
            time.sleep(0.02)
    note("end")
    out = run.array("out")
    return lambda: out.fill(run.inputs["value"])
"""
SIGNATURE = "void run(int64_t n, real value, real *out)"


def events(project):
    path = project.folder / "events"
    return [line.split() for line in path.read_text().splitlines()] if path.exists() else []


def waiting_process(project):
    return next((int(pid) for _, size, pid in events(project) if size == "20"), None)


def is_alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


@pytest.fixture
def stalled(project, request):
    """A run whose first cell is done and whose second is under way."""
    (project.folder / "kernels/fill/library.py").write_text(GATED)
    cores = getattr(request, "param", 1)
    run = project.start(*project.command(GRID, "--cores", cores, target=CELLS_TABLE), start_new_session=True)
    try:
        wait_until(
            lambda: waiting_process(project) and list(project.folder.glob("results/shards/**/*.parquet")), 120
        )
        yield run
    finally:
        (project.folder / "go").touch()
        if not run.stdout.closed:
            run.communicate()


def test_after_kill_9_the_orphan_never_overlaps_the_next_measurement(project, stalled):
    finished = project.shard_files()
    family = psutil.Process(stalled.pid).children(recursive=True)
    stalled.kill()
    stalled.wait()
    assert (project.folder / "results/smoke/INCOMPLETE.txt").exists()

    again = project.start(*project.command(GRID))
    assert any("waiting for another measurement" in line for line in again.stdout)
    (project.folder / "go").touch()
    output = again.communicate()[0]
    assert again.returncode == 0, output
    assert [event[0] for event in events(project)] == ["start", "end"] * (len(events(project)) // 2)
    wait_until(lambda: not any(each.is_running() and each.status() != "zombie" for each in family), 30)
    assert len(finished) == 1 and finished.items() <= project.shard_files().items()
    assert list(project.table()["status"]) == ["ok", "ok"]
    assert not (project.folder / "results/smoke/INCOMPLETE.txt").exists()


@pytest.mark.parametrize("stalled", [2], indirect=True)
def test_ctrl_c_ends_the_cell_and_the_next_run_carries_on(project, stalled):
    os.killpg(stalled.pid, signal.SIGINT)
    assert "Traceback" not in stalled.communicate()[0]
    assert stalled.returncode != 0
    wait_until(lambda: not is_alive(waiting_process(project)), 120)
    assert len(project.shard_files()) == 1
    (project.folder / "go").touch()
    assert "1 cell to measure" in project.snakemake(GRID, target=CELLS_TABLE)
    assert list(project.table()["status"]) == ["ok", "ok"]


def test_a_cell_that_finishes_after_ctrl_c_to_snakemake_alone_is_kept(project, stalled):
    stalled.send_signal(signal.SIGINT)
    assert any("Terminating" in line for line in stalled.stdout)
    (project.folder / "go").touch()
    stalled.communicate()
    finished = project.shard_files()
    assert "0 cells to measure" in project.snakemake(GRID, target=CELLS_TABLE)
    assert len(finished) == 2 and project.shard_files() == finished


def test_a_second_run_is_refused_and_a_dry_run_works(project, stalled):
    refusal = project.snakemake(GRID, target=CELLS_TABLE, status=None)
    assert "another sweep is running in this folder" in refusal and "Traceback" not in refusal
    assert "1 cell to measure" in project.snakemake(GRID, "--dry-run")
    (project.folder / "go").touch()
    assert "2 ok" in stalled.communicate()[0]


def test_a_kernel_edited_during_the_sweep_is_not_cached_under_the_old_digest(project, stalled):
    project.edit("kernels/fill/library.py", "0.02", "0.03")
    (project.folder / "go").touch()
    assert "library.py was edited while the sweep ran" in stalled.communicate()[0]
    assert stalled.returncode != 0
    project.edit("kernels/fill/library.py", "0.03", "0.02")
    assert "1 cell to measure" in project.snakemake(GRID, target=CELLS_TABLE)


def test_broken_kernels_are_named_and_only_they_are_retried(project):
    needs("cc")
    bodies = {
        "syntax": "not C",
        "segfault": "*(volatile real *)0 = 1;",
        "hang": "int pause(void); for (;;) pause();",
        "no_number": 'for (int64_t i = 0; i < n; i++) out[i] = __builtin_nan("");',
    }
    for name, body in bodies.items():
        (project.folder / f"kernels/fill/cpu_{name}.c").write_text(f"{SIGNATURE} {{ {body} }}")
    (project.folder / "kernels/fill/library_greedy.py").write_text(
        'from kernelsweep.plugin import variant\n@variant("numpy")\ndef greedy(run): run.scratch(1 << 55)'
    )
    grid = f"{GRID} backends=[c,numpy] sizes.fill=[10,2^45] timeout_s=8"
    output = project.snakemake(grid, status=None)
    cells = project.table()
    assert set(cells.loc[cells["size"] > 10, "status"]) == {"skipped"}
    assert cells.loc[cells["size"] > 10, "reason"].str.contains("GiB of host memory").all()
    cells = cells[cells["size"] == 10].set_index("variant")
    for variant, status, cause in [
        ("tuned", "ok", ""),
        ("syntax", "failed", "cpu_syntax.c:1"),
        ("segfault", "failed", "segmentation fault"),
        ("hang", "failed", "timed out after 8 s"),
        ("no_number", "wrong", "is nan"),
        ("greedy", "failed", "out of memory"),
    ]:
        assert cells.loc[variant, "status"] == status and cause in cells.loc[variant, "reason"]
        assert (f"  {status}: speedup fill c {variant}" in output) == (status != "ok" and variant != "greedy")
    assert str(project.folder) not in "".join(cells["reason"])

    (project.folder / "kernels/fill/cpu_hang.c").unlink()
    retry = project.snakemake(grid, target=CELLS_TABLE, status=None)
    assert "3 cells to measure (3 that failed" in retry and "[3/3]" in retry  # the wrong one stays


def test_damaged_shards_are_set_aside_and_a_newer_one_is_left_alone(project):
    project.snakemake(GRID, target=CELLS_TABLE)
    truncated, edited = sorted(project.folder.glob("results/shards/*/*/*.parquet"))
    truncated.write_bytes(truncated.read_bytes()[:500])

    def rewrite(column, value):
        table = pq.read_table(edited)
        pq.write_table(
            table.set_column(table.schema.get_field_index(column), column, pa.array([value])), edited
        )

    rewrite("samples_s", [1e-9] * 10)
    assert "2 whose shard is damaged" in project.snakemake(GRID, target=CELLS_TABLE)
    assert len(list(project.folder.glob("results/set-aside/*"))) == 2
    assert list(project.table()["status"]) == ["ok", "ok"] and project.table()["median_s"].min() > 1e-8

    rewrite("schema_version", 99)
    before = project.shard_files()
    refusal = project.snakemake(GRID, target=CELLS_TABLE, status=None)
    assert "shard schema 99" in refusal and "Traceback" not in refusal
    assert project.shard_files() == before


@pytest.fixture
def small_disk(project):
    disk = project.folder / "results"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=8m", "none", disk], capture_output=True
    ).returncode:
        pytest.skip("mounting a small file system needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_stops_the_run_plainly_and_loses_nothing(project, small_disk, stalled):
    with pytest.raises(OSError, match="No space"):
        (small_disk / "ballast").write_bytes(bytes(9 << 20))
    (project.folder / "go").touch()
    output = stalled.communicate()[0]
    assert stalled.returncode != 0 and "No space left" in output and "Traceback" not in output
    assert (small_disk / "smoke/INCOMPLETE.txt").exists()

    (small_disk / "ballast").unlink()
    assert "1 cell to measure" in project.snakemake(GRID, target=CELLS_TABLE)
    assert list(project.table()["status"]) == ["ok", "ok"]


def test_a_child_in_a_session_of_its_own_ends_with_the_cell(project):
    start = "    child = subprocess.Popen(['sleep', '600'], start_new_session=True)\n    note(child.pid)\n"
    source = GATED.replace('    note("start")\n', start).replace("import os,", "import os, subprocess,")
    project.write({"kernels/fill/library.py": source})
    project.measure(f"{GRID} sizes.fill=10")
    assert not is_alive(int(events(project)[0][0]))


def test_snakemake_sleeps_while_a_cell_is_measured(project):
    (project.folder / "kernels/fill/library.py").write_text(GATED)
    run = project.start(*project.command(f"{GRID} sizes.fill=[20,30]", target=CELLS_TABLE))
    try:
        wait_until(lambda: events(project), 120)
        time.sleep(1)
        wakings = psutil.Process(run.pid).num_ctx_switches()
        time.sleep(2.5)
        assert psutil.Process(run.pid).num_ctx_switches() == wakings
    finally:
        (project.folder / "go").touch()
        run.communicate()
