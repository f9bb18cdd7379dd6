import numpy as np
import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, ceil_div, variant

from .._warp.taichi_warp import Warp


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
    name="tuned",
    search=[
        {"block": 512, "in_flight": 16, "blocks_per_sm": 4},
        {"block": 256, "in_flight": 32, "blocks_per_sm": 4, "fields": True},
    ],
)
def one_launch(
    run: TaichiSession, block: int, in_flight: int, blocks_per_sm: int, fields: bool = False
) -> Call:
    """As cuda.cu. Taichi's own reduction takes a launch to clear its sum, and another to store it."""
    n, real, span, warps, across = run.size, run.real, block * in_flight, block // 32, Warp(run)
    blocks, whole_spans = min(ceil_div(n, span), blocks_per_sm * run.multiprocessors), n // span
    take, scratch = (run.field, run.scratch_field) if fields else (run.array, run.scratch)
    arrays = (take("x"), take("total"), scratch(1), scratch(1, np.int32))
    numbers = run.type_of(arrays[0])
    run.launch_whole_grids()

    @ti.kernel
    def reduce(x: numbers, total: numbers, running: numbers, ended: run.type_of(arrays[3])):
        ti.loop_config(block_dim=block)
        for thread in range(blocks * block):
            of_warp = ti.simt.block.SharedArray((warps,), real)
            index, me, mine = ti.i32(ti.u32(thread) // block), thread & (block - 1), 0.0
            for turn in range(ti.i32(ti.u32(whole_spans + blocks - 1 - index) // blocks)):
                first = (index + turn * blocks) * span + me
                mine += ti.Vector([x[first + k * block] for k in range(in_flight)]).sum()
            if ti.static(n % span):  # noqa: SIM102 (only this one is static)
                if index == whole_spans % blocks:
                    last = [whole_spans * span + k * block + me for k in range(ceil_div(n % span, block))]
                    mine += ti.Vector([ti.select(i < n, x[ti.min(i, n - 1)], 0.0) for i in last]).sum()
            of_warp[me >> 5] = across.sum(mine, me & 31)
            ti.simt.block.sync()
            if me == 0:
                mine = ti.Vector([of_warp[k] for k in range(warps)]).sum()
                if ti.static(blocks == 1):
                    total[0] = mine
                else:
                    ti.atomic_add(running[0], mine)
                    ti.simt.grid.memfence()
                    if ti.atomic_add(ended[0], 1) == blocks - 1:
                        total[0] = ti.atomic_add(running[0], 0.0)
                        running[0], ended[0] = 0, 0
            ti.simt.block.sync()

    return lambda: reduce(*arrays)


@variant(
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
    rounds = max(1, min(rounds, n // (block * in_flight * 8 * run.multiprocessors)))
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
