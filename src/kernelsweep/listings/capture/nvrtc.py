"""NVRTC through ctypes, since CuPy need not be installed and does not hand out both PTX and cubin."""

import ctypes
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from kernelsweep.listings.capture.tools import ToolError

_NAMES = ("libnvrtc.so.13", "libnvrtc.so.12")


@cache
def _library() -> ctypes.CDLL:
    with suppress(ImportError, RuntimeError):
        from cuda.pathfinder import load_nvidia_dynamic_lib

        # This is how CuPy finds it, so the listing and the timed kernel have one compiler.
        return ctypes.CDLL(load_nvidia_dynamic_lib("nvrtc").abs_path)
    folders = [folder for entry in sys.path for folder in Path(entry).glob("nvidia/*/lib")]
    for path in (folder / name for name in _NAMES for folder in folders):
        with suppress(OSError):
            # NVRTC opens its built-ins by name, and a wheel's folder is on no search path.
            for builtins in path.parent.glob(f"libnvrtc-builtins.so{path.suffix}.*"):
                ctypes.CDLL(str(builtins))
            return ctypes.CDLL(str(path))
    for name in _NAMES:
        with suppress(OSError):
            return ctypes.CDLL(name)
    raise ToolError("NVRTC is not installed")


def version() -> str:
    major, minor = ctypes.c_int(), ctypes.c_int()
    _library().nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    return f"{major.value}.{minor.value}"


def _fetch(program: ctypes.c_void_p, what: str) -> bytes:
    size = ctypes.c_size_t()
    getattr(_library(), f"nvrtcGet{what}Size")(program, ctypes.byref(size))
    content = ctypes.create_string_buffer(size.value)
    getattr(_library(), f"nvrtcGet{what}")(program, content)
    return content.raw


def compile_file(path: Path, flags: Sequence[str]) -> tuple[str, bytes]:
    """The PTX and the cubin."""
    library, program = _library(), ctypes.c_void_p()
    library.nvrtcCreateProgram(ctypes.byref(program), path.read_bytes(), path.name.encode(), 0, None, None)
    try:
        options = (ctypes.c_char_p * len(flags))(*(flag.encode() for flag in flags))
        if library.nvrtcCompileProgram(program, len(flags), options):
            log = _fetch(program, "ProgramLog").rstrip(b"\0").decode(errors="replace")
            raise ToolError(f"NVRTC failed: {' '.join(log.split())[:300]}")
        return _fetch(program, "PTX").rstrip(b"\0").decode(), _fetch(program, "CUBIN")
    finally:
        library.nvrtcDestroyProgram(ctypes.byref(program))
