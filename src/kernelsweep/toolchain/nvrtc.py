"""NVRTC, for code that CuPy does not launch: it gives both PTX and cubin, and needs no GPU."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kernelsweep.core.spec import Problem
from kernelsweep.toolchain.tools import ToolError

FLUSH_TO_ZERO = "-ftz=true"  # CuPy adds it to every build
_NARROW_FLOATS = {
    "float16": ("__half", "cuda_fp16.h"),
    "bfloat16": ("__nv_bfloat16", "cuda_bf16.h"),
    "float8_e4m3fn": ("__nv_fp8_e4m3", "cuda_fp8.h"),
}


def kernel_flags(
    problem: Problem, fast_math: bool, own_flags: Sequence[str], defines: Mapping[str, object]
) -> tuple[str, ...]:
    """What a variant's CUDA file is compiled with."""
    real, header = _NARROW_FLOATS.get(problem.type_name, (problem.c_type, ""))
    macros = {"real": real, "WIDTH": problem.width, f"DTYPE_{problem.type_name}": 1, **defines}
    flags = ["--std=c++17", "--use_fast_math"] if fast_math else ["--std=c++17"]
    if header:
        flags.append(f"--pre-include={header}")
    return (*flags, *own_flags, *(f"-D{macro}={value}" for macro, value in macros.items()))


def _library() -> Any:
    """cuda.bindings finds the library as CuPy does, so a listing and its timed kernel have one compiler."""
    try:
        from cuda.bindings import nvrtc

        nvrtc.nvrtcVersion()
    except (ImportError, RuntimeError) as error:
        raise ToolError("NVRTC is not installed") from error
    return nvrtc


def version() -> str:
    _, major, minor = _library().nvrtcVersion()
    return f"{major}.{minor}"


def _fetch(program: Any, what: str) -> bytes:
    _, size = getattr(_library(), f"nvrtcGet{what}Size")(program)
    content = bytearray(size)
    getattr(_library(), f"nvrtcGet{what}")(program, content)
    return bytes(content)


def compile_file(path: Path, flags: Sequence[str]) -> tuple[str, bytes]:
    """The PTX and the cubin."""
    library = _library()
    _, program = library.nvrtcCreateProgram(path.read_bytes(), path.name.encode(), 0, [], [])
    try:
        options = [flag.encode() for flag in (*flags, f"-I{path.parent}")]
        (status,) = library.nvrtcCompileProgram(program, len(options), options)
        if status:
            log = _fetch(program, "ProgramLog").rstrip(b"\0").decode(errors="replace")
            raise ToolError(f"NVRTC failed: {' '.join(log.split())[:300]}")
        return _fetch(program, "PTX").rstrip(b"\0").decode(), _fetch(program, "CUBIN")
    finally:
        library.nvrtcDestroyProgram(program)
