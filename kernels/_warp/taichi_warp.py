"""Sums across a CUDA warp at either width. Taichi shuffles 32 bits at a time."""

import taichi as ti

from kernelsweep.backends.taichi import TaichiSession

ALL_LANES = 0xFFFFFFFF


@ti.data_oriented
class Warp:
    def __init__(self, run: TaichiSession) -> None:
        self.real, self.words = run.real, run.problem.width // 32
        self.bits_type = ti.u32 if self.words == 1 else ti.u64

    @ti.func
    def _shuffle(self, move: ti.template(), value: float, argument: int):
        bits, moved = ti.bit_cast(value, self.bits_type), ti.cast(0, self.bits_type)
        for w in ti.static(range(self.words)):
            word = ti.u32(move(ti.u32(ALL_LANES), ti.i32(bits >> 32 * w), argument))
            moved |= ti.cast(word, self.bits_type) << 32 * w
        return ti.bit_cast(moved, self.real)

    @ti.func
    def scan(self, value: float, lane: int):
        through = value
        for power in ti.static(range(5)):
            lower = self._shuffle(ti.simt.warp.shfl_up_i32, through, 1 << power)
            through += ti.select(lane >= 1 << power, lower, 0.0)
        return through

    @ti.func
    def of_last_lane(self, value: float):
        return self._shuffle(ti.simt.warp.shfl_sync_i32, value, 31)

    @ti.func
    def sum(self, value: float, lane: int):
        return self.of_last_lane(self.scan(value, lane))
