"""Cells prepare together and sample alone, and whatever one of them does, each gets a true shard."""

import fcntl
import os
import pickle
import signal
import statistics
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from multiprocessing import AuthenticationError
from pathlib import Path

import psutil
import pytest
from support import ROOT, machine, plan_for, wait_until
from support.pool_runners import events

from kernelsweep.core.errors import UserError
from kernelsweep.core.files import write_atomically
from kernelsweep.machine import cpus
from kernelsweep.machine.limits import free_memory
from kernelsweep.machine.locks import open_machine_lock
from kernelsweep.workers import timeline
from kernelsweep.workers.job_file import Header, log_path
from kernelsweep.workers.messages import connect
from kernelsweep.workers.pool import Pool


@pytest.fixture(scope="module")
def planned():
    return plan_for("studies=[speedup] algorithms=[fill] backends=[numpy] timing=[external]")


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    """One for most tests, since its start takes longer than they do."""
    folder = tmp_path_factory.mktemp("pool")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("PYTHONPATH", str(ROOT / "tests/support"), prepend=os.pathsep)
        patch.setenv("KERNELSWEEP_LOCK", str(folder / "machine.lock"))
        with Pool(4) as pool:
            yield pool


@pytest.fixture(autouse=True)
def no_events_yet(pool):
    for path in (Path("events"), Path("ticks"), *Path().glob("here-*")):
        path.unlink(missing_ok=True)


@pytest.fixture
def job(planned):
    def make(runner, name="", *, options=(), cores=None, repeat=0, **fields):
        first = planned.jobs[0]
        return replace(
            first,
            cell=replace(first.cell, variant=name or runner, cores=cores),
            repeat=repeat,
            shard=f"shards/{name or runner}{repeat}.parquet",
            runner=f"pool_runners:{runner}",
            options=dict(options),
            sources={},
            **{"timeout_s": 60} | fields,
        )

    return make


@pytest.fixture
def run(planned, pool):
    def run_jobs(*jobs, on=pool):
        shards = {job.shard: shard for job, shard in on.run_all(jobs, Header.of(planned))}
        return [shards[job.shard] for job in jobs]

    return run_jobs


def outcomes(shards):
    return [(shard["status"], shard["reason"]) for shard in shards]


OK = ("ok", "")


@pytest.mark.slow
def test_a_turn_pauses_all_that_others_started_and_stops_their_clocks(job, run):
    ticker, listener = run(job("ticker", timeout_s=2), job("listener", options={"seconds": 2.2}))
    assert outcomes([ticker, listener]) == [OK, OK]
    assert listener["details"]["ticks"] == 0
    assert 0 < ticker["compile_s"] < ticker["wall_s"] < 2.2 <= listener["details"]["alone_s"]


def test_a_runner_that_takes_no_turns_has_the_machine_for_its_whole_cell(job, run):
    (other := threading.Thread(target=run, args=[job("ticker")])).start()
    wait_until(Path("ticks").exists, 60)
    (shard,) = run(job("whole_cell_listener", options={"seconds": 0.2}))
    other.join()
    assert shard["details"]["ticks"] == 0


@pytest.mark.slow
@pytest.mark.parametrize("victim", ["server", "sampler"])
def test_kill_9_during_a_turn_leaves_nothing_stopped(job, planned, victim):
    def kill():
        wait_until(lambda: "sampling" in events(), 60)
        server, ticker, _ = map(int, Path("pids").read_text().split())
        family.extend(psutil.Process(server).children(recursive=True))
        (sampler,) = (each.pid for each in family if each.name() == "ks-cell" and each.pid != ticker)
        with Path("events").open("a") as file:
            print("sampled", file=file)
        os.kill(server if victim == "server" else sampler, signal.SIGKILL)

    family, jobs = [], [job("ticker"), job("listener", options={"seconds": 60})]
    threading.Thread(target=kill).start()
    with Pool(2) as pool:
        shards = pool.run_all(jobs, Header.of(planned))
        if victim == "server":
            with pytest.raises(UserError, match="the pool has ended"):
                list(shards)
            fcntl.flock(lock := open_machine_lock(), fcntl.LOCK_EX)
            assert not any(each.is_running() for each in family)  # by the time that the lock is free
            os.close(lock)
        else:
            assert next(shards)[1]["status"] == "ok"
    assert len(family) >= 4 and not any(each.is_running() for each in family)


