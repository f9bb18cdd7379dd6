import numpy as np

from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, ceil_div, variant

from .spec import depth


@variant("cuda", search=[{"block": 256, "packs": 2}, {"block": 256, "packs": 1}, {"block": 1024, "packs": 1}])
def tuned(run: CudaSession, block: int, packs: int) -> Call:
    kernel = run.kernel("saxpy", BLOCK=block, PACKS=packs, DEPTH=depth(run.problem))
    whole, rest = divmod(run.size * run.problem.itemsize, 16)
    blocks = ceil_div(whole, block * packs) + bool(rest)
    arguments = (run.inputs["a"], run.array("x"), run.array("y"), np.int64(run.size))
    return lambda: kernel((blocks,), (block,), arguments)
