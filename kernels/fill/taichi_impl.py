import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, ceil_div, variant


@variant("taichi_cpu", "taichi_cuda", "taichi_vulkan")
def plain(run: TaichiSession) -> Call:
    @ti.kernel
    def fill(out: ti.types.ndarray(), value: float):
        for i in out:
            out[i] = value

    out, value = run.array("out"), float(run.inputs["value"])
    return lambda: fill(out, value)


@variant("taichi_cpu", name="tuned")
def counted_loop(run: TaichiSession) -> Call:
    """A `range` loop is cut into a chunk per thread, which LLVM vectorises."""
    n = run.size

    @ti.kernel
    def fill(out: ti.types.ndarray(), value: float):
        for i in range(n):
            out[i] = value

    out, value = run.array("out"), float(run.inputs["value"])
    return lambda: fill(out, value)


@variant(
    "taichi_cuda",
    "taichi_vulkan",
    name="tuned",
    search=[
        {"block": 256, "per_thread": 4},
        {"block": 512, "per_thread": 8},
        {"block": 1024, "per_thread": 4},
    ],
)
def several_per_thread(run: TaichiSession, block: int, per_thread: int) -> Call:
    n = run.size
    threads = ceil_div(n, block * per_thread) * block
    run.launch_whole_grids()

    @ti.kernel
    def fill(out: ti.types.ndarray(), value: float):
        ti.loop_config(block_dim=block)
        for thread in range(threads):
            first = ti.i32(ti.u32(thread) // block) * (block * (per_thread - 1)) + thread
            for k in ti.static(range(per_thread)):
                if ti.static(n % (block * per_thread) == 0) or first + k * block < n:
                    out[first + k * block] = value

    out, value = run.array("out"), float(run.inputs["value"])
    return lambda: fill(out, value)
