"""The scheme of tiles.h and steps.h in Taichi: sorted tiles, a colour at a time, and so no atomics.

On an array, `+=` is an atomic add, which costs a CPU far more than the arithmetic; hence `a = a + b`.
"""

# ruff: noqa: ANN001 (Taichi has no annotation for a vector of any length that is passed by value)

import numpy as np
import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, ceil_div

from .model import STEPS, TILE, Scene
from .taichi_common import TILE_BITS, Array, Physics, first_node, flat_array, ravel, spline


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
                base = first_node(self.load_row(particles, (i + 1) * self.record - self.row))
                tile = ravel(base >> TILE_BITS, self.tiles_per_side)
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
        tile = 2 * self.unravel(index, self.pairs_per_side) + self.unravel(colour, 2)
        first, end = 0, 0
        if tile.max() < self.tiles_per_side:
            flat = ravel(tile, self.tiles_per_side)
            first, end = starts[flat], starts[flat + 1]
        return first, end

    @ti.func
    def _scatter(self, particle, grid: ti.template()):
        base = first_node(particle[self.dim, :])
        offset, first = particle[self.dim, : self.dim] - base, ravel(base, self.side)
        weights, source = spline(offset), self.as_source(particle, offset)
        for line, start in ti.static(self.lines):
            value, weight = source[:, self.dim], 1.0
            for axis in ti.static(range(self.last)):
                value += line[axis] * source[:, axis]
                weight *= weights[line[axis], axis]
            for k in ti.static(range(3)):
                node = (first + start + k) * self.row
                share = weight * weights[k, self.last] * (value + k * source[:, self.last])
                self.store_row(grid, node, self.load_row(grid, node) + share)

    @ti.kernel
    def clear(self, grid: Array):
        ti.loop_config(block_dim=4096)
        for number in range(self.side**self.dim * self.row):
            grid[number] = 0

    @ti.kernel
    def begin(
        self,
        colour: int,
        starts: Array,
        order: Array,
        before: Array,
        places: Array,
        grid: Array,
        keep_places: ti.template(),
    ):
        ti.loop_config(block_dim=1)
        for index in range(self.pairs_per_side**self.dim):
            first, end = self._slots(starts, colour, index)
            for slot in range(first, end):
                particle = self.load(before, order[slot] * self.record)
                if ti.static(keep_places):
                    self.store_row(places, slot * self.row, particle[self.dim, :])
                self._scatter(particle, grid)

    @ti.kernel
    def advance(self, colour: int, starts: Array, velocities: Array, places: Array, grid: Array):
        ti.loop_config(block_dim=1)
        for index in range(self.pairs_per_side**self.dim):
            first, end = self._slots(starts, colour, index)
            for slot in range(first, end):
                particle = self.gather(self.load_row(places, slot * self.row), velocities, True)
                self.store_row(places, slot * self.row, particle[self.dim, :])
                self._scatter(particle, grid)

    @ti.kernel
    def finish(self, velocities: Array, places: Array, order: Array, after: Array):
        ti.loop_config(block_dim=256)
        for slot in range(self.count):
            self.store(
                after,
                order[slot] * self.record,
                self.gather(self.load_row(places, slot * self.row), velocities, True),
            )

    @ti.kernel
    def update(self, starts: Array, grid: Array, velocities: Array):
        ti.loop_config(block_dim=4)
        for index in range(self.tiles):
            tile, held = self.unravel(index, self.tiles_per_side), 0
            for way in range(3**self.dim):
                other = ti.math.clamp(tile + self.unravel(way, 3) - 1, 0, self.tiles_per_side - 1)
                flat = ravel(other, self.tiles_per_side)
                held += starts[flat + 1] - starts[flat]
            for within in range(self.tile_nodes if held else 0):
                self.update_node(tile * TILE + self.unravel(within, TILE), grid, velocities)


def scatter(run: TaichiSession, scene: Scene) -> Call:
    kernels, particles = _Kernels(run, scene), flat_array(run, "particles")
    grid = flat_array(run, "grid")

    def call() -> None:
        kernels.sort(particles)
        kernels.clear(grid)
        for colour in range(kernels.colours):
            kernels.begin(colour, kernels.starts, kernels.order, particles, grid, grid, False)

    return call


def steps(run: TaichiSession, scene: Scene) -> Call:
    kernels, before, after = _Kernels(run, scene), flat_array(run, "before"), flat_array(run, "after")
    places, grid = run.scratch(scene.particles * kernels.row), run.scratch(scene.nodes * kernels.row)
    velocities = run.scratch(scene.nodes * scene.dim)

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
