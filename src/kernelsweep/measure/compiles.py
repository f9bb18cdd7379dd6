"""Tells whether a call ran one of the just-in-time compilers."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

# The function through which each compiler goes, with its module.
_COMPILERS = {
    ("transform_tree", "taichi.lang.ast.transform"): "Taichi",
    ("compile_extra", "numba.core.compiler"): "Numba",
    ("_compile_module_with_cache", "cupy.cuda.compiler"): "CuPy",
    ("compile", "triton.compiler.compiler"): "Triton",
    ("_compile", "torch._dynamo.convert_frame"): "torch.compile",
    ("compile_or_get_cached", "jax._src.compiler"): "JAX",
}


@contextmanager
def watching_compilers() -> Iterator[set[str]]:
    """The set gets the name of each compiler that runs within the block. Python is slower there."""
    found: set[str] = set()

    def note(frame: FrameType, event: str, _: object) -> None:
        if compiler := _COMPILERS.get((frame.f_code.co_name, frame.f_globals.get("__name__", ""))):
            found.add(compiler)

    profiler = sys.getprofile()
    if any(module in sys.modules for _, module in _COMPILERS) and not profiler:
        sys.setprofile(note)
    try:
        yield found
    finally:
        if not profiler:
            sys.setprofile(None)
