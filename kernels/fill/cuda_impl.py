from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, ceil_div, variant


@variant("cuda", search=[{"block": 256, "packs": 1}, {"block": 128, "packs": 2}])
def tuned(run: CudaSession, block: int, packs: int) -> Call:
    kernel = run.kernel("fill", BLOCK=block, PACKS=packs, COUNT=run.size)
    blocks = ceil_div(run.size * run.problem.itemsize, 16 * block * packs)
    arguments = (run.array("out"), run.inputs["value"])
    return lambda: kernel((blocks,), (block,), arguments)
