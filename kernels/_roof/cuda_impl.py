from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, variant

from .spec import defines, elements

_BLOCK = 256
_PER_THREAD = {"fma": 8, "read": 16}


@variant("cuda")
def tuned(run: CudaSession) -> Call:
    case = run.problem.case
    per_thread = _PER_THREAD.get(case, 1)
    lanes = 1 if case == "fma" else 16 // run.problem.itemsize
    kernel = run.kernel("roof", BLOCK=_BLOCK, PER_THREAD=per_thread, **defines(run.problem))
    blocks = elements(run.problem) // (_BLOCK * per_thread * lanes)
    out = run.array("out")
    arguments = (run.inputs["a"], run.array("x"), run.array("y"), out)

    def call() -> None:
        if case == "read":
            out.data.memset_async(0, out.nbytes)
        kernel((blocks,), (_BLOCK,), arguments)

    return call
