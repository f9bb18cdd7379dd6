"""How the GPU kernels, CUDA's and Taichi's alike, divide c among blocks and threads."""

from dataclasses import dataclass

from kernelsweep.plugin import Problem, ceil_div

# About one for each multiprocessor of a large GPU.
_FEWEST_BLOCKS = 128


@dataclass(frozen=True)
class Tiling:
    """A block has `rows` x `columns` of c, and takes slices of a and b that are `depth` deep."""

    block: int
    rows: int
    columns: int
    thread_rows: int
    thread_columns: int
    depth: int


def fit(problem: Problem, threads: list[int], per_thread: list[int]) -> Tiling:
    """`per_thread` is for a large product in float32. It shrinks to fill a GPU, and halves in float64."""
    (down, across), (thread_rows, thread_columns), n = threads, per_thread, problem.size
    while ceil_div(n, down * thread_rows) * ceil_div(n, across * thread_columns) < _FEWEST_BLOCKS:
        if thread_rows > thread_columns:
            thread_rows //= 2
        elif thread_columns > 4:
            thread_columns //= 2
        else:
            break
    thread_rows = thread_rows * 32 // problem.width
    block, rows, columns = down * across, down * thread_rows, across * thread_columns
    # Deep enough for every thread to fetch 16 bytes of each matrix.
    depth = max(8, block * 16 // problem.itemsize // min(rows, columns))
    return Tiling(block, rows, columns, thread_rows, thread_columns, depth)
