from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, Skip, variant

from .._layout.padding import padded
from .tiling import Tiling, divide, for_threads

_TENSOR_DEPTH = 16


def _launch(
    run: CudaSession, file: str, tiling: Tiling, block: int, shared_bytes: int = 0, **macros: int
) -> Call:
    macros |= {name.upper(): value for name, value in vars(tiling).items()}
    kernel = run.kernel("gemm", file, shared_bytes=shared_bytes, **macros)
    a, b, c = (run.array(name, **padded(run.size, tiling.pitch, tiling.pitch)) for name in "abc")
    zeroed = c[tiling.first_zeroed_row :] if tiling.shared else None

    def call() -> None:
        if zeroed is not None:
            zeroed.data.memset_async(0, zeroed.nbytes)
        kernel((tiling.blocks,), (block,), (a, b, c), shared_mem=shared_bytes)

    return call


def _in_registers(run: CudaSession, threads: list[int], per_thread: list[int], places: int) -> Call:
    tiling = for_threads(run.problem, threads, per_thread, places)
    sums = {"THREAD_ROWS": tiling.rows // threads[0], "THREAD_COLUMNS": per_thread[1]}
    return _launch(run, "cuda.cu", tiling, threads[0] * threads[1], **sums)


def _on_tensor_cores(
    run: CudaSession, warps: list[int], per_warp: list[int], stages: int, resident: int, places: int
) -> Call:
    if run.job.details["major"] < 8:
        raise Skip("tensor cores take float64 from compute capability 8.0 on")
    rows, columns = warps[0] * per_warp[0], warps[1] * per_warp[1]
    stage_bytes = 8 * (rows * (_TENSOR_DEPTH + 4) + _TENSOR_DEPTH * (columns + 4))
    macros = {"WARP_ROWS": per_warp[0], "WARP_COLUMNS": per_warp[1], "STAGES": stages, "RESIDENT": resident}
    tiling = divide(run.size, rows, columns, _TENSOR_DEPTH, places)
    return _launch(run, "tensor.cu", tiling, 32 * warps[0] * warps[1], stages * stage_bytes, **macros)


@variant(
    "cuda",
    widths=[32],
    search=[
        {"threads": [8, 16], "per_thread": [16, 8], "resident": 2},
        {"threads": [8, 8], "per_thread": [8, 8], "resident": 6},
        {"threads": [8, 8], "per_thread": [4, 4], "resident": 4},
    ],
)
@variant(
    "cuda",
    widths=[64],
    search=[
        {"threads": [8, 16], "per_thread": [16, 8], "resident": 2},
        {"warps": [2, 4], "per_warp": [64, 32], "stages": 4, "resident": 1},
        {"warps": [2, 2], "per_warp": [32, 32], "stages": 3, "resident": 3, "split": False},
        {"warps": [2, 2], "per_warp": [16, 16], "stages": 4, "resident": 4, "split": False},
    ],
)
def tuned(run: CudaSession, resident: int, split: bool = True, **shape: list[int]) -> Call:
    """`resident` blocks fit a multiprocessor. With `split`, they share the tiles of a last, short wave."""
    places = resident * run.multiprocessors if split else 1
    if "warps" in shape:
        return _on_tensor_cores(run, **shape, resident=resident, places=places)
    return _in_registers(run, **shape, places=places)
