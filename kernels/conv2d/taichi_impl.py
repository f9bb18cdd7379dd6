import numpy as np
import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, variant

from .._window.taichi_sweeps import Window, register_tiles, sliding_strips, vector_rows
from .spec import radius


def _square(run: TaichiSession) -> Window:
    return Window(radius(run.problem), list(np.ndindex(run.inputs["weights"].shape)))


@variant("taichi_cpu", "taichi_cuda", "taichi_vulkan")
def plain(run: TaichiSession) -> Call:
    n, reach = run.size, radius(run.problem)

    @ti.kernel
    def conv2d(grid: ti.types.ndarray(), weights: ti.types.ndarray(), out: ti.types.ndarray()):
        for i, j in out:
            total = 0.0
            for dy in range(2 * reach + 1):
                for dx in range(2 * reach + 1):
                    y, x = i + dy - reach, j + dx - reach
                    if 0 <= y < n and 0 <= x < n:
                        total += weights[dy, dx] * grid[y, x]
            out[i, j] = total

    arguments = (run.array("grid"), run.array("weights"), run.array("out"))
    return lambda: conv2d(*arguments)


@variant("taichi_cpu", name="tuned", search={"chunk": [64, 32, 128]})
def rows(run: TaichiSession, chunk: int) -> Call:
    return vector_rows(run, _square(run), chunk)


@variant(
    "taichi_cuda",
    "taichi_vulkan",
    name="tuned",
    cases=["3x3"],
    search={"across": [128], "down": [1], "rows": [8, 4, 16], "columns": [1, 2]},
)
def tiles(run: TaichiSession, **shape: int) -> Call:
    return register_tiles(run, _square(run), **shape)


@variant("taichi_cuda", "taichi_vulkan", name="tuned", cases=["7x7"], search=[{"across": 128, "down": 1, "rows": 8, "columns": 1}, {"across": 64, "down": 2, "rows": 4, "columns": 2}])
def tiles7(run: TaichiSession, **shape: int) -> Call:
    return register_tiles(run, _square(run), **shape)


@variant("taichi_cuda", "taichi_vulkan", search=[{"block": 128, "columns": 2, "batch": 2, "steps": 32}, {"block": 128, "columns": 1, "batch": 4, "steps": 16}, {"block": 128, "columns": 4, "batch": 1, "steps": 64}])
def strips(run: TaichiSession, **shape: int) -> Call:
    return sliding_strips(run, _square(run), **shape)


@variant("taichi_cuda", cases=["7x7"], search=[{"block": 128, "columns": 2, "batch": 1, "steps": 64}, {"block": 128, "columns": 1, "batch": 2, "steps": 32}, {"block": 128, "columns": 4, "batch": 2, "steps": 32}])
def strips2(run: TaichiSession, **shape: int) -> Call:
    return sliding_strips(run, _square(run), **shape)
