"""A weighted sum over a window, with zeros outside the grid."""

import numpy as np
import triton
import triton.language as tl

from kernelsweep.backends.triton import TritonSession
from kernelsweep.plugin import Call, ceil_div


@triton.jit
def sweep(
    grid: tl.tensor,
    out: tl.tensor,
    n: tl.tensor,
    weights: tl.constexpr,
    taps: tl.constexpr,
    rows: tl.constexpr,
    columns: tl.constexpr,
) -> None:
    top, x = tl.program_id(1) * rows, tl.program_id(0) * columns + tl.arange(0, columns)
    corner = top.to(tl.int64) * n + x
    sums = ()
    for row in tl.static_range(rows):
        total = tl.zeros([columns], out.dtype.element_ty)
        for dy in tl.static_range(-(taps // 2), taps // 2 + 1):
            for dx in tl.static_range(-(taps // 2), taps // 2 + 1):
                if weights[(dy + taps // 2) * taps + dx + taps // 2] != 0:
                    y = top + (row + dy)
                    inside = (y >= 0) & (y < n) & (x + dx >= 0) & (x + dx < n)
                    values = tl.load(grid + corner + (row + dy) * n + dx, mask=inside, other=0.0)
                    weight = tl.full([], weights[(dy + taps // 2) * taps + dx + taps // 2], values.dtype)
                    total += weight * values
        sums += (total,)
    # With no store between them, the compiler merges the loads that neighbouring rows have in common.
    for row in tl.static_range(rows):
        tl.store(out + corner + row * n, sums[row], mask=(top + row < n) & (x < n))


def launch(run: TritonSession, weights: np.ndarray, *, rows: int, columns: int, warps: int) -> Call:
    """The weights are constants, as CUDA's are in its constant bank. A program sums `rows` x `columns`."""
    grid, out, n, flat = run.array("grid"), run.array("out"), run.size, tuple(weights.ravel().tolist())
    on_tiles = sweep[ceil_div(n, columns), ceil_div(n, rows)]
    return lambda: on_tiles(grid, out, n, flat, len(weights), rows, columns, num_warps=warps)
