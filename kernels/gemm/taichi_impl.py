from dataclasses import astuple

import numpy as np
import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, ceil_div, variant

from .._layout.padding import padded
from .tiling import for_threads

# On the CPU: the rows of a register tile, the block of c that is one task, and the depth of a slice.
_CPU_ROWS = 6
_CPU_BLOCK_ROWS, _CPU_BLOCK_BYTES = 16 * _CPU_ROWS, 1024
_CPU_DEPTH = 384


@variant("taichi_cpu", "taichi_cuda", "taichi_vulkan")
def plain(run: TaichiSession) -> Call:
    n, a, b, c = run.size, run.field("a"), run.field("b"), run.field("c")

    @ti.kernel
    def gemm(a: run.type_of(a), b: run.type_of(b), c: run.type_of(c)):
        for i, j in c:
            total = 0.0
            for k in range(n):
                total += a[i, k] * b[k, j]
            c[i, j] = total

    return lambda: gemm(a, b, c)


@ti.func
def _split(number: int, divisor: ti.template()):
    """Unsigned divmod: LLVM then knows the ranges, and the assembler can merge loads into 16 bytes."""
    return ti.i32(ti.u32(number) // ti.u32(divisor)), ti.i32(ti.u32(number) % ti.u32(divisor))


@variant(
    "taichi_cuda",
    "taichi_vulkan",
    name="tuned",
    search=[
        {"threads": [8, 16], "per_thread": [16, 8], "resident": 2},
        {"threads": [4, 8], "per_thread": [8, 8], "teams": 4},
        {"threads": [4, 8], "per_thread": [4, 4], "teams": 8},
    ],
)
def register_tiles(
    run: TaichiSession, threads: list[int], per_thread: list[int], resident: int = 0, teams: int = 1
) -> Call:
    """The tiles of cuda.cu. Taichi has no asynchronous copy, so the next slice waits in registers.

    With `resident`, blocks share the tiles of a last, short wave. A small product cannot afford their
    scalar atomic adds, so there a block has several `teams` of `threads`, which share its tile.
    """
    real, lanes, team = run.real, 16 // run.problem.itemsize, threads[0] * threads[1]
    teams = max(1, teams * 32 // run.problem.width)  # so that their slices fit the shared memory
    # Not every Vulkan device adds floats atomically.
    places = resident * run.multiprocessors if resident and run.arch == "cuda" else 1
    tiling = for_threads(run.problem, threads, per_thread, places, teams)
    rows, columns, whole_depth, side, tiles_across, slices, whole, shared, parts = astuple(tiling)
    block, depth = teams * team, whole_depth // teams
    thread_rows, thread_columns, spans = rows // threads[0], per_thread[1], side // lanes
    all_threads, warps_across = tiling.blocks * block, columns // (8 * thread_columns)
    a_step, b_step, pitch = team * lanes // depth, team * lanes // columns, rows + lanes
    a_count, b_count, stage = rows // a_step, depth // b_step, depth * (pitch + columns)
    ring_length = max(teams * 2 * stage, teams // 2 * rows * columns)
    a_slice, b_slice, row_vectors = whole_depth // lanes, whole_depth * spans, thread_columns // lanes
    first_zeroed = tiling.first_zeroed_row * spans
    # Where a thread's rows and vectors of sums lie, from its first.
    ys = [i // lanes * 4 * lanes + i % lanes for i in range(thread_rows)]
    xs = [j // lanes * 8 * lanes + j % lanes for j in range(0, thread_columns, lanes)]
    vectors = ti.types.ndarray(ti.types.vector(lanes, real), ndim=1)
    run.launch_whole_grids()
    run.keep_vectors()

    @ti.func
    def add_up_teams(ring: ti.template(), sums: ti.template(), own_team: int, me: int):
        """The upper half of the teams hands its sums to the lower, until the first has them all."""
        for power in ti.static(range(teams.bit_length() - 2, -1, -1)):
            first = (own_team & (2**power - 1)) * (rows * columns) + me * lanes
            ti.simt.block.sync()
            if own_team >> power == 1:
                for i, j in ti.static(ti.ndrange(thread_rows, row_vectors)):
                    for e in ti.static(range(lanes)):
                        ring[first + ((i * row_vectors + j) * team * lanes + e)] = sums[i][j][e]
            ti.simt.block.sync()
            if own_team >> power == 0:
                for i, j in ti.static(ti.ndrange(thread_rows, row_vectors)):
                    at = ti.static((i * row_vectors + j) * team * lanes)
                    sums[i][j] = sums[i][j] + ti.Vector([ring[first + (at + e)] for e in range(lanes)])

    @ti.kernel
    def gemm(a: vectors, b: vectors, c: vectors):
        if ti.static(shared):
            for i in range(first_zeroed, side * spans):
                c[i] = ti.Vector.zero(float, lanes)
        ti.loop_config(block_dim=block)
        for thread in range(all_threads):
            ring = ti.simt.block.SharedArray((ring_length,), real)
            if ti.static(not run.may_switch):  # a block then takes several tiles, one after another
                ti.simt.block.sync()
            index, within = _split(thread, block)
            own_team, me = _split(within, team)
            start, end, adds = 0, slices, index >= whole
            if ti.static(shared):  # noqa: SIM102 (only this one is static)
                if adds:
                    part, among_shared = _split(index - whole, shared)
                    index, start, end = (
                        whole + among_shared,
                        slices * part // parts,
                        slices * (part + 1) // parts,
                    )
            tile_row, tile_column = _split(index, tiles_across)
            top, left = tile_row * rows, tile_column * (columns // lanes)
            warp_row, warp_column = _split(me >> 5, warps_across)
            row = warp_row * (4 * thread_rows) + ((me >> 3 & 2) + (me & 1)) * lanes
            column = warp_column * (8 * thread_columns) + (me >> 1 & 7) * lanes
            a_row, a_k = _split(me, depth // lanes)
            b_k, b_column = _split(me, columns // lanes)
            first_a = (top + a_row) * spans + own_team * (depth // lanes) + a_k
            first_b = (own_team * depth + b_k) * spans + left + b_column
            next_a = [a[first_a + start * a_slice + i * a_step * spans] for i in range(a_count)]
            next_b = [b[first_b + start * b_slice + i * b_step * spans] for i in range(b_count)]
            sums = [[ti.Vector.zero(float, lanes) for _x in xs] for _y in ys]
            for turn in range(start, end):
                at_a = (2 * own_team + (turn & 1)) * stage
                at_b = at_a + depth * pitch
                for i, e in ti.static(ti.ndrange(a_count, lanes)):
                    ring[at_a + a_k * lanes * pitch + a_row + (e * pitch + i * a_step)] = next_a[i][e]
                for i, e in ti.static(ti.ndrange(b_count, lanes)):
                    ring[at_b + me * lanes + (i * team * lanes + e)] = next_b[i][e]
                coming = _split(turn + 1, slices)[1]
                for i in ti.static(range(a_count)):
                    next_a[i] = a[first_a + coming * a_slice + i * a_step * spans]
                for i in ti.static(range(b_count)):
                    next_b[i] = b[first_b + coming * b_slice + i * b_step * spans]
                ti.simt.block.sync()
                for k in ti.static(range(depth)):
                    from_a, from_b = at_a + row + k * pitch, at_b + column + k * columns
                    of_a = [ring[from_a + y] for y in ys]
                    of_b = [ti.Vector([ring[from_b + (x + e)] for e in range(lanes)]) for x in xs]
                    for i, j in ti.static(ti.ndrange(thread_rows, row_vectors)):
                        sums[i][j] = sums[i][j] + of_a[i] * of_b[j]
            add_up_teams(ring, sums, own_team, me)
            if own_team == 0:
                for i, j in ti.static(ti.ndrange(thread_rows, row_vectors)):
                    at = (top + row + ys[i]) * spans + left + (column + xs[j]) // lanes
                    if ti.static(shared) and adds:
                        for e in ti.static(range(lanes)):
                            c[at][e] += sums[i][j][e]
                    else:
                        c[at] = sums[i][j]

    matrices = [run.array(name, **padded(run.size, side, side, (-1, lanes)), vector=True) for name in "abc"]
    return lambda: gemm(*matrices)


@variant("taichi_cpu", name="tuned", search={"row_bytes": [256, 64]})
def panels(run: TaichiSession, row_bytes: int) -> Call:
    """As cpu.c, with each row of a register tile as one wide vector. Rows of b and c are padded."""
    n, lanes = run.size, row_bytes // run.problem.itemsize
    across, block_panels = ceil_div(n, lanes), _CPU_BLOCK_BYTES // row_bytes
    blocks_down, blocks_across = ceil_div(n, _CPU_BLOCK_ROWS), ceil_div(across, block_panels)
    vectors = ti.types.ndarray(ti.types.vector(lanes, run.real), ndim=1)
    run.keep_vectors()
    run.split_loops_as_written()

    @ti.func
    def multiply(a: ti.template(), packed: ti.template(), c: ti.template(), top: int, panel: int, start: int):
        # Rows past the edge repeat the last one.
        ys = [ti.min(top + i, n - 1) for i in range(_CPU_ROWS)]
        sums = [ti.Vector.zero(float, lanes) for _ in range(_CPU_ROWS)]
        if start > 0:
            for i in ti.static(range(_CPU_ROWS)):
                sums[i] = c[ys[i] * across + panel]
        for k in range(start, ti.min(start + _CPU_DEPTH, n)):
            of_b = packed[panel * n + k]
            for i in ti.static(range(_CPU_ROWS)):
                sums[i] = sums[i] + a[ys[i], k] * of_b
        for i in ti.static(range(_CPU_ROWS)):
            c[ys[i] * across + panel] = sums[i]

    @ti.kernel
    def gemm(a: ti.types.ndarray(), b: vectors, c: vectors, packed: vectors):
        ti.loop_config(block_dim=32)
        for k in range(n):
            for panel in range(across):
                packed[panel * n + k] = b[k * across + panel]
        ti.loop_config(block_dim=1)
        for block in range(blocks_across * blocks_down):
            first, top = block // blocks_down * block_panels, block % blocks_down * _CPU_BLOCK_ROWS
            for turn in range((n + _CPU_DEPTH - 1) // _CPU_DEPTH):
                for tile in range((ti.min(_CPU_BLOCK_ROWS, n - top) + _CPU_ROWS - 1) // _CPU_ROWS):
                    for panel in range(first, ti.min(first + block_panels, across)):
                        multiply(a, packed, c, top + tile * _CPU_ROWS, panel, turn * _CPU_DEPTH)

    def pack(matrix: np.ndarray) -> np.ndarray:
        return np.pad(matrix, ((0, 0), (0, -n % lanes))).reshape(-1, lanes)

    b, c = (run.array(name, pack, lambda padded: padded.reshape(n, -1)[:, :n]) for name in "bc")
    arguments = (run.array("a"), b, c, run.scratch((n * across, lanes)))
    return lambda: gemm(*arguments)
