"""Tuned Taichi kernels for a weighted sum over a window, with zeros outside the grid.

Arrays are flat and the side is a constant, which keeps index arithmetic short.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, Skip, ceil_div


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


def _call(run: TaichiSession, window: Window, kernel: Call) -> Call:
    if (run.size + 64) ** 2 >= 2**31:
        raise Skip("Taichi's indices have 32 bits, too few for this grid as a flat array")
    grid, out = run.array("grid", pack=np.ravel), run.array("out", pack=np.ravel)
    weights = run.array("weights", pack=np.ravel) if window.constant is None else run.scratch(1)
    return lambda: kernel(grid, weights, out)


def register_tiles(run: TaichiSession, window: Window, across: int, down: int, rows: int, columns: int) -> Call:
    """As window.cuh: a thread keeps `rows` x `columns` sums in registers, and loads each value once."""
    n, radius, side = run.size, window.radius, 2 * window.radius + 1
    block, blocks_across = across * down, ceil_div(n, across * columns)
    threads = blocks_across * ceil_div(n, down * rows) * block
    uses: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for row, column in np.ndindex(rows, columns):
        for dy, dx in window.taps:
            place = (row + dy - radius, column + dx - radius)
            uses.setdefault(place, []).append((row * columns + column, dy * side + dx))
    loads = [(y, x, served) for (y, x), served in sorted(uses.items())]
    load_weights = _weights_loader(window)
    run.launch_whole_grids()

    @ti.kernel
    def sweep(grid: ti.types.ndarray(), weights: ti.types.ndarray(), out: ti.types.ndarray()):
        ti.loop_config(block_dim=block)
        for signed in range(threads):
            thread = ti.u32(signed)
            left = ti.i32(thread // block % blocks_across * across + thread % across) * columns
            top = ti.i32(thread // (block * blocks_across) * down + thread // across % down) * rows
            held, sums = load_weights(weights), ti.Vector.zero(float, rows * columns)
            corner = top * n + left
            for y, x, served in ti.static(loads):
                value = 0.0
                if (ti.u32(top + y) < n) & (ti.u32(left + x) < n):
                    value = grid[corner + (y * n + x)]
                for target, tap in ti.static(served):
                    sums[target] = sums[target] + held[tap] * value
            for y, x in ti.static(ti.ndrange(rows, columns)):
                if (top + y < n) & (left + x < n):
                    out[corner + (y * n + x)] = sums[y * columns + x]

    return _call(run, window, sweep)


def sliding_strips(run: TaichiSession, window: Window, block: int, columns: int, batch: int, steps: int) -> Call:
    """A thread walks down a strip, `batch` rows a step, with a partial sum for each row of the window.

    The first and last rows of a strip waste some work, but the code is short enough to compile quickly.
    """
    n, radius, side = run.size, window.radius, 2 * window.radius + 1
    rows, blocks_across = steps * batch - 2 * radius, ceil_div(n, block * columns)
    threads = blocks_across * ceil_div(n, rows) * block
    taps_by_row = [[dx for y, dx in window.taps if y == dy] for dy in range(side)]
    load_weights = _weights_loader(window)
    run.launch_whole_grids()

    @ti.kernel
    def sweep(grid: ti.types.ndarray(), weights: ti.types.ndarray(), out: ti.types.ndarray()):
        ti.loop_config(block_dim=block)
        for thread in range(threads):
            left = ti.i32(ti.u32(thread) % (blocks_across * block)) * columns
            top = ti.i32(ti.u32(thread) // (blocks_across * block)) * rows
            held, sums = load_weights(weights), ti.Vector.zero(float, side * columns)
            for step in range(steps):
                first = top - radius + step * batch
                corner, lines = first * n + left, ti.Matrix.zero(float, batch, columns + 2 * radius)
                for y, x in ti.static(ti.ndrange(batch, columns + 2 * radius)):
                    if (ti.u32(first + y) < n) & (ti.u32(left + (x - radius)) < n):
                        lines[y, x] = grid[corner + (y * n + x - radius)]
                for y, x in ti.static(ti.ndrange(batch, columns)):
                    for dy in ti.static(range(side - 1, -1, -1)):
                        total = 0.0
                        if ti.static(dy > 0):
                            total = sums[x * side + dy - 1]
                        for dx in ti.static(taps_by_row[dy]):
                            total = total + held[dy * side + dx] * lines[y, x + dx]
                        sums[x * side + dy] = total
                    if (top <= first + y - radius) & (first + y - radius < n) & (left + x < n):
                        out[corner + ((y - radius) * n + x)] = sums[x * side + side - 1]

    return _call(run, window, sweep)


def vector_rows(run: TaichiSession, window: Window, chunk: int) -> Call:
    """A task per row, whose inner columns need no bounds check.

    A store to an array might change another's address, as far as LLVM knows, and then it will not
    vectorise. So `chunk` sums at a time go to a local vector first.
    """
    n, radius, side = run.size, window.radius, 2 * window.radius + 1
    inner = n - 2 * radius
    chunk = min(chunk, inner)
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

    return _call(run, window, sweep)
