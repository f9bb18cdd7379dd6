import numpy as np

from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, ceil_div, variant

from .._plain.cuda_launch import BLOCK, over_items
from .spec import interleave

# Enough blocks for each multiprocessor that the last, partly filled wave costs little.
_BLOCKS_PER_SM = 384


def _launch(run: CudaSession, name: str, block: int = 256, unroll: int = 1, targets: int = 1) -> Call:
    kernel = run.kernel(name, BLOCK=block, UNROLL=unroll, TARGETS=targets)
    positions = run.array("positions", pack=interleave)
    accelerations = run.array("accelerations")
    arguments = (positions, accelerations, np.int32(run.size), run.inputs["softening"])
    columns = ceil_div(run.size, block * targets)
    wanted_rows = ceil_div(_BLOCKS_PER_SM * run.multiprocessors, columns) if targets > 1 else 1
    rows = min(1 << (wanted_rows - 1).bit_length(), ceil_div(run.size, block))

    def call() -> None:
        if targets > 1:
            accelerations.data.memset_async(0, accelerations.nbytes)
        kernel((columns, rows), (block,), arguments)

    return call


@variant("cuda", rung="plain")
def plain(run: CudaSession) -> Call:
    kernel = run.kernel("plain", BLOCK=BLOCK, UNROLL=1, TARGETS=1)
    arrays = (run.array("positions"), run.array("accelerations"))
    return over_items(run, kernel, run.size, *arrays, np.int32(run.size), run.inputs["softening"])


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
        {"block": 128, "unroll": 4, "targets": 6},
        {"block": 64, "unroll": 8, "targets": 2},
        {"block": 32, "unroll": 8, "targets": 2},
    ],
)
def tuned(run: CudaSession, block: int, unroll: int, targets: int) -> Call:
    return _launch(run, "tiled", block, unroll, targets)
