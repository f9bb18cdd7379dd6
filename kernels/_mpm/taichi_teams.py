"""The scatter that both GPU schemes in Taichi share.

Taichi has no vector atomics. So neighbouring lanes add to neighbouring numbers, which the GPU merges into
the same transactions, and particles pass through shared memory to get to those lanes.
"""

import numpy as np
import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import ceil_div

from .model import Scene
from .taichi_common import Physics, as_quads


@ti.data_oriented
class Teams(Physics):
    """A block stages `members` particles at a time. A subclass's `flush` says where the sums go."""

    def __init__(self, run: TaichiSession, scene: Scene, block: int, members: int) -> None:
        super().__init__(run, scene)
        run.require_float_atomics()
        run.launch_whole_grids()
        self.run, self.real, self.block, self.members = run, run.real, block, members
        # A team has a lane for each number in a line of three nodes, and takes `share` particles in turn.
        self.team = 3 * self.row
        self.share = ceil_div(members, block // self.team)
        # A staged particle is its source and its weights; an odd length avoids bank conflicts.
        self.stride = (self.record + 3 * self.dim) | 1

    def records(self, name: str) -> ti.Ndarray:
        """In 3D a record's rows are whole vectors."""
        return self.run.array(name, pack=as_quads if self.dim == 3 else np.ravel, vector=self.dim == 3)

    @ti.func
    def read_rows(self, quads: ti.template(), first: int, step: ti.template()):
        """The columns of a 3D record whose rows lie `step` apart."""
        rows = [quads[first + i * step] for i in range(3)]
        return [ti.Vector([rows[0][k], rows[1][k], rows[2][k], 0.0]) for k in range(4)]

    @ti.func
    def write_rows(
        self,
        quads: ti.template(),
        first: int,
        step: ti.template(),
        place: ti.template(),
        columns: ti.template(),
    ):
        for i in ti.static(range(3)):
            quads[first + i * step] = ti.Vector([columns[k][i] for k in range(4)])
        quads[first + 3 * step] = place

    @ti.func
    def read_place(self, records: ti.template(), index: int):
        if ti.static(self.dim == 2):
            return self.load_place(records, index)
        else:
            return records[4 * index + 3]

    @ti.func
    def read_columns(self, records: ti.template(), index: int):
        if ti.static(self.dim == 2):
            return self.load_columns(records, index)
        else:
            return self.read_rows(records, 4 * index, 1)

    @ti.func
    def write_particle(
        self, records: ti.template(), index: int, place: ti.template(), columns: ti.template()
    ):
        if ti.static(self.dim == 2):
            self.store_particle(records, index, place, columns)
        else:
            self.write_rows(records, 4 * index, 1, place, columns)

    @ti.func
    def block_and_lane(self, thread: int):
        return int(ti.u32(thread) // ti.u32(self.block)), int(ti.u32(thread) % ti.u32(self.block))

    @ti.func
    def stage_particle(self, stage: ti.template(), member: int, place: ti.template(), columns: ti.template()):
        """Returns the particle's first node."""
        base, offset, weights = self.locate(place)
        corner, slopes = self.as_source(place, columns, offset)
        at = member * self.stride
        for channel in ti.static(range(self.row)):
            stage[at + (channel * self.row + self.dim)] = corner[channel]
            for axis in ti.static(self.axes):
                stage[at + (channel * self.row + axis)] = slopes[axis][channel]
        for axis, k in ti.static(ti.ndrange(self.dim, 3)):
            stage[at + (self.record + 3 * axis + k)] = weights[axis][k]
        return base

    @ti.func
    def add_to_grid(self, grid: ti.template(), node: int, channel: int, sums: ti.template()):
        for index in ti.static(range(self.line_count)):
            grid[node + self.lines[index][1]][channel] += sums[index]

    @ti.func
    def scatter_staged(
        self, lane: int, staged: int, stage: ti.template(), cells: ti.template(), target: ti.template()
    ):
        """A team sums consecutive particles of one cell in registers before it flushes them."""
        ti.simt.block.sync()
        shift, channel = lane % self.team // self.row, lane % self.row
        first = lane // self.team * self.share
        end = ti.min(first + self.share, staged)
        sums = [0.0 for _ in range(self.line_count)]
        cell = cells[ti.min(first, self.members)]
        for member in range(first, end):
            at = member * self.stride
            source = [stage[at + channel * self.row + k] for k in range(self.row)]
            own_value = source[self.dim] + shift * source[self.last]
            own_weight = stage[at + shift + (self.record + 3 * self.last)]
            for index in ti.static(range(self.line_count)):
                line = ti.static(self.lines[index][0])
                value, weight = own_value, own_weight
                for axis in ti.static(range(self.last)):
                    if ti.static(line[axis]):
                        value += line[axis] * source[axis]
                    weight *= stage[at + (self.record + 3 * axis + line[axis])]
                sums[index] += weight * value
            following = cells[member + 1]
            if (member + 1 == end) | (following != cell):
                self.flush(target, cell, shift, channel, sums)
                for index in ti.static(range(self.line_count)):
                    sums[index] = 0
            cell = following
        ti.simt.block.sync()
