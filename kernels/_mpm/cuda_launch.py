"""The sequences of kernels from cuda.cu that make up a call."""

from functools import partial
from typing import Any

import numpy as np

from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, ceil_div

from .model import STEPS, TILE, Scene

_NODES_PER_UPDATING_THREAD = 2
# The other kernels mostly move data, and have a fixed block.
_SCATTERING, _MOVING_BLOCK = ("begin", "advance"), 256


class _Sequence:
    def __init__(self, run: CudaSession, scene: Scene, block: int, sort: bool, depth: int) -> None:
        self._run, self._scene, self._block = run, scene, block
        self._macros = scene.macros | {"BLOCK": block, "MOVING_BLOCK": _MOVING_BLOCK}
        self._macros |= {"SORTED": int(sort), "DEPTH": depth}
        self._macros["WHOLE_STEPS"] = int("after" in run.outputs)
        self._launches: list[Call] = []
        self.marks, self.order = (
            run.scratch(scene.tiles + 2, np.int32),
            run.scratch(scene.particles, np.int32),
        )
        self.slabs = run.scratch((scene.tiles * TILE, 4), np.int32)
        # A warp for each slab that two particles a cell would fill; the warps share any more.
        slab_cells = depth * TILE ** (scene.dim - 1)
        self.first_scatterers = 32 * ceil_div(scene.particles, 2 * slab_cells) if depth else scene.particles

    def __call__(self) -> None:
        for launch in self._launches:
            launch()

    def clear(self, array: Any) -> None:
        self._launches.append(lambda: array.data.memset_async(0, array.nbytes))

    def launch(self, name: str, threads: int, *arguments: Any) -> None:
        kernel = self._run.kernel(name, "../_mpm/cuda.cu", **self._macros)
        block = self._block if name in _SCATTERING else _MOVING_BLOCK
        self._launches.append(partial(kernel, (ceil_div(threads, block),), (block,), arguments))

    def sort(self, particles: Any) -> None:
        scene = self._scene
        counts, starts = self._run.scratch((2, scene.tiles * TILE**scene.dim), np.int32)
        tickets = self._run.scratch((scene.particles, 2), np.int32)
        self.clear(self.marks)
        self.launch("count_cells", scene.particles, particles, counts, tickets, self.marks)
        self.launch("allot_slots", 32 * scene.tiles, counts, starts, self.marks, self.slabs)
        self.launch("fill_slots", scene.particles, tickets, starts, self.order)


def scatter(run: CudaSession, scene: Scene, block: int, sort: bool, depth: int) -> Call:
    call = _Sequence(run, scene, block, sort, depth)
    particles, grid = run.array("particles"), run.array("grid")
    if sort:
        call.sort(particles)
    call.clear(grid)
    call.launch("begin", call.first_scatterers, particles, call.order, call.slabs, call.marks, grid, grid)
    return call


def steps(run: CudaSession, scene: Scene, block: int, sort: bool, depth: int) -> Call:
    call = _Sequence(run, scene, block, sort, depth)
    before, places = run.array("before"), run.scratch((scene.particles, 4))
    grids = run.scratch((2 if sort else STEPS, scene.nodes, 4))
    if sort:
        call.sort(before)
        written, read = [grids[0]] * STEPS, [grids[1]] * STEPS
    else:
        call.clear(grids)
        written = read = list(grids)
    call.launch(
        "begin", call.first_scatterers, before, call.order, call.slabs, call.marks, places, written[0]
    )
    for step in range(STEPS):
        if sort:
            threads = scene.tiles * TILE**scene.dim // _NODES_PER_UPDATING_THREAD
            call.launch("update", threads, written[step], read[step], call.marks)
        if step + 1 < STEPS:
            call.launch("advance", scene.particles, read[step], places, written[step + 1], call.marks)
    call.launch("finish", scene.particles, read[-1], places, call.order, run.array("after"))
    return call
