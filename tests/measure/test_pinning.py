"""Threads that compute on the CPU do not share one while another is idle."""

import json
import os
import threading

import pytest
from support import BRIEF, needs

from kernelsweep.machine import cpus
from kernelsweep.measure.pinning import NewThreads, bind_threads

pytestmark = pytest.mark.skipif(len(cpus.ALLOWED) < 2, reason="there is only one CPU")

SAXPY = "studies=speedup algorithms=saxpy sizes.saxpy=2^18 timing=external cores=all"

# Prints the CPUs of each thread that the first cell's samples wake, apart from main threads.
_WOKEN_THREADS = """
import json, os, pkgutil, re, sys
import psutil
from kernelsweep.measure.pinning import pin
from kernelsweep.measure.sampling import Sampler
from kernelsweep.planning.config import load_config
from kernelsweep.planning.plan import plan

def switches():
    processes = [psutil.Process(), *psutil.Process().children()]
    threads = [thread.id for process in processes for thread in process.threads() if thread.id != process.pid]
    return {thread: psutil.Process(thread).num_ctx_switches().voluntary for thread in threads}

def watched(sampler, take=Sampler.take):
    before = switches()
    take(sampler)
    for thread, count in switches().items():
        if count > before.get(thread, count):
            woken[thread] = sorted(os.sched_getaffinity(thread))

woken, Sampler.take = {}, watched
jobs = plan(load_config({"sweep": "smoke", "hydra": sys.argv[1]})).jobs
own = [job for job in jobs if job.cell.backend == sys.argv[2]]
on_cpu = [job for job in own if job.device_kind == "cpu" or re.match("llvmpipe|pthread|cpu-", job.device)]
if on_cpu:
    pin(None)
    outcome = pkgutil.resolve_name(on_cpu[0].runner)(on_cpu[0])
    assert outcome.status == "ok", outcome.reason
print(json.dumps([*woken.values()] if on_cpu else None))
"""


def test_new_threads_get_the_cpus_in_turn_and_older_ones_stay_free():
    offered, done = sorted(os.sched_getaffinity(0)), threading.Event()
    older, *pool = (threading.Thread(target=done.wait, daemon=True) for _ in range(len(offered) + 2))
    older.start()
    new_threads = NewThreads()
    for thread in pool:
        thread.start()
    bind_threads(new_threads.oldest_first())
    found = [sorted(os.sched_getaffinity(thread.native_id)) for thread in (older, *pool)]
    done.set()
    assert found == [offered, *([cpu] for cpu in offered), offered[:1]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("backend", "probe", "grid"),
    [
        ("taichi_cpu", "taichi", f"{SAXPY} backends=taichi_cpu"),
        ("taichi_aot_cpu", "taichi_c_api", f"{SAXPY} backends=taichi_aot_cpu"),
        ("taichi_vulkan", "vulkan", f"{SAXPY} backends=taichi_vulkan"),
        ("opencl", "opencl", "studies=device device.tests=[compute_sp]"),
        ("egl", "egl", "studies=render"),
    ],
    ids=lambda value: value.partition(" ")[0],
)
def test_the_threads_that_a_sample_wakes_are_bound(project, backend, probe, grid):
    needs(probe)
    output = project.run("-c", _WOKEN_THREADS, f"{BRIEF} {grid}", backend)
    woken = json.loads(output.splitlines()[-1])
    if woken is None:
        pytest.skip("its only device is a GPU")
    assert {len(own) for own in woken} == {1}, woken
    assert len({own[0] for own in woken}) >= min(len(woken), len(cpus.choose(None))), woken
