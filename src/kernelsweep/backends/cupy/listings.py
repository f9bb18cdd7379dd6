"""Our own CUDA kernels: PTX and SASS, from the compiler and flags that CuPy uses."""

from kernelsweep.backends.cupy import CompilesCuda
from kernelsweep.backends.inspector import Inspector, Listing, gpu_listings
from kernelsweep.core.spec import Call


class CudaInspector(Inspector):
    def listings(self, session: CompilesCuda, call: Call) -> list[Listing]:
        listings = []
        for file, flags in session.modules:
            listings += gpu_listings(*session.compile_as_cupy(file, flags), self.notes)
        return listings
