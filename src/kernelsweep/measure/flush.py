"""Evicts a kernel's data from the CPU's caches before a sample."""

import os

import numpy as np


class CpuFlush:
    """It only reads, because the kernel would pay for writing back whatever the flush had written."""

    def __init__(self, cpus: list[int], cache_bytes: int) -> None:
        # Ones, since untouched zeros are all the same page.
        filler = np.ones((len(cpus), 2 * cache_bytes // len(cpus) // 8), np.int64)
        self._shares = list(zip(cpus, filler, strict=True))

    def __call__(self) -> None:
        # Each core has caches of its own, so this thread visits them all.
        home = os.sched_getaffinity(0)
        for cpu, share in self._shares:
            os.sched_setaffinity(0, {cpu})
            share.sum()
        os.sched_setaffinity(0, home)
