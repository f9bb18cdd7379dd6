import numpy as np

from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, variant

from . import scene


@variant("cuda", search=[{"block": 256, "shares": 4}, {"block": 64, "shares": 2}])
def tuned(run: CudaSession, block: int, shares: int) -> Call:
    kernel = run.kernel("pathtrace", BLOCK=block, **scene.DEFINES)
    image, shares = run.array("image"), min(shares, run.size)
    arguments = (run.array("spheres"), run.array("colours"), run.array("finishes"), image, np.int32(run.size))

    def call() -> None:
        if shares > 1:
            image.data.memset_async(0, image.nbytes)
        kernel((scene.PIXELS // block, shares), (block,), arguments)

    return call
