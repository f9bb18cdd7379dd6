from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, ceil_div, variant

from .tiling import fit


@variant(
    "cuda",
    search=[{"threads": [8, 16], "per_thread": [16, 8]}, {"threads": [16, 16], "per_thread": [8, 8]}],
)
def tuned(run: CudaSession, threads: list[int], per_thread: list[int]) -> Call:
    tiling = fit(run.problem, threads, per_thread)
    kernel = run.kernel(
        "gemm",
        SIDE=run.size,
        ROWS=tiling.rows,
        COLUMNS=tiling.columns,
        THREAD_ROWS=tiling.thread_rows,
        THREAD_COLUMNS=tiling.thread_columns,
        DEPTH=tiling.depth,
    )
    grid = (ceil_div(run.size, tiling.columns), ceil_div(run.size, tiling.rows))
    arguments = tuple(run.array(name) for name in "abc")
    return lambda: kernel(grid, (tiling.block,), arguments)
