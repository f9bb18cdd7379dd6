import math

import numpy as np

from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, ceil_div, variant

from .spec import defines


@variant("cuda", search=[{"block": 128, "matrices": 2}, {"block": 64, "matrices": 1}])
def tuned(run: CudaSession, block: int, matrices: int) -> Call:
    matrices = math.gcd(matrices, run.size)
    kernel = run.kernel("svd3", BLOCK=block, MATRICES=matrices, **defines(run.problem))
    arguments = (*(run.array(name) for name in ("matrices", "u", "s", "vt")), np.int64(run.size))
    blocks = ceil_div(run.size, block * matrices)
    return lambda: kernel((blocks,), (block,), arguments)
