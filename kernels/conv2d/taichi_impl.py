import numpy as np
import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, variant

from .._window.taichi_sweeps import Window, cpu_sweep, register_tiles, sliding_strips
from .spec import radius


def _square(run: TaichiSession) -> Window:
    reach = radius(run.problem)
    return Window(reach, list(np.ndindex(2 * reach + 1, 2 * reach + 1)))


@variant("taichi_cpu", "taichi_cuda", "taichi_vulkan")
def plain(run: TaichiSession) -> Call:
    n, reach = run.size, radius(run.problem)
    grid, weights, out = run.field("grid"), run.field("weights"), run.field("out")

    @ti.kernel
    def conv2d(grid: run.type_of(grid), weights: run.type_of(weights), out: run.type_of(out)):
        for i, j in out:
            total = 0.0
            for dy, dx in ti.static(ti.ndrange(2 * reach + 1, 2 * reach + 1)):
                y, x = i + dy - reach, j + dx - reach
                if 0 <= y < n and 0 <= x < n:
                    total += weights[dy, dx] * grid[y, x]
            out[i, j] = total

    return lambda: conv2d(grid, weights, out)


@variant("taichi_cpu", name="tuned")
def on_cpu(run: TaichiSession) -> Call:
    return cpu_sweep(run, _square(run), rows=4)


@variant(
    "taichi_cuda",
    "taichi_vulkan",
    name="tuned",
    cases=["3x3"],
    search=[{"block": 256, "rows": 4}, {"block": 128, "rows": 8, "vector_bytes": 4, "fields": True}],
)
def tiles(run: TaichiSession, **shape: int) -> Call:
    return register_tiles(run, _square(run), **shape)


@variant(
    "taichi_cuda",
    "taichi_vulkan",
    name="tuned",
    cases=["7x7"],
    search=[
        {"block": 64, "batch": 5, "most_steps": 26},
        {"block": 128, "rows": 8, "vector_bytes": 4, "fields": True},
    ],
)
def strips_or_tiles(run: TaichiSession, **shape: int) -> Call:
    return (sliding_strips if "batch" in shape else register_tiles)(run, _square(run), **shape)
