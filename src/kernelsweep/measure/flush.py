"""Evicts a kernel's data from the CPU's caches before a sample."""

import os

import numpy as np


class CpuFlush:
    def __init__(self, cpus: list[int], cache_bytes: int) -> None:
        self._shares = list(zip(cpus, np.zeros((len(cpus), 2 * cache_bytes // len(cpus) // 8)), strict=True))

    def __call__(self) -> None:
        # Each core has caches of its own, so this thread visits them all.
        home = os.sched_getaffinity(0)
        for cpu, share in self._shares:
            os.sched_setaffinity(0, {cpu})
            share += 1
        os.sched_setaffinity(0, home)
