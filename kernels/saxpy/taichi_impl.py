import numpy as np
import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, ceil_div, variant

from .._layout.taichi_scalars import Scalar
from .spec import depth


@variant("taichi_cpu", "taichi_cuda", "taichi_vulkan")
def plain(run: TaichiSession) -> Call:
    steps, a, x, y = depth(run.problem), float(run.inputs["a"]), run.field("x"), run.field("y")

    @ti.kernel
    def saxpy(a: float, x: run.type_of(x), y: run.type_of(y)):
        for i in x:
            v = x[i]
            for _ in ti.static(range(steps)):
                v = a * v + y[i]
            y[i] = v

    return lambda: saxpy(a, x, y)


@variant("taichi_cpu", name="tuned", search={"lanes": [64, 16]})
def whole_vectors(run: TaichiSession, lanes: int) -> Call:
    """LLVM will not vectorise a loop that stores to an ndarray, so the arrays hold wide vectors, padded."""
    n, steps, rows = run.size, depth(run.problem), ceil_div(run.size, lanes)
    vectors = ti.types.ndarray(ti.types.vector(lanes, run.real), ndim=1)
    run.keep_vectors()

    @ti.kernel
    def saxpy(a: float, x: vectors, y: vectors):
        for row in range(rows):
            v, addend = x[row], y[row]
            for _ in range(steps):
                v = a * v + addend
            y[row] = v

    def pack(flat: np.ndarray) -> np.ndarray:
        return np.pad(flat, (0, -n % lanes)).reshape(rows, lanes)

    x, y = (run.array(name, pack, lambda packed: packed.reshape(-1)[:n]) for name in "xy")
    a = float(run.inputs["a"])
    return lambda: saxpy(a, x, y)


@variant(
    "taichi_cuda",
    "taichi_vulkan",
    name="tuned",
    search=[
        {"block": 256, "per_thread": 4},
        {"block": 128, "per_thread": 8},
        {"block": 256, "per_thread": 4, "fields": True},
    ],
)
def several_per_thread(run: TaichiSession, block: int, per_thread: int, fields: bool = False) -> Call:
    """Each thread loads all its elements before it uses any."""
    n, steps = run.size, depth(run.problem)
    threads, exact = ceil_div(n, block * per_thread) * block, n % (block * per_thread) == 0
    unrolled = min(steps, 32)
    (x, y), scalar = map(run.field if fields else run.array, "xy"), Scalar(run, "a", in_field=fields)
    run.launch_whole_grids()

    @ti.kernel
    def saxpy(given: scalar.type, x: run.type_of(x), y: run.type_of(y)):
        ti.loop_config(block_dim=block)
        for thread in range(threads):
            a = scalar.read(given)
            first = ti.i32(ti.u32(thread) // block) * (block * (per_thread - 1)) + thread
            v, addend = ti.Vector.zero(float, per_thread), ti.Vector.zero(float, per_thread)
            for k in ti.static(range(per_thread)):
                if ti.static(exact) or first + k * block < n:
                    v[k], addend[k] = x[first + k * block], y[first + k * block]
            for _ in range(steps // unrolled):
                for _step in ti.static(range(unrolled)):
                    v = a * v + addend
            for k in ti.static(range(per_thread)):
                if ti.static(exact) or first + k * block < n:
                    y[first + k * block] = v[k]

    return lambda: saxpy(scalar.value, x, y)
