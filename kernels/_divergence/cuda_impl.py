from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, variant

from .spec import defines

_BLOCK = 256


@variant("cuda")
def branches(run: CudaSession) -> Call:
    kernel = run.kernel("kernel", flags=tuple(run.job.options["cuda_flags"]), **defines(run.problem))
    arguments = (run.inputs["steps"], run.array("words"), run.array("out"))
    return lambda: kernel((run.size // _BLOCK,), (_BLOCK,), arguments)
