"""The scheme of bricks.cu in Taichi: the kernels of a call."""

import numpy as np
import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, ceil_div

from .bricks import PART, TEAM
from .model import STEPS, Scene
from .taichi_brick_scatter import BrickScatter
from .taichi_buckets import LISTED
from .taichi_common import Array, as_quads

_BLOCK = 256


@ti.data_oriented
class _Kernels(BrickScatter):
    def __init__(self, run: TaichiSession, scene: Scene) -> None:
        super().__init__(run, scene)
        self.updaters = min(self.tiles, 32 * run.multiprocessors)

    @ti.func
    def _update(
        self, grid: ti.template(), velocities: ti.template(), tally: ti.template(), listed: ti.template()
    ):
        ti.loop_config(block_dim=_BLOCK)
        for thread in range(self.updaters * _BLOCK):
            block = thread // _BLOCK
            for turn in range((tally[LISTED] + self.updaters - 1 - block) // self.updaters):
                tile = self.unravel(listed[block + turn * self.updaters], self.tiles_per_side)
                for part in ti.static(range(0, self.tile_nodes, _BLOCK)):
                    self.update_node(tile, part + thread % _BLOCK, grid, velocities)

    @ti.kernel
    def scatter(
        self,
        particles: Array,
        tally: Array,
        listed: Array,
        batches: Array,
        buckets: Array,
        counts: Array,
        grid: Array,
    ):
        self.sort(particles, tally, batches, buckets, counts)
        for node in range(self.side**3):
            grid[node] = ti.Vector.zero(float, 4)
        self.scatter_batches(particles, tally, listed, batches, buckets, counts, grid, grid, True, False)

    @ti.kernel
    def step(
        self,
        before: Array,
        tally: Array,
        listed: Array,
        batches: Array,
        buckets: Array,
        counts: Array,
        order: Array,
        places: Array,
        grid: Array,
        velocities: Array,
        is_first: ti.template(),
    ):
        """From the records, or else the nodes' velocities, to their next velocities."""
        if ti.static(is_first):
            self.sort(before, tally, batches, buckets, counts)
            self.list_tiles(tally, listed)
            self.scatter_batches(before, tally, listed, batches, buckets, order, places, grid, True, True)
        else:
            self.scatter_batches(
                velocities, tally, listed, batches, buckets, order, places, grid, False, True
            )
        self._update(grid, velocities, tally, listed)

    @ti.kernel
    def finish(self, velocities: Array, places: Array, order: Array, after: Array):
        """Four lanes store a record together. Large blocks are Taichi's only way to cap registers."""
        block = ti.static(512 * 32 // self.width)
        ti.loop_config(block_dim=block)
        for thread in range(ti.static(ceil_div(self.count, block) * block)):
            # An odd length for each record avoids bank conflicts.
            stage = ti.simt.block.SharedArray((17 * block,), self.real)
            indices = ti.simt.block.SharedArray((block,), ti.i32)
            slot, lane = ti.min(thread, self.count - 1), thread & (block - 1)
            place, columns = self.gather(places[slot], velocities, 0, True)
            indices[lane] = order[slot]
            self.store_particle(stage, 17 * lane, place, columns)
            ti.simt.block.sync()
            for turn in ti.static(range(4)):
                member = turn * (block // 4) + TEAM.of(lane)
                first = 17 * member + 4 * PART.of(lane)
                after[4 * indices[member] + PART.of(lane)] = ti.Vector([stage[first + k] for k in range(4)])
            ti.simt.block.sync()


def scatter(run: TaichiSession, scene: Scene) -> Call:
    kernels = _Kernels(run, scene)
    particles, grid = kernels.records("particles"), run.array("grid", pack=as_quads, vector=True)
    return lambda: kernels.scatter(particles, *kernels.lists, grid)


def steps(run: TaichiSession, scene: Scene) -> Call:
    kernels = _Kernels(run, scene)
    before, after = kernels.records("before"), kernels.records("after")
    counts = (scene.particles, scene.nodes, scene.nodes)
    places, grid, velocities = (run.scratch((count, 4), vector=True) for count in counts)
    order = run.scratch(scene.particles, np.int32)

    def call() -> None:
        for step in range(STEPS):
            kernels.step(before, *kernels.lists, order, places, grid, velocities, step == 0)
        kernels.finish(velocities, places, order, after)

    return call
