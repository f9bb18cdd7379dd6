from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, ceil_div, variant


@variant(
    "cuda",
    search=[
        {"tile": [128, 128], "per_thread": [16, 8], "stages": 4, "resident": 2},
        {"tile": [128, 128], "per_thread": [8, 8], "stages": 4, "resident": 2},
        {"tile": [32, 64], "per_thread": [4, 4], "stages": 4, "resident": 4},
    ],
)
def tuned(run: CudaSession, tile: list[int], per_thread: list[int], stages: int, resident: int) -> Call:
    """The shapes are for float32. In float64 they have half the rows, to fit the same registers."""
    rows, thread_rows = (count * 32 // run.problem.width for count in (tile[0], per_thread[0]))
    columns, thread_columns = tile[1], per_thread[1]
    kernel = run.kernel(
        "gemm",
        SIDE=run.size,
        ROWS=rows,
        COLUMNS=columns,
        THREAD_ROWS=thread_rows,
        THREAD_COLUMNS=thread_columns,
        DEPTH=8,
        STAGES=stages if run.problem.width == 32 else 3,
        RESIDENT=resident,
        ORDER=0,
        STORE=1,
    )
    grid = (ceil_div(run.size, columns), ceil_div(run.size, rows))
    block = (rows // thread_rows * (columns // thread_columns),)
    arguments = tuple(run.array(name) for name in "abc")
    return lambda: kernel(grid, block, arguments)
