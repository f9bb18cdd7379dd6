"""The sequences of kernels from unsorted.cu and bricks.cu that make up a call."""

from functools import partial
from typing import Any

import numpy as np

from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, ceil_div

from . import bricks
from .model import STEPS, TILE, Scene

_BLOCK = 256


class _Sequence:
    def __init__(self, run: CudaSession, scene: Scene, file: str, **macros: int) -> None:
        self.has_steps = "after" in run.outputs
        self._kernel = partial(
            run.kernel, file=file, WHOLE_STEPS=int(self.has_steps), **scene.macros, **macros
        )
        self._launches: list[Call] = []

    def __call__(self) -> None:
        for launch in self._launches:
            launch()

    def clear(self, array: Any) -> None:
        self._launches.append(lambda: array.data.memset_async(0, array.nbytes))

    def launch(self, name: str, blocks: int, block: int, *arguments: Any) -> None:
        self._launches.append(partial(self._kernel(name), (blocks,), (block,), arguments))


def _unsorted(run: CudaSession, scene: Scene, block: int, members: int) -> Call:
    call = _Sequence(run, scene, "../_mpm/unsorted.cu", BLOCK=block, MEMBERS=members)
    blocks = ceil_div(scene.particles, members * block // 32)
    if not call.has_steps:
        call.clear(grid := run.array("grid"))
        call.launch("begin", blocks, block, run.array("particles"), None, grid, None)
        return call
    places, grids = run.scratch((scene.particles, 4)), run.scratch((STEPS, scene.nodes, 4))
    call.launch("begin", blocks, block, run.array("before"), places, grids[0], grids[1])
    for step in range(1, STEPS):
        call.launch("advance", blocks, block, grids[step - 1], places, grids[step], grids[(step + 1) % STEPS])
    call.launch("finish", ceil_div(scene.particles, 32), 32, grids[STEPS - 1], places, run.array("after"))
    return call


def _in_bricks(run: CudaSession, scene: Scene, planes: int, resident: int, most_in_cell: int) -> Call:
    """`resident` bricks are at work on a multiprocessor, which bounds a thread's registers."""
    block, blocks = _BLOCK * 32 // run.problem.width, bricks.blocks(scene)
    macros = {"BLOCK": block, "BATCH": bricks.BATCH, "HOPS": bricks.HOPS, "MOST_IN_CELL": most_in_cell}
    macros |= {"PLANES": planes, "RESIDENT": resident}
    call, numbers = _Sequence(run, scene, "../_mpm/bricks.cu", **macros), partial(run.scratch, dtype=np.int32)
    tally, tiles = numbers(3 + scene.tiles), numbers(scene.tiles)
    chains = (tally, tiles, numbers(scene.tiles * TILE**3), numbers(scene.particles))
    batches, order = numbers((bricks.most_batches(scene), 4)), numbers(scene.particles)
    records = run.array("before" if call.has_steps else "particles")
    call.clear(tally)
    call.launch("chain", ceil_div(scene.particles, block), block, records, *chains)
    call.launch("deal", ceil_div(32 * blocks, block), block, *chains, batches, order)
    if not call.has_steps:
        call.clear(grid := run.array("grid"))
        call.launch("begin", blocks, 32, records, tally, tiles, batches, order, None, grid)
        return call
    places, grid, velocities = (
        run.scratch((count, 4)) for count in (scene.particles, scene.nodes, scene.nodes)
    )
    call.launch("begin", blocks, 32, records, tally, tiles, batches, order, places, grid)
    for step in range(STEPS):
        call.launch(
            "update", min(scene.tiles, 32 * run.multiprocessors), block, grid, velocities, tally, tiles
        )
        if step + 1 < STEPS:
            call.launch("advance", blocks, 32, velocities, tally, tiles, batches, places, grid)
    call.launch(
        "finish", ceil_div(scene.particles, block), block, velocities, places, order, run.array("after")
    )
    return call


def build(run: CudaSession, scene: Scene, **scheme: int) -> Call:
    """All steps, or the first scatter alone where the output is the grid."""
    return (_unsorted if "members" in scheme else _in_bricks)(run, scene, **scheme)
