"""Tuned Taichi kernels for a weighted sum over a window, with zeros outside the grid.

Arrays are flat and the side is a constant, which keeps index arithmetic short.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, ceil_div

from .._layout.padding import line_pitch, padded, rounded_up

# The threads of `sliding_strips` that a multiprocessor has registers for.
_RESIDENT_THREADS = 384
_CPU_VECTOR_BYTES = 64
_CPU_CHUNK = 64


@dataclass(frozen=True)
class Window:
    """`taps` are the (dy, dx) that count, from the corner. Their weights are `constant`, or else an input."""

    radius: int
    taps: list[tuple[int, int]]
    constant: float | None = None


def _weights_loader(window: Window) -> Any:
    side, given = 2 * window.radius + 1, window.constant is None

    @ti.func
    def load(weights: ti.template()):
        held = ti.Vector.zero(float, side * side)
        for k in ti.static(range(side * side)):
            if ti.static(given):
                held[k] = weights[k]
            else:
                held[k] = window.constant
        return held

    return load


def _weights(run: TaichiSession, window: Window, *, fields: bool = False) -> Any:
    if window.constant is None:
        return (run.field if fields else run.array)("weights", np.ravel)
    return (run.scratch_field if fields else run.scratch)(1)


def _in_vectors(run: TaichiSession, window: Window, span: int, *, fields: bool = False) -> list[Any]:
    """The grid, the weights and the output. Rows hold vectors of this length, and are padded with zeros."""
    layout = padded(run.size, run.size, line_pitch(run.problem), (-1, span))
    grid, out = (
        (run.field if fields else run.array)(name, **layout, vector=True) for name in ("grid", "out")
    )
    return [grid, _weights(run, window, fields=fields), out]


def _shifts(radius: int, span: int) -> list[list[tuple[int, int]]]:
    """For each dx, where each lane's neighbour lies in a line of vectors: (vector, lane)."""
    first = ceil_div(radius, span) * span - radius
    return [[divmod(first + dx + lane, span) for lane in range(span)] for dx in range(2 * radius + 1)]


