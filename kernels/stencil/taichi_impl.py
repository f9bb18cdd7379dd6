import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, variant

from .._window.taichi_sweeps import Window, cpu_sweep, register_tiles

_CROSS = Window(radius=1, taps=[(0, 1), (1, 0), (1, 1), (1, 2), (2, 1)], constant=0.2)


@variant("taichi_cpu", "taichi_cuda", "taichi_vulkan")
def plain(run: TaichiSession) -> Call:
    n, grid, out = run.size, run.field("grid"), run.field("out")

    @ti.kernel
    def stencil(grid: run.type_of(grid), out: run.type_of(out)):
        for i, j in grid:
            total = grid[i, j]
            if i > 0:
                total += grid[i - 1, j]
            if i < n - 1:
                total += grid[i + 1, j]
            if j > 0:
                total += grid[i, j - 1]
            if j < n - 1:
                total += grid[i, j + 1]
            out[i, j] = 0.2 * total

    return lambda: stencil(grid, out)


@variant("taichi_cpu", name="tuned", search={"rows": [4, 2]})
def on_cpu(run: TaichiSession, rows: int) -> Call:
    return cpu_sweep(run, _CROSS, rows)


@variant(
    "taichi_cuda",
    "taichi_vulkan",
    name="tuned",
    search=[{"block": 128, "rows": 4}, {"block": 128, "rows": 4, "vector_bytes": 4, "fields": True}],
)
def tiles(run: TaichiSession, **shape: int) -> Call:
    return register_tiles(run, _CROSS, **shape)
