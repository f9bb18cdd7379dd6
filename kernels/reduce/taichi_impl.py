import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, ceil_div, variant


def _call(run: TaichiSession, kernel: Call) -> Call:
    x, total = run.array("x"), run.array("total")
    return lambda: kernel(x, total)


@variant("taichi_cpu", "taichi_cuda", "taichi_vulkan")
def plain(run: TaichiSession) -> Call:
    run.require_float_atomics()
    x, total = run.field("x"), run.field("total")

    @ti.kernel
    def reduce(x: run.type_of(x), total: run.type_of(total)):
        running = 0.0
        for i in x:
            running += x[i]
        total[0] = running

    return lambda: reduce(x, total)


@variant("taichi_cpu", name="tuned", search={"chunk": [65536, 8192]})
def chunked(run: TaichiSession, chunk: int) -> Call:
    """A serial inner loop per chunk, which LLVM vectorises."""
    n, chunks = run.size, ceil_div(run.size, chunk)

    @ti.kernel
    def reduce(x: ti.types.ndarray(), total: ti.types.ndarray()):
        total[0] = 0
        ti.loop_config(block_dim=1)
        for part in range(chunks):
            running = 0.0
            for i in range(part * chunk, ti.min(n, (part + 1) * chunk)):
                running += x[i]
            total[0] += running

    run.split_loops_as_written()
    return _call(run, reduce)


@variant(
    "taichi_cuda",
    "taichi_vulkan",
    name="tuned",
    search=[
        {"block": 256, "in_flight": 16, "rounds": 8},
        {"block": 512, "in_flight": 8, "rounds": 32},
        {"block": 256, "in_flight": 32, "rounds": 8},
    ],
)
def many_per_thread(run: TaichiSession, block: int, in_flight: int, rounds: int) -> Call:
    """Many loads in flight per thread; Taichi adds a warp's sums before its one atomic."""
    n = run.size
    rounds = max(1, min(rounds, n // (block * in_flight * 1024)))
    span = block * in_flight * rounds
    threads = ceil_div(n, span) * block
    run.launch_whole_grids()

    @ti.kernel
    def reduce(x: ti.types.ndarray(), total: ti.types.ndarray()):
        running = 0.0
        ti.loop_config(block_dim=block)
        for thread in range(threads):
            first = ti.i32(ti.u32(thread) // block) * (span - block) + thread
            mine = 0.0
            for turn in range(rounds):
                start = first + turn * (block * in_flight)
                loaded = ti.Vector.zero(float, in_flight)
                for k in ti.static(range(in_flight)):
                    if ti.static(n % span == 0) or start + k * block < n:
                        loaded[k] = x[start + k * block]
                mine += loaded.sum()
            running += mine
        total[0] = running

    run.require_float_atomics()
    return _call(run, reduce)
