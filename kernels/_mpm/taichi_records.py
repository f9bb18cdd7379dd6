"""How the GPU schemes in Taichi read and write particles."""

import numpy as np
import taichi as ti

from kernelsweep.backends.taichi import TaichiSession

from .model import Scene
from .taichi_common import Physics, as_quads


@ti.data_oriented
class Records(Physics):
    def __init__(self, run: TaichiSession, scene: Scene) -> None:
        super().__init__(run, scene)
        run.require_float_atomics()
        run.launch_whole_grids()
        self.run, self.real, self.width = run, run.real, run.problem.width

    def records(self, name: str) -> ti.Ndarray:
        """In 3D a record's rows are whole vectors."""
        return self.run.array(name, pack=as_quads if self.dim == 3 else np.ravel, vector=self.dim == 3)

    @ti.func
    def block_and_lane(self, thread: int, block: ti.template()):
        return int(ti.u32(thread) // ti.u32(block)), int(ti.u32(thread) % ti.u32(block))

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
            rows = [records[4 * index + i] for i in range(3)]
            return [ti.Vector([rows[0][k], rows[1][k], rows[2][k], 0.0]) for k in range(4)]

    @ti.func
    def write_particle(
        self, records: ti.template(), index: int, place: ti.template(), columns: ti.template()
    ):
        if ti.static(self.dim == 2):
            self.store_particle(records, index * self.record, place, columns)
        else:
            for i in ti.static(range(3)):
                records[4 * index + i] = ti.Vector([columns[k][i] for k in range(4)])
            records[4 * index + 3] = place
