import os
import pty
import sys

import pytest
from support import plan_for

from kernelsweep.workers.messages import Finished
from kernelsweep.workers.ordering import searches_before, shared_bytes, starting_order
from kernelsweep.workers.progress import Progress, finished_as

GRID = "studies=[speedup] algorithms=[fill,saxpy] backends=[c,numpy] timing=[external] search=all"


@pytest.fixture(scope="module")
def jobs():
    return plan_for(f"{GRID} sizes.fill=[100,200] sizes.saxpy=[100,200]").in_order


def kinds(jobs):
    return "".join("s" if job.cell.study == "search" else "w" if job.search else "-" for job in jobs)


def test_searches_go_ahead_of_all_but_the_cells_that_wait_for_them(jobs):
    assert starting_order(jobs, 1) == jobs
    ordered = starting_order(jobs, 2)
    assert sorted(job.shard for job in ordered) == sorted(job.shard for job in jobs)
    assert kinds(ordered).rstrip("-") == "wwwwssss"
    candidates = [len(job.options["candidates"]) for job in ordered if job.cell.study == "search"]
    assert candidates == sorted(candidates, reverse=True)


def test_a_slurm_limit_bounds_what_is_kept_and_so_how_far_searches_go_ahead(jobs, monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "1")
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "256")
    assert shared_bytes() == 32 << 20
    large = plan_for(f"{GRID} sizes.fill=[2^21,3000000] algorithms=[fill]").in_order
    assert kinds(starting_order(large, 2)).replace("-", "") == "wsws"


def test_a_ratio_with_repeats_waits_for_its_searches_as_a_whole(jobs):
    assert searches_before(jobs) == {job.shard: [job.search] for job in jobs if job.search}
    search, *cells = plan_for(f"{GRID} algorithms=[fill] repeats=2").in_order
    assert searches_before([search, *cells]) == {job.shard: [search.shard] for job in cells}


def test_a_log_gets_a_line_for_each_job_with_its_true_median(capsys):
    progress = Progress(2)
    shard = {"status": "ok", "reason": "", "samples_s": [1e-6, 9e-6, 2e-6, 4e-6], "tuning": {}}
    progress.report("fill", finished_as(shard))
    progress.report("scan", Finished("failed", "\x1b[2J"))
    assert capsys.readouterr().err.splitlines() == [
        "[1/2, about 1 s left] fill: ok 3 us",
        r"[2/2] scan: failed: \x1b[2J",
    ]


def test_a_terminal_gets_a_bar_and_keeps_the_lines_of_faults(monkeypatch):
    screen, terminal = pty.openpty()
    monkeypatch.setenv("TERM", "xterm")
    with os.fdopen(terminal, "w") as stderr:
        monkeypatch.setattr(sys, "stderr", stderr)
        progress = Progress(3)
        progress.report("[bold]fill", Finished("ok", median_s=1e-3))
        progress.report("scan", Finished("wrong", "out[3] is nan"))
        progress.close()
        shown = b""
        while b"2/3" not in shown:
            shown += os.read(screen, 1 << 16)
    os.close(screen)
    assert b"ok 1 ms     [bold]fill" in shown and b"scan: wrong: out[3] is nan\r\n" in shown
    assert b"[1/3" not in shown and b"[2/3" not in shown
