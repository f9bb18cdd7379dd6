from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, variant

from . import tensor
from .spec import defines
from .streams import elements

_BLOCK = 256
_PER_THREAD = {"fma": 8, "read": 16, "cache": 16}


def _on_tensor_cores(run: CudaSession) -> Call:
    params = run.problem.params
    flags = ("-arch=sm_90a",) if params["instruction"] == "wgmma" else ()
    kernel = run.kernel("roof", "tensor.cu", flags=flags, **defines(run.problem))
    arguments = (run.array("a"), run.array("b"), run.array("out"))
    return lambda: kernel((params["blocks"],), (tensor.BLOCK,), arguments)


@variant("cuda")
def tuned(run: CudaSession) -> Call:
    case = run.problem.case
    if case == "tensor":
        return _on_tensor_cores(run)
    per_thread = _PER_THREAD.get(case, 1)
    kernel = run.kernel("roof", BLOCK=_BLOCK, PER_THREAD=per_thread, **defines(run.problem))
    if case == "cache":
        grid = (run.size // (_BLOCK * per_thread * 16), run.problem.params["passes"])
    else:
        lanes = 1 if case == "fma" else 16 // run.problem.itemsize
        grid = (elements(run.problem) // (_BLOCK * per_thread * lanes), 1)
    out = run.array("out")
    arguments = (run.inputs["a"], run.array("x"), run.array("y"), out)

    def call() -> None:
        if case in ("read", "cache"):
            out.data.memset_async(0, out.nbytes)
        kernel(grid, (_BLOCK,), arguments)

    return call
