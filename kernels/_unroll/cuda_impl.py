from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, ceil_div, variant

from .spec import defines, items

_BLOCK = 128


@variant("cuda")
def loop(run: CudaSession) -> Call:
    kernel = run.kernel("kernel", flags=tuple(run.job.options["cuda_flags"]), **defines(run.problem))
    blocks, arguments = ceil_div(items(run.problem), _BLOCK), tuple(map(run.array, ("x", "y", "out")))
    return lambda: kernel((blocks,), (_BLOCK,), arguments)
