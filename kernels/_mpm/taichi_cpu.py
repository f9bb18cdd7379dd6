"""The scheme of tiles.h and steps.h in Taichi: sorted tiles, a colour at a time, and so no atomics.

On an array, `+=` is an atomic add, which costs a CPU far more than the arithmetic; hence `a = a + b`.
"""

import numpy as np
import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, ceil_div

from .model import STEPS, Scene
from .taichi_common import Array, Physics, as_quads

Quads = ti.types.ndarray(ti.types.vector(4, float), ndim=1)


@ti.data_oriented
class _Kernels(Physics):
    def __init__(self, run: TaichiSession, scene: Scene) -> None:
        super().__init__(run, scene)
        run.split_loops_as_written()
        self.workers, self.share = run.cores, ceil_div(self.count, run.cores)
        self.colours, self.pairs_per_side = 2**self.dim, ceil_div(self.tiles_per_side, 2)
        self.starts, self.order = run.scratch(self.tiles + 1, np.int32), run.scratch(self.count, np.int32)
        self._keys = run.scratch(self.count, np.int32)
        self._cursors = run.scratch((self.workers, self.tiles + 16), np.int32)

    def sort(self, particles: np.ndarray) -> None:
        self._sort_by_tile(particles, self._keys, self._cursors, self.starts, self.order)

    @ti.kernel
    def _sort_by_tile(self, particles: Array, keys: Array, cursors: Array, starts: Array, order: Array):
        ti.loop_config(block_dim=1)
        for worker in range(self.workers):
            for tile in range(self.tiles):
                cursors[worker, tile] = 0
            for i in range(worker * self.share, ti.min((worker + 1) * self.share, self.count)):
                tile = self.tile_of(self.first_node(self.load_place(particles, i)))
                keys[i], cursors[worker, tile] = tile, cursors[worker, tile] + 1
        ti.loop_config(serialize=True)
        for tile in range(self.tiles):
            end = starts[tile]
            for worker in range(self.workers):
                cursors[worker, tile], end = end, end + cursors[worker, tile]
            starts[tile + 1] = end
        ti.loop_config(block_dim=1)
        for worker in range(self.workers):
            for i in range(worker * self.share, ti.min((worker + 1) * self.share, self.count)):
                slot = cursors[worker, keys[i]]
                order[slot], cursors[worker, keys[i]] = i, slot + 1

    @ti.func
    def _slots(self, starts: ti.template(), colour: int, index: int):
        """The range of sorted slots in this colour's tile of the given index."""
        pair, parity = self.unravel(index, self.pairs_per_side), self.unravel(colour, 2)
        tile = [2 * pair[axis] + parity[axis] for axis in self.axes]
        first, end = 0, 0
        if ti.max(*tile) < self.tiles_per_side:
            flat = self.ravel(tile, self.tiles_per_side)
            first, end = starts[flat], starts[flat + 1]
        return first, end

    @ti.func
    def _scatter(self, place: ti.template(), columns: ti.template(), grid: ti.template()):
        base, offset, weights = self.locate(place)
        corner, slopes = self.as_source(place, columns, offset)
        first = self.ravel(base, self.side)
        for line, start in ti.static(self.lines):
            value, weight = corner, 1.0
            for axis in ti.static(range(self.last)):
                value, weight = value + line[axis] * slopes[axis], weight * weights[axis][line[axis]]
            for k in ti.static(range(3)):
                node = first + (start + k)
                grid[node] = grid[node] + weight * weights[self.last][k] * (value + k * slopes[self.last])

    @ti.kernel
    def clear(self, grid: Quads):
        ti.loop_config(block_dim=4096)
        for node in range(self.side**self.dim):
            grid[node] = ti.Vector.zero(float, 4)

    @ti.kernel
    def begin(
        self,
        colour: int,
        starts: Array,
        order: Array,
        before: Array,
        places: Quads,
        grid: Quads,
        keep_places: ti.template(),
    ):
        ti.loop_config(block_dim=1)
        for index in range(self.pairs_per_side**self.dim):
            first, end = self._slots(starts, colour, index)
            for slot in range(first, end):
                place, columns = self.load_place(before, order[slot]), self.load_columns(before, order[slot])
                if ti.static(keep_places):
                    places[slot] = place
                self._scatter(place, columns, grid)

    @ti.kernel
    def advance(self, colour: int, starts: Array, velocities: Quads, places: Quads, grid: Quads):
        ti.loop_config(block_dim=1)
        for index in range(self.pairs_per_side**self.dim):
            first, end = self._slots(starts, colour, index)
            for slot in range(first, end):
                place, columns = self.gather(places[slot], velocities, 0, True)
                places[slot] = place
                self._scatter(place, columns, grid)

    @ti.kernel
    def finish(self, velocities: Quads, places: Quads, order: Array, after: Array):
        ti.loop_config(block_dim=256)
        for slot in range(self.count):
            place, columns = self.gather(places[slot], velocities, 0, True)
            self.store_particle(after, order[slot] * self.record, place, columns)

    @ti.kernel
    def update(self, starts: Array, grid: Quads, velocities: Quads):
        ti.loop_config(block_dim=4)
        for index in range(self.tiles):
            tile, held = self.unravel(index, self.tiles_per_side), 0
            for way in range(3**self.dim):
                shift, edge = self.unravel(way, 3), self.tiles_per_side - 1
                other = [ti.max(0, ti.min(tile[axis] + shift[axis] - 1, edge)) for axis in self.axes]
                flat = self.ravel(other, self.tiles_per_side)
                held += starts[flat + 1] - starts[flat]
            for within in range(self.tile_nodes if held else 0):
                self.update_node(tile, within, grid, velocities)


def scatter(run: TaichiSession, scene: Scene) -> Call:
    kernels = _Kernels(run, scene)
    particles, grid = run.array("particles", pack=np.ravel), run.array("grid", pack=as_quads)

    def call() -> None:
        kernels.sort(particles)
        kernels.clear(grid)
        for colour in range(kernels.colours):
            kernels.begin(colour, kernels.starts, kernels.order, particles, grid, grid, False)

    return call


def steps(run: TaichiSession, scene: Scene) -> Call:
    kernels = _Kernels(run, scene)
    before, after = (run.array(name, pack=np.ravel) for name in ("before", "after"))
    places, grid, velocities = (
        run.scratch((count, 4)) for count in (scene.particles, scene.nodes, scene.nodes)
    )

    def call() -> None:
        kernels.sort(before)
        for colour in range(kernels.colours):
            kernels.begin(colour, kernels.starts, kernels.order, before, places, grid, True)
        for _ in range(STEPS - 1):
            kernels.update(kernels.starts, grid, velocities)
            for colour in range(kernels.colours):
                kernels.advance(colour, kernels.starts, velocities, places, grid)
        kernels.update(kernels.starts, grid, velocities)
        kernels.finish(velocities, places, kernels.order, after)

    return call