def test_a_turn_waits_until_the_owners_other_processes_sleep(job, run):
    busy = "import os, time\nwhile not os.path.exists('events'): pass\n"
    busy += "end = time.time() + 0.3\nwhile time.time() < end: pass\nprint('slept', file=open('events', 'a'))"
    with subprocess.Popen([sys.executable, "-Sc", busy]):
        run(job("sampler"))
    assert events() == ["prepared sampler0", "slept", "sampled sampler0"]


@pytest.mark.slow
def test_the_sides_of_a_ratio_take_their_repeats_in_step(job, run):
    sides = {"quick": {"together": 4}, "slow": {"together": 4, "preparing_s": 0.3}}
    run(*(job("sampler", name, repeat=repeat, options=sides[name]) for repeat in (0, 1) for name in sides))
    assert [event[-1] for event in events() if event.startswith("sampled")] == ["0", "0", "1", "1"]


@pytest.mark.skipif(len(cpus.beside(cpus.choose(1)[0])) < 2, reason="needs two CPUs")
def test_cells_of_one_core_prepare_apart_and_sample_on_the_same_cpu(job, run):
    shards = run(*(job("sampler", name, cores=1, options={"together": 2}) for name in "ab"))
    (first,), (second,) = (shard["details"]["prepared_on"] for shard in shards)
    assert first != second
    assert [shard["details"]["sampled_on"] for shard in shards] == [cpus.choose(1)] * 2


