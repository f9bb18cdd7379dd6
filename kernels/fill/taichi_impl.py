import numpy as np
import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, ceil_div, variant

from .._layout.taichi_scalars import Scalar


@variant("taichi_cpu", "taichi_cuda", "taichi_vulkan")
def plain(run: TaichiSession) -> Call:
    out, value = run.field("out"), float(run.inputs["value"])

    @ti.kernel
    def fill(out: run.type_of(out), value: float):
        for i in out:
            out[i] = value

    return lambda: fill(out, value)


@variant("taichi_cpu", name="tuned")
def whole_vectors(run: TaichiSession) -> Call:
    """LLVM will not vectorise a loop that stores to an ndarray, so the array holds cache lines, padded."""
    n, lanes = run.size, 64 // run.problem.itemsize
    rows = ceil_div(n, lanes)
    run.keep_vectors()

    @ti.kernel
    def fill(out: ti.types.ndarray(ti.types.vector(lanes, run.real), ndim=1), value: float):
        for row in range(rows):
            out[row] = ti.Vector([value] * lanes)

    out = run.array(
        "out", lambda _: np.empty((rows, lanes), run.dtype), lambda packed: packed.reshape(-1)[:n]
    )
    value = float(run.inputs["value"])
    return lambda: fill(out, value)


@variant(
    "taichi_cuda",
    "taichi_vulkan",
    name="tuned",
    search=[{"block": 256, "per_thread": 4}, {"block": 256, "per_thread": 4, "fields": True}],
)
def several_per_thread(run: TaichiSession, block: int, per_thread: int, fields: bool = False) -> Call:
    n = run.size
    out, scalar = (run.field if fields else run.array)("out"), Scalar(run, "value", in_field=fields)
    threads = ceil_div(n, block * per_thread) * block
    run.launch_whole_grids()

    @ti.kernel
    def fill(out: run.type_of(out), given: scalar.type):
        ti.loop_config(block_dim=block)
        for thread in range(threads):
            value = scalar.read(given)
            first = ti.i32(ti.u32(thread) // block) * (block * (per_thread - 1)) + thread
            for k in ti.static(range(per_thread)):
                if ti.static(n % (block * per_thread) == 0) or first + k * block < n:
                    out[first + k * block] = value

    return lambda: fill(out, scalar.value)
