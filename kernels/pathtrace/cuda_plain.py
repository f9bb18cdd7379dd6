import numpy as np

from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call, variant

from .._plain.cuda_launch import over_items
from . import scene


@variant("cuda")
def plain(run: CudaSession) -> Call:
    arrays = map(run.array, ("spheres", "colours", "finishes", "image"))
    return over_items(run, "pathtrace", scene.PIXELS, *arrays, np.int32(run.size), **scene.DEFINES)