def register_tiles(
    run: TaichiSession, window: Window, block: int, rows: int, vector_bytes: int = 16, *, fields: bool = False
) -> Call:
    """As window.cuh: a thread keeps `rows` vectors of sums, and loads each row that they need once."""
    n, radius, side = run.size, window.radius, 2 * window.radius + 1
    span = max(1, vector_bytes // run.problem.itemsize)
    spans, pitch, halo = ceil_div(n, span), line_pitch(run.problem) // span, ceil_div(radius, span)
    blocks_down, across = ceil_div(n, rows), ceil_div(spans, 32) * 32
    threads = ceil_div(blocks_down * across, block) * block
    # For each row loaded and each shift along it, the (row of sums, weight) that it serves.
    served = [
        [
            [(y - dy, dy * side + dx) for dy in range(side) if (dy, dx) in window.taps and 0 <= y - dy < rows]
            for dx in range(side)
        ]
        for y in range(rows + 2 * radius)
    ]
    shifts, arrays = _shifts(radius, span), _in_vectors(run, window, span, fields=fields)
    vectors = run.type_of(arrays[0]) if fields else ti.types.ndarray(ti.types.vector(span, run.real), ndim=1)
    load_weights = _weights_loader(window)
    run.launch_whole_grids()
    if not fields:  # Taichi crashes on a field's whole vectors
        run.keep_vectors()

    @ti.kernel
    def sweep(grid: vectors, weights: run.type_of(arrays[1]), out: vectors):
        ti.loop_config(block_dim=block)
        for thread in range(threads):
            column, top = ti.i32(ti.u32(thread) % across), ti.i32(ti.u32(thread) // across) * rows
            corner, held = top * pitch + column, load_weights(weights)
            # One load outside any branch, or each branch would fetch the array's address again.
            own = grid[ti.min(corner, n * pitch - 1)]
            sums = [ti.Vector.zero(float, span) for _ in range(rows)]
            for y in ti.static(range(-radius, rows + radius)):
                line = [ti.Vector.zero(float, span) for _ in range(2 * halo + 1)]
                for x in ti.static(range(-halo, halo + 1)):
                    if ti.static(y == 0 and x == 0):
                        line[halo] = own
                    elif (ti.u32(top + y) < n) & (ti.u32(column + x) < spans):
                        line[halo + x] = grid[corner + (y * pitch + x)]
                for dx in ti.static(range(side)):
                    shifted = ti.Vector([line[x][lane] for x, lane in shifts[dx]])
                    for row, tap in ti.static(served[radius + y][dx]):
                        sums[row] = sums[row] + held[tap] * shifted
            for row in ti.static(range(rows)):
                if (top + row < n) & (column < spans):
                    out[corner + row * pitch] = sums[row]

    return lambda: sweep(*arrays)


def sliding_strips(run: TaichiSession, window: Window, block: int, batch: int, most_steps: int) -> Call:
    """A thread walks down a strip one vector wide, with a partial sum for each row of a full window.

    The weights take so many registers that few threads fit. To hide the memory's delay nonetheless,
    a block fetches its next `batch` rows while it works on the last, which it keeps in shared memory.
    `block` is a power of two, with a thread for each vector that lies beside those rows.
    """
    n, radius, side, real = run.size, window.radius, 2 * window.radius + 1, run.real
    span = 16 // run.problem.itemsize
    spans, pitch, halo = ceil_div(n, span), line_pitch(run.problem) // span, ceil_div(radius, span)
    shifts, arrays = _shifts(radius, span), _in_vectors(run, window, span)
    across, line = rounded_up(spans, block), (block + 2 * halo) * span

    def threads_for(steps: int) -> int:
        return ceil_div(n, steps * batch - 2 * radius) * across

    def duration(steps: int) -> int:
        return (steps + 1) * ceil_div(threads_for(steps), _RESIDENT_THREADS * run.multiprocessors)

    steps = min(range(ceil_div(side, batch), most_steps + 1), key=duration)
    rows, threads = steps * batch - 2 * radius, threads_for(steps)
    vectors = ti.types.ndarray(ti.types.vector(span, real), ndim=1)
    load_weights = _weights_loader(window)
    run.launch_whole_grids()
    run.keep_vectors()

    @ti.func
    def nearest(grid: ti.template(), y: int, x: int):
        return grid[ti.min(ti.max(y, 0), n - 1) * pitch + ti.min(ti.max(x, 0), spans - 1)]

    @ti.func
    def stage(ring: ti.template(), at: int, shift: ti.template(), fetched: ti.template(), y: int, x: int):
        for lane in ti.static(range(span)):
            ring[at + (shift + lane)] = ti.select((ti.u32(y) < n) & (ti.u32(x) < spans), fetched[lane], 0.0)

    @ti.func
    def store(out: ti.template(), done: ti.template(), first: int, top: int, column: int):
        for y in ti.static(range(batch)):
            if (top <= first + y) & (first + y < n) & (column < spans):
                out[(first + y) * pitch + column] = done[y]

    @ti.kernel
    def sweep(grid: vectors, weights: ti.types.ndarray(), out: vectors):
        ti.loop_config(block_dim=block)
        for thread in range(threads):
            ring = ti.simt.block.SharedArray((2 * batch * line,), real)
            column, top = ti.i32(ti.u32(thread) % across), ti.i32(ti.u32(thread) // across) * rows
            # Each thread also fetches one of the vectors beside the block's, and several the same.
            me, beside = thread & (block - 1), thread & (2 * halo - 1)
            edge_y, edge = (
                ti.i32(ti.u32(me) // (2 * halo) % batch),
                beside + ti.select(beside < halo, 0, block),
            )
            edge_column = column - me - halo + edge
            coming = [nearest(grid, top - radius + y, column) for y in range(batch)]
            coming_edge = nearest(grid, top - radius + edge_y, edge_column)
            held, partial = load_weights(weights), [ti.Vector.zero(float, span) for _ in range(side)]
            done = [ti.Vector.zero(float, span) for _ in range(batch)]
            for step in range(steps):
                first, half = top - radius + step * batch, (step & 1) * (batch * line)
                for y in ti.static(range(batch)):
                    stage(ring, half + me * span, y * line + halo * span, coming[y], first + y, column)
                stage(ring, half + edge_y * line + edge * span, 0, coming_edge, first + edge_y, edge_column)
                # Each store fetches the array's address, which would wait behind the loads of the next rows.
                store(out, done, first - batch - radius, top, column)
                for y in ti.static(range(batch)):
                    coming[y] = nearest(grid, first + batch + y, column)
                coming_edge = nearest(grid, first + batch + edge_y, edge_column)
                ti.simt.block.sync()
                for y in ti.static(range(batch)):
                    for dy in ti.static(range(side - 1, 0, -1)):
                        partial[dy] = partial[dy - 1]
                    partial[0] = ti.Vector.zero(float, span)
                    numbers = [ring[half + me * span + (y * line + k)] for k in range((2 * halo + 1) * span)]
                    for dx in ti.static(range(side)):
                        shifted = ti.Vector([numbers[x * span + lane] for x, lane in shifts[dx]])
                        for dy in ti.static(range(side)):
                            partial[dy] = partial[dy] + held[dy * side + dx] * shifted
                    done[y] = partial[side - 1]
            store(out, done, top + rows - batch, top, column)
            ti.simt.block.sync()  # in a capped grid the block goes on to another strip

    return lambda: sweep(*arrays)


def cpu_sweep(run: TaichiSession, window: Window, rows: int) -> Call:
    """Tiles are faster, but LLVM compiles those of a wide window badly."""
    if window.radius == 1:
        return register_tiles(run, window, block=32, rows=rows, vector_bytes=_CPU_VECTOR_BYTES)
    return _vector_rows(run, window)


def _vector_rows(run: TaichiSession, window: Window) -> Call:
    """A task per row, whose inner columns need no bounds check.

    A store to an array might change another's address, as far as LLVM knows, and then it will not
    vectorise. So a chunk of sums goes to a local vector first.
    """
    n, radius, side = run.size, window.radius, 2 * window.radius + 1
    inner = n - 2 * radius
    chunk = min(_CPU_CHUNK, inner)
    chunks = ceil_div(inner, chunk)
    load_weights = _weights_loader(window)
    run.split_loops_as_written()

    @ti.kernel
    def sweep(grid: ti.types.ndarray(), weights: ti.types.ndarray(), out: ti.types.ndarray()):
        ti.loop_config(block_dim=16)
        for y in range(n):
            # A row outside the grid is replaced by the nearest one, with weights of zero.
            held, starts = load_weights(weights), ti.Vector.zero(int, side)
            for dy in ti.static(range(side)):
                starts[dy] = ti.min(ti.max(y + dy - radius, 0), n - 1) * n
            for dy, dx in ti.static(window.taps):
                held[dy * side + dx] = ti.select(ti.u32(y + dy - radius) < n, held[dy * side + dx], 0.0)
            sums = ti.Vector.zero(float, chunk)
            for turn in range(chunks):
                left = ti.min(turn * chunk, inner - chunk)
                for x in range(chunk):
                    total = 0.0
                    for dy, dx in ti.static(window.taps):
                        total = total + held[dy * side + dx] * grid[starts[dy] + left + x + dx]
                    sums[x] = total
                for x in range(chunk):
                    out[y * n + left + x + radius] = sums[x]
            for edge in range(2 * radius):
                x, total = ti.select(edge < radius, edge, inner + edge), 0.0
                for dy, dx in ti.static(window.taps):
                    if ti.u32(x + dx - radius) < n:
                        total = total + held[dy * side + dx] * grid[starts[dy] + x + dx - radius]
                out[y * n + x] = total

    arrays = (run.array("grid", np.ravel), _weights(run, window), run.array("out", np.ravel))
    return lambda: sweep(*arrays)
