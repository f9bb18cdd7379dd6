"""How the GPU schemes in Taichi read and write particles."""

from typing import Any

import numpy as np
import taichi as ti

from kernelsweep.backends.taichi import TaichiSession

from .model import Scene
from .taichi_common import Physics, as_quads


@ti.data_oriented
class Records(Physics):
    def __init__(self, run: TaichiSession, scene: Scene, *, fields: bool = False) -> None:
        super().__init__(run, scene, fields=fields)
        run.require_float_atomics()
        run.launch_whole_grids()
        self.real, self.width = run.real, run.problem.width
        self.take, self.scratch = (run.field, run.scratch_field) if fields else (run.array, run.scratch)

    def records(self, name: str) -> Any:
        """Each row of a record is a vector of four, which the GPU moves at once. In 2D one is padding."""
        if self.dim == 3:
            return self.take(name, as_quads, vector=True)
        return self.take(
            name,
            lambda records: np.pad(records.reshape(-1, 3), ((0, 0), (0, 1))),
            lambda rows: rows[:, :3].reshape(-1, 3, 3),
            vector=True,
        )

    @ti.func
    def ravel(self, point, side: ti.template()):  # noqa: ANN001 (a list)
        """The mask changes no index. With its range known, neighbours lie at constant offsets from it."""
        index = 0
        for axis in ti.static(self.axes):
            index = index * side + point[axis]
        return index & ti.static(2 ** (side**self.dim).bit_length() - 1)

    @ti.func
    def block_and_lane(self, thread: int, block: ti.template()):
        return int(ti.u32(thread) // ti.u32(block)), int(ti.u32(thread) % ti.u32(block))

    @ti.func
    def read_place(self, records: ti.template(), index: int):
        return records[self.row * index + self.dim]

    @ti.func
    def as_columns(self, rows):  # noqa: ANN001 (a list)
        return [ti.Vector([row[k] for row in rows] + [0.0] * (4 - self.dim)) for k in range(self.row)]

    @ti.func
    def read_columns(self, records: ti.template(), index: int):
        return self.as_columns([records[self.row * index + i] for i in self.axes])

    @ti.func
    def write_particle(
        self, records: ti.template(), index: int, place: ti.template(), columns: ti.template()
    ):
        for i in ti.static(self.axes):
            row = [column[i] for column in columns] + [0.0] * (4 - self.row)
            records[self.row * index + i] = ti.Vector(row)
        records[self.row * index + self.dim] = place
