"""The sequences of kernels from cuda.cu that make up a call."""

from functools import partial
from typing import Any

import numpy as np

from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, ceil_div

from .model import STEPS, TILE, Scene

_NODES_PER_UPDATING_THREAD = 2


class _Sequence:
    def __init__(self, run: CudaSession, scene: Scene, block: int, sort: bool, by_warp: bool) -> None:
        self._run, self._scene, self._block, self._sort = run, scene, block, sort
        self._macros = scene.macros | {"BLOCK": block, "SORTED": int(sort), "BY_WARP": int(by_warp)}
        self._launches: list[Call] = []
        self.marks, self.order = (
            run.scratch(scene.tiles + 1, np.int32),
            run.scratch(scene.particles, np.int32),
        )

    def __call__(self) -> None:
        for launch in self._launches:
            launch()

    def clear(self, array: Any) -> None:
        self._launches.append(lambda: array.data.memset_async(0, array.nbytes))

    def launch(self, name: str, *arguments: Any, threads: int | None = None) -> None:
        kernel = self._run.kernel(name, "../_mpm/cuda.cu", **self._macros)
        blocks = ceil_div(threads or self._scene.particles, self._block)
        self._launches.append(partial(kernel, (blocks,), (self._block,), arguments))

    def sort(self, particles: Any) -> None:
        scene = self._scene
        counts, starts = self._run.scratch((2, scene.tiles * TILE**scene.dim), np.int32)
        tickets = self._run.scratch((scene.particles, 2), np.int32)
        self.clear(self.marks)
        self.launch("count_cells", particles, counts, tickets, self.marks)
        self.launch("allot_slots", counts, starts, self.marks, threads=32 * scene.tiles)
        self.launch("fill_slots", tickets, starts, self.order)


def scatter(run: CudaSession, scene: Scene, block: int, sort: bool, by_warp: bool) -> Call:
    call = _Sequence(run, scene, block, sort, by_warp)
    particles, grid = run.array("particles"), run.array("grid")
    if sort:
        call.sort(particles)
    call.clear(grid)
    call.launch("scatter_only", particles, call.order, grid)
    return call


def steps(run: CudaSession, scene: Scene, block: int, sort: bool, by_warp: bool) -> Call:
    call = _Sequence(run, scene, block, sort, by_warp)
    before, places = run.array("before"), run.scratch((scene.particles, 4))
    grids = run.scratch((2 if sort else STEPS, scene.nodes, 4))
    if sort:
        call.sort(before)
        written, read = [grids[0]] * STEPS, [grids[1]] * STEPS
    else:
        call.clear(grids)
        written = read = list(grids)
    call.launch("begin", before, call.order, places, written[0])
    for step in range(STEPS):
        if sort:
            threads = scene.tiles * TILE**scene.dim // _NODES_PER_UPDATING_THREAD
            call.launch("update", written[step], read[step], call.marks, threads=threads)
        if step + 1 < STEPS:
            call.launch("advance", read[step], places, written[step + 1], call.marks)
    call.launch("finish", read[-1], places, call.order, run.array("after"))
    return call
