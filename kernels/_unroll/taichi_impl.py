"""loop.h in Taichi, which has no unroll hint: `ti.static` writes the copies out."""

import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, variant

from .spec import COLUMNS, defines, items


@variant("taichi_cpu", "taichi_cuda")
def loop(run: TaichiSession) -> Call:
    case, params, count = run.problem.case, run.problem.params, items(run.problem)
    trips, lanes, tile = params["trips"], params["lanes"], params["tile"]
    stride = params["team"] * lanes if case in ("chain", "dot") else COLUMNS  # in floats
    copies = min(defines(run.problem)["FACTOR"], trips)
    looped = 0 if copies == trips else trips // copies * copies if copies else trips
    # Taichi fuses a multiply and an add only under fast math.
    run.fast_math = ti.lang.impl.current_cfg().fast_math = params["fma"]
    run.launch_whole_grids()

    @ti.func
    def trip(sums: ti.template(), x: ti.template(), y: ti.template(), a, group, place, k):  # noqa: ANN001
        for j, lane in ti.static(ti.ndrange(tile, lanes)):
            if ti.static(case == "chain"):
                sums[j * lanes + lane] = a * sums[j * lanes + lane] + 1.0
            elif ti.static(case == "dot"):
                at = (group * (trips * tile) + k * tile + j) * stride + place + lane
                sums[j * lanes + lane] += x[at] * y[at]
            elif ti.static(case == "gemm"):
                sums[j * lanes + lane] += x[(group * tile + j) * trips + k] * y[k * stride + place + lane]
            else:
                sums[j * lanes + lane] += x[k] * y[(group * tile + j + k) * stride + place + lane]

    @ti.kernel
    def kernel(turns: ti.i32, x: ti.types.ndarray(), y: ti.types.ndarray(), out: ti.types.ndarray()):
        ti.loop_config(block_dim=128)
        for item in range(count):
            group, place = ti.i32(ti.u32(item * lanes) // stride), ti.i32(ti.u32(item * lanes) % stride)
            first, a = group * tile * stride + place, y[0]
            sums = ti.Vector.zero(ti.f32, tile * lanes)
            if ti.static(case == "chain"):
                for j, lane in ti.static(ti.ndrange(tile, lanes)):
                    sums[j * lanes + lane] = x[first + j * stride + lane]
            if ti.static(copies == 0):
                for k in range(trips):
                    trip(sums, x, y, a, group, place, k)
            elif ti.static(looped):
                # A count that LLVM knew would let it unroll this loop away.
                for turn in range(turns):
                    for copy in ti.static(range(copies)):
                        trip(sums, x, y, a, group, place, turn * copies + copy)
            for k in ti.static(range(looped, trips)):
                trip(sums, x, y, a, group, place, k)
            for j, lane in ti.static(ti.ndrange(tile, lanes)):
                out[first + j * stride + lane] = sums[j * lanes + lane]

    arguments = (looped // max(copies, 1), *map(run.array, ("x", "y", "out")))
    return lambda: kernel(*arguments)
