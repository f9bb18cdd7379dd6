"""Finds how much of the spread between processes comes from page placement, huge pages and thread start.

Usage: python benchmarks/process_spread.py [SECONDS]    (default 80)

It times short stretches of SAXPY in random order, each with one thing made afresh. The spread of those
with nothing afresh is the machine's own, which no way of starting a cell can remove.
"""

import ctypes
import mmap
import multiprocessing
import os
import random
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial

import numpy as np
from scipy.stats import bootstrap

from kernelsweep.machine.locks import lock_machine
from kernelsweep.toolchain import c_compiler

HUGE_PAGE, STRETCH_S = 2 << 20, 0.02
SOURCE = """#include <stdint.h>
void run(int64_t n, int threads, const float *x, float *y) {
#pragma omp parallel for simd num_threads(threads)
  for (int64_t i = 0; i < n; i++) y[i] += 0.5f * x[i];
}
"""
Stretch = Callable[[], float]


def pages(length: int, advice: int) -> np.ndarray:
    memory = mmap.mmap(-1, length + 2 * HUGE_PAGE, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    memory.madvise(advice)
    raw = np.frombuffer(memory, np.uint8)
    values = raw[-raw.ctypes.data % HUGE_PAGE :][:length].view(np.float32)
    values.fill(1)
    return values


def log_median(library: ctypes.CDLL, threads: int, values: np.ndarray) -> float:
    x, y = (ctypes.c_void_p(half.ctypes.data) for half in np.split(values, 2))
    count, times, ends = ctypes.c_int64(len(values) // 2), [], time.perf_counter() + STRETCH_S
    while len(times) < 6 or time.perf_counter() < ends:
        started = time.perf_counter()
        library.run(count, threads, x, y)
        times.append(time.perf_counter() - started)
    return float(np.log(np.median(times[1:])))


def in_new_thread(stretch: Stretch) -> float:
    """OpenMP starts a team of its own for each thread that calls it."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(stretch).result()


@contextmanager
def server(stretch: Stretch) -> Iterator[Stretch]:
    """One child runs the stretch on each call. OpenMP stops spinning where a process has two teams."""
    ours, theirs = multiprocessing.Pipe()

    def serve() -> None:
        while theirs.recv():
            theirs.send(stretch())

    def ask() -> float:
        ours.send(True)
        return ours.recv()

    child = multiprocessing.get_context("fork").Process(target=serve, daemon=True)
    child.start()
    theirs.close()
    try:
        yield ask
    finally:
        child.kill()
        child.join()


def in_new_process(stretch: Stretch) -> float:
    with server(stretch) as ask:
        return ask()


def conditions(timed: Callable[[np.ndarray], float], length: int, servers: ExitStack) -> dict[str, Stretch]:
    held: deque[np.ndarray] = deque(maxlen=3)  # or Linux would hand the same pages back
    same_pages = cache(partial(pages, length, mmap.MADV_NOHUGEPAGE))

    def afresh(advice: int) -> float:
        held.append(pages(length, advice))
        return timed(held[-1])

    def kept() -> float:
        return timed(same_pages())

    small, huge = partial(afresh, mmap.MADV_NOHUGEPAGE), partial(afresh, mmap.MADV_HUGEPAGE)
    lasting = {
        "nothing": kept,
        "small pages": small,
        "huge pages": huge,
        "threads": partial(in_new_thread, kept),
    }
    return {name: servers.enter_context(server(stretch)) for name, stretch in lasting.items()} | {
        "process, small pages": partial(in_new_process, small),
        "process, huge pages": partial(in_new_process, huge),
    }


def report(stretches: dict[str, Stretch], seconds: float) -> None:
    logs: dict[str, list[float]] = {name: [] for name in stretches}
    ends = time.monotonic() + seconds
    while time.monotonic() < ends or len(logs["nothing"]) < 3:
        for name in random.sample(list(stretches), len(stretches)):
            logs[name].append(stretches[name]())
    for name, values in logs.items():
        low, high = bootstrap((values,), np.std, n_resamples=999, method="percentile").confidence_interval
        print(
            f"  afresh: {name:<21} spread {np.std(values):6.1%} ({low:.1%} to {high:.1%}), "
            f"median {np.exp(np.median(values)) * 1e6:,.0f} us, {len(values)} stretches"
        )


def main(seconds: float = 80) -> None:
    cpus = sorted(os.sched_getaffinity(0))
    os.environ |= {"OMP_PROC_BIND": "true", "OMP_PLACES": ",".join(f"{{{cpu}}}" for cpu in cpus)}
    library = c_compiler.load_library(SOURCE, ["-O3", "-fopenmp", *c_compiler.native_flags()], ["-fopenmp"])
    lock_machine()
    problems = ((1, 1), (2, len(cpus)), (64, len(cpus)))
    for mebibytes, threads in problems:
        print(f"{mebibytes} MiB on {threads} of {len(cpus)} cores")
        with ExitStack() as servers:
            stretches = conditions(partial(log_median, library, threads), mebibytes << 20, servers)
            report(stretches, seconds / len(problems))


if __name__ == "__main__":
    main(*map(float, sys.argv[1:2]))
