import numpy as np

from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, ceil_div, variant

from .spec import interleave

# Enough blocks for each multiprocessor that the last, partly filled wave costs little.
_BLOCKS_PER_SM = 96
_CONSTANT_BYTES = 64 << 10


def _launch(run: CudaSession, name: str, block: int = 256, unroll: int = 1, targets: int = 1) -> Call:
    kernel = run.kernel(name, BLOCK=block, UNROLL=unroll, TARGETS=targets)
    positions = run.array("positions", pack=None if name == "plain" else interleave)
    accelerations = run.array("accelerations")
    arguments = (positions, accelerations, np.int32(run.size), run.inputs["softening"])
    columns = ceil_div(run.size, block * targets)
    wanted_rows = ceil_div(_BLOCKS_PER_SM * run.multiprocessors, columns) if targets > 1 else 1
    rows = min(1 << (wanted_rows - 1).bit_length(), ceil_div(run.size, block))

    def call() -> None:
        if rows > 1:
            accelerations.data.memset_async(0, accelerations.nbytes)
        kernel((columns, rows), (block,), arguments)

    return call


@variant("cuda", rung="plain")
def plain(run: CudaSession) -> Call:
    return _launch(run, "plain")


@variant("cuda", rung="float4")
def float4(run: CudaSession) -> Call:
    return _launch(run, "packed")


@variant("cuda", rung="shared-memory tiles")
def tiled(run: CudaSession) -> Call:
    return _launch(run, "tiled")


@variant("cuda", rung="unrolled")
def unrolled(run: CudaSession) -> Call:
    return _launch(run, "tiled", unroll=32)


@variant(
    "cuda",
    rung="register-blocked",
    search=[
        {"block": 128, "unroll": 4, "targets": 8},
        {"block": 128, "unroll": 16, "targets": 4},
    ],
)
def tuned(run: CudaSession, block: int, unroll: int, targets: int) -> Call:
    return _launch(run, "tiled", block, unroll, targets)


@variant(
    "cuda",
    rung="constant memory",
    search=[
        {"unroll": 4, "targets": 8, "share": 128},
        {"unroll": 4, "targets": 8, "share": 256},
        {"unroll": 8, "targets": 4, "share": 256},
        {"unroll": 8, "targets": 8, "share": 256},
        {"unroll": 16, "targets": 4, "share": 512},
        {"unroll": 4, "targets": 12, "share": 128},
    ],
)
def constant(run: CudaSession, unroll: int, targets: int, share: int, block: int = 128) -> Call:
    """A launch for each 64 KB of sources, after a copy of them into constant memory."""
    n, body_bytes = run.size, 4 * run.problem.itemsize
    chunk = _CONSTANT_BYTES // body_bytes
    module = run.module(
        "constant.cu", BLOCK=block, UNROLL=unroll, TARGETS=targets, SHARE=share, SOURCES=chunk
    )
    kernel, sources = module.get_function("broadcast"), module.get_global("sources")
    bodies, accelerations = run.array("positions", pack=interleave), run.array("accelerations")
    arguments = (bodies, accelerations, np.int32(n), run.inputs["softening"])

    def call() -> None:
        accelerations.data.memset_async(0, accelerations.nbytes)
        for start in range(0, n, chunk):
            count = min(chunk, n - start)
            sources.copy_from_device_async(bodies.data + start * body_bytes, count * body_bytes)
            grid = (ceil_div(n, block * targets), ceil_div(count, share))
            kernel(grid, (block,), (*arguments, np.int32(count)))

    return call
