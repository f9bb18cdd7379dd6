import numpy as np

from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, variant

from .._plain.cuda_launch import over_items
from . import scene


@variant("cuda")
def plain(run: CudaSession) -> Call:
    kernel = run.kernel("pathtrace", "cuda_plain.cu", **scene.DEFINES)
    arrays = map(run.array, ("spheres", "colours", "finishes", "image"))
    return over_items(run, kernel, scene.PIXELS, *arrays, np.int32(run.size))
