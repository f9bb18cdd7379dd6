"""loop.h in Taichi, which has no unroll hint: `ti.static` writes the copies out."""

import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, variant

from .spec import COLUMNS, defines, items

_VECTOR_ARRAYS = {"chain": ("x",), "dot": ("x", "y"), "gemm": ("y",), "convolution": ("y",)}


@variant("taichi_cpu", "taichi_cuda")
def loop(run: TaichiSession) -> Call:
    case, params, count = run.problem.case, run.problem.params, items(run.problem)
    trips, lanes, tile = params["trips"], params["lanes"], params["tile"]
    stride = params["team"] if case in ("chain", "dot") else COLUMNS // lanes
    copies = min(defines(run.problem)["FACTOR"], trips)
    looped = 0 if copies == trips else trips // copies * copies if copies else trips
    # On the CPU, fast math is the nearest that Taichi has to a switch for FMA. Its CUDA code is fused in any
    # case, so there it would only let LLVM reorder the sums, which the CUDA kernel may not do.
    run.fast_math = ti.lang.impl.current_cfg().fast_math = params["fma"] and run.arch == "cpu"
    run.launch_whole_grids()
    vector_arrays = ("out", *_VECTOR_ARRAYS[case]) if lanes > 1 else ()
    if vector_arrays:
        run.keep_vectors()
    vec = ti.types.vector(lanes, ti.f32) if lanes > 1 else ti.f32
    x_type, y_type, out_type = (
        ti.types.ndarray(vec if name in vector_arrays else ti.f32, ndim=1) for name in ("x", "y", "out")
    )

    @ti.func
    def trip(sums: ti.template(), x: ti.template(), y: ti.template(), a, group, place, k):  # noqa: ANN001
        for j in ti.static(range(tile)):
            if ti.static(case == "chain"):
                sums[j] = a * sums[j] + 1.0
            elif ti.static(case == "dot"):
                at = (group * (trips * tile) + k * tile + j) * stride + place
                sums[j] = x[at] * y[at] + sums[j]
            elif ti.static(case == "gemm"):
                sums[j] = x[(group * tile + j) * trips + k] * y[k * stride + place] + sums[j]
            else:
                sums[j] = x[k] * y[(group * tile + j + k) * stride + place] + sums[j]

    @ti.kernel
    def kernel(turns: ti.i32, x: x_type, y: y_type, out: out_type):
        ti.loop_config(block_dim=128)
        for item in range(count):
            group, place = ti.i32(ti.u32(item) // stride), ti.i32(ti.u32(item) % stride)
            first, a = group * tile * stride + place, 0.0
            sums = [vec(0.0) for _ in ti.static(range(tile))]
            if ti.static(case == "chain"):
                a = y[0]
                for j in ti.static(range(tile)):
                    sums[j] = x[first + j * stride]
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
            for j in ti.static(range(tile)):
                out[first + j * stride] = sums[j]

    arrays = [
        run.array(name, lambda flat: flat.reshape(-1, lanes), vector=True)
        if name in vector_arrays
        else run.array(name)
        for name in ("x", "y", "out")
    ]
    return lambda: kernel(looped // max(copies, 1), *arrays)
