"""Runners for the pool's tests. Cells talk to each other through files in the working directory."""

import ctypes
import os
import subprocess
import sys
import time
from pathlib import Path

from kernelsweep.core import read_log
from kernelsweep.core.cell import Outcome
from kernelsweep.measure import sharing, turns

TICKING = "while :; do echo >> ticks; sleep 0.01; done"


def note(event):
    with Path("events").open("a") as events:
        print(event, file=events)


@read_log.paused()  # or a cell would fail for a file that another has changed
def events():
    return Path("events").read_text().splitlines() if Path("events").exists() else []


@read_log.paused()
def wait_for(condition):
    while not condition():
        time.sleep(0.005)


def meet(job, count=2):
    """It returns only if that many cells run at once."""
    Path(f"here-{job.cell.variant}-{job.repeat}").touch()
    wait_for(lambda: len(list(Path().glob("here-*"))) >= count)


@turns.takes_turns
def ticker(job):
    """A child in a session of its own is at work until the other cell has sampled."""
    started = turns.clock()
    child = subprocess.Popen(["sh", "-c", TICKING], start_new_session=True)
    Path("pids").write_text(f"{os.getppid()} {os.getpid()} {child.pid}")
    wait_for(lambda: "sampled" in events())
    return Outcome(compile_s=turns.clock() - started)


@read_log.paused()
def whole_cell_listener(job):
    before = Path("ticks").stat().st_size
    note("sampling")
    time.sleep(job.options["seconds"])
    note("sampled")
    return Outcome(details={"ticks": Path("ticks").stat().st_size - before})


@turns.takes_turns
def listener(job):
    wait_for(Path("ticks").exists)
    with turns.alone():
        return whole_cell_listener(job)


@turns.takes_turns
def sampler(job):
    meet(job, job.options.get("together", 1))
    time.sleep(job.options.get("preparing_s", 0))
    prepared_on = sorted(os.sched_getaffinity(0))
    note(f"prepared {job.cell.variant}{job.repeat}")
    with turns.alone():
        note(f"sampled {job.cell.variant}{job.repeat}")
        sampled_on = sorted(os.sched_getaffinity(0))
    return Outcome(details={"prepared_on": prepared_on, "sampled_on": sampled_on})


@turns.takes_turns
def lingerer(job):
    note("start")
    time.sleep(0.15)
    note("end")
    return Outcome()


@turns.takes_turns
def builder(job):
    def build():
        note("build")
        if job.options["first_crashes"] and len(events()) == 1:
            time.sleep(0.1)
            ctypes.string_at(0)
        time.sleep(0.3)
        return "binary"

    meet(job, 3)
    started = turns.clock()
    assert sharing.once(job.options, build, is_build=True) == "binary"
    return Outcome(compile_s=turns.clock() - started)


@turns.takes_turns
def maker(job):
    def make():
        note("making")
        wait_for(lambda: "sampled" in events())
        return 1

    return Outcome(details={"value": sharing.once("value", make)})


@turns.takes_turns
def asker_in_turn(job):
    wait_for(lambda: "making" in events())
    with turns.alone():
        value = sharing.once("value", lambda: 1)
        note("sampled")
    return Outcome(details={"value": value})


@turns.takes_turns
def statement(job):
    libc = ctypes.CDLL(None)
    exec(job.options["code"], {"libc": libc, "os": os, "sys": sys, "note": note, "events": events})
    return Outcome(details={"pid": os.getpid()}, is_process_clean=True)


@turns.takes_turns
def stopper(job):
    answer = 6 * 7
    breakpoint()
    return Outcome(details={"answer": answer})


_SPIN = """extern "C" __global__ void spin(long long cycles) {
  for (long long start = clock64(); clock64() - start < cycles;) {}
}"""


def _spin(cycles):
    import cupy

    kernel = cupy.RawKernel(_SPIN, "spin")
    return lambda: kernel((1,), (1,), (cupy.int64(cycles),)), cupy.cuda.Device().synchronize


@turns.takes_turns
def gpu_hog(job):
    """It launches, and goes on with work on the host. So does Taichi, between a call's kernels."""
    launch, synchronize = _spin(job.options["cycles"])
    wait_for(lambda: "ready" in events())
    launch()
    note("launched")
    wait_for(lambda: "sampled" in events())
    synchronize()
    return Outcome()


@turns.takes_turns
def gpu_sampler(job):
    launch, synchronize = _spin(1000)
    launch(), synchronize(), note("ready")
    wait_for(lambda: "launched" in events())
    samples = []
    with turns.alone():
        for _ in range(50):
            time.sleep(0.001)
            started = time.perf_counter()
            launch(), synchronize()
            samples.append(time.perf_counter() - started)
        note("sampled")
    return Outcome(samples_s=samples)
