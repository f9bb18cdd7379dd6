"""Our own CUDA kernels: PTX and SASS, from the compiler and flags that CuPy used."""

from pathlib import Path
from typing import Any

from kernelsweep.backends import INCLUDE
from kernelsweep.core.spec import Call
from kernelsweep.explain.inspector import Inspector
from kernelsweep.explain.listing import Listing, gpu_listings
from kernelsweep.suite.kernel_cell import Bench
from kernelsweep.toolchain import nvrtc


def module_listings(path: Path, flags: tuple[str, ...], arch: str, notes: list[str]) -> list[Listing]:
    # CuPy adds -ftz=true to every build.
    ptx, cubin = nvrtc.compile_file(path, [*flags, "-ftz=true", f"-arch=sm_{arch}", f"-I{INCLUDE}"])
    return gpu_listings(ptx, cubin, notes)


def _cupys_headers() -> tuple[str, ...]:
    """The flags with which CuPy finds its own headers and the toolkit's."""
    from cupy._core.core import assemble_cupy_compiler_options

    return tuple(flag for flag in assemble_cupy_compiler_options(()) if flag.startswith("-I"))


class CudaInspector(Inspector):
    def listings(self, bench: Bench, call: Call) -> list[Listing]:
        session: Any = bench.session
        arch = f"{self.job.details['major']}{self.job.details['minor']}"
        return [
            listing
            for file, flags in session.modules
            for listing in module_listings(
                bench.algorithm.folder / file, (*flags, *_cupys_headers()), arch, self.notes
            )
        ]


INSPECTOR = CudaInspector