@pytest.mark.slow
def test_where_the_gpu_cannot_be_asked_a_cell_samples_only_once_the_others_wait(job, run, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv(timeline.VARIABLE, "trace.json")
    sides = {"quick": {"together": 2}, "slow": {"together": 2, "preparing_s": 0.3}}
    with Pool(2) as blind:
        run(*(job("sampler", name, device_kind="cuda", options=sides[name]) for name in sides), on=blind)
    assert events()[:2] == ["prepared quick0", "prepared slow0"]
    assert "backing off from a busy GPU" in [span[0] for span in timeline.read(Path("trace.json"))]


@pytest.mark.parametrize("scarce", ["host", "device"])
def test_cells_that_would_not_fit_together_run_one_after_the_other(job, run, scarce):
    room = {"device_kind": "cuda", "details": {"memory_bytes": 4 << 30}, "is_timed": False}
    options = {"host_bytes": 0.5 * (free_memory() if scarce == "host" else 4 << 30)}
    run(*(job("lingerer", name, options=options, **room if scarce == "device" else {}) for name in "ab"))
    assert events() == ["start", "end"] * 2


@pytest.mark.parametrize("first_crashes", [False, True])
@pytest.mark.slow
def test_one_cell_makes_a_value_while_the_others_wait_and_each_has_its_time(job, run, first_crashes):
    shards = run(*(job("builder", name, options={"first_crashes": first_crashes}) for name in "abc"))
    assert events() == ["build"] * (1 + first_crashes)
    built = [shard["compile_s"] for shard in shards if shard["status"] == "ok"]
    assert len(built) == 3 - first_crashes and min(built) >= 0.3


def test_a_cell_does_not_wait_in_its_turn_for_a_paused_one(job, run):
    assert outcomes(run(job("maker"), job("asker_in_turn"))) == [OK, OK]


def test_a_worker_whose_state_has_changed_gets_no_further_cell(job, run):
    harmless = ["os.environ['A'] = '1'", "os.chdir('/')"]
    lasting = [
        "os.nice(1)",
        "libc.setenv(b'LEFT', b'1', 1)",
        "import numpy; numpy.seterr(all='ignore')",
        "import threading; threading.Timer(60, print).start()",
        "import subprocess; subprocess.run('sleep 60 &', shell=True)",
    ]
    codes = [*harmless, *lasting, "pass"]
    jobs = [
        job("statement", f"v{place}", worker="w", options={"code": code}) for place, code in enumerate(codes)
    ]
    pids = [run(each)[0]["details"]["pid"] for each in jobs]
    assert [list(dict.fromkeys(pids)).index(pid) for pid in pids] == [0, 0, 0, 1, 2, 3, 4, 5]
    assert "changed its priority" in log_path(jobs[2].shard).read_text()


def test_threads_that_write_to_one_folder_keep_their_files_apart(tmp_path):
    def write(name):
        write_atomically(tmp_path / name, name * 100_000)

    names = [f"{number:03}" for number in range(200)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(write, names))
    assert all((tmp_path / name).read_text() == name * 100_000 for name in names)


def test_a_variants_next_cell_waits_for_the_worker_that_has_compiled_it(job, run):
    first = job("statement", worker="compiling", options={"code": "import time; time.sleep(0.2)"})
    second = replace(first, cell=replace(first.cell, timing="kernel"), shard="shards/second.parquet")
    assert len({shard["details"]["pid"] for shard in run(first, second)}) == 1


def test_a_gpus_cell_waits_for_a_busy_worker_rather_than_open_the_device_anew(job, run):
    on_gpu = {"worker": "opened", "device_kind": "cuda"}
    busy = job("statement", "busy", options={"code": "import time; note('busy'); time.sleep(0.3)"}, **on_gpu)
    with ThreadPoolExecutor() as threads:
        first = threads.submit(run, busy)
        wait_until(events, 30)
        (second,) = run(job("statement", "next", options={"code": "pass"}, **on_gpu))
    assert first.result()[0]["details"]["pid"] == second["details"]["pid"]


@pytest.mark.slow
def test_only_a_cell_that_lacked_memory_is_tried_again_and_the_idle_workers_end_first(job, run):
    crowded = "import psutil; note('try')\nif psutil.pid_exists(int(events()[0])): raise MemoryError"
    jobs = [
        job("statement", "idle", worker="w", options={"code": "note(os.getpid())"}),
        job("statement", "crowded", options={"code": crowded}),
        job("statement", "broken", options={"code": "note('broken'); 1 / 0"}),
    ]
    assert [run(each)[0]["status"] for each in jobs] == ["ok", "ok", "failed"]
    assert events()[1:] == ["try", "try", "broken"]


def test_what_a_cell_printed_stays_in_its_own_log(job, run):
    codes = {"first": "print('one'); libc.printf(b'two')", "next": "print('three'); os.abort()"}
    jobs = [job("statement", name, worker="w", options={"code": code}) for name, code in codes.items()]
    assert outcomes(run(each)[0] for each in jobs) == [OK, ("failed", "the cell's process ended: Aborted")]
    assert [log_path(each.shard).read_text() for each in jobs] == ["one\ntwo", "three\n"]


IN_FOREGROUND = """
import pickle, sys
from kernelsweep.workers.pool import Pool
with Pool(foreground=True) as pool:
    print(pool.run(*pickle.load(open("order", "rb")))["status"])
"""


@pytest.mark.slow
def test_a_breakpoint_in_the_foreground_takes_commands_and_outlasts_the_time_out(job, planned):
    Path("order").write_bytes(pickle.dumps((job("stopper", timeout_s=1.5), Header.of(planned))))
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", IN_FOREGROUND], text=True, **pipes) as command:
        assert "stopper()" in command.stderr.readline()
        time.sleep(1.6)
        status, debugger = command.communicate("p answer\ncontinue\n")
    assert status == "ok\n" and "42" in debugger


@pytest.mark.slow
def test_an_idle_pool_leaves_the_machine_free_and_serves_nobody_without_its_key(job, planned):
    with Pool() as pool:
        with pytest.raises(AuthenticationError):
            connect(f"{pool.address}0")
        assert pool.run(job("sampler"), Header.of(planned))["status"] == "ok"
        fcntl.flock(lock := open_machine_lock(), fcntl.LOCK_EX | fcntl.LOCK_NB)
        os.close(lock)


def on_gpu():
    return {"device_kind": "cuda", "details": machine()["cuda"].details, "device": machine()["cuda"].name}


@pytest.mark.gpu(alone=True)
def test_work_that_a_paused_cell_left_on_the_gpu_ends_before_the_samples(job, run):
    """Beside another process's kernel, each sample would wait for a slice of about 2 ms."""
    hog, sampler = run(
        job("gpu_hog", options={"cycles": 3 << 30}, **on_gpu()), job("gpu_sampler", **on_gpu())
    )
    assert outcomes([hog, sampler]) == [OK, OK]
    assert statistics.median(sampler["samples_s"]) < 5e-4
    assert "unchecked" not in sampler["details"]


@pytest.mark.gpu(alone=True)
def test_a_kernel_that_outlasts_its_time_out_fails_its_own_cell_only(job, run):
    hog = job("gpu_hog", options={"cycles": 1 << 35}, timeout_s=4, **on_gpu())
    assert [shard["status"] for shard in run(hog, job("gpu_sampler", **on_gpu()))] == ["failed", "ok"]
