"""Our own CUDA kernels: PTX and SASS, from the compiler and flags that CuPy uses."""

from typing import Any

import numpy as np

from kernelsweep.backends import INCLUDE
from kernelsweep.backends.cupy import cupy
from kernelsweep.commands.explain.inspector import Inspector
from kernelsweep.commands.explain.listing import Listing, gpu_listings
from kernelsweep.core.spec import Call
from kernelsweep.toolchain import nvrtc
from kernelsweep.workers.kernel_cell import Harness

_ADDED_BY_CUPY = ("-ftz=true", "--device-as-default-execution-space")


class CudaInspector(Inspector):
    def listings(self, harness: Harness, call: Call) -> list[Listing]:
        session: Any = harness.session
        added = [*_ADDED_BY_CUPY, f"-arch=sm_{self.job.details['major']}{self.job.details['minor']}"]
        added += ["--pre-include=cuda_fp16.h"] * (session.dtype == np.float16)
        listings = []
        for file, flags in session.modules:
            options = cupy._core.core.assemble_cupy_compiler_options((*flags, f"-I{INCLUDE}"))
            ptx, cubin = nvrtc.compile_file((harness.algorithm.folder / file).resolve(), [*options, *added])
            listings += gpu_listings(ptx, cubin, self.notes)
        return listings


INSPECTOR = CudaInspector
