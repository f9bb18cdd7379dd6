"""Runs the system's C compiler (`CC`, or cc)."""

import ctypes
import os
import platform
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path


def command() -> list[str]:
    return shlex.split(os.environ.get("CC") or "cc")


def native_flags() -> list[str]:
    """Flags that target this CPU with its widest vectors."""
    if platform.machine() == "x86_64":
        return ["-march=native", "-mprefer-vector-width=512"]
    return ["-mcpu=native"]


def run_compiler(arguments: Sequence[str], source: str | None = None) -> str:
    """The compiler's standard output. A failure raises with its first error lines."""
    done = subprocess.run(
        [*command(), *arguments], input=source, capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        errors = [line for line in done.stderr.splitlines() if "error" in line or "undefined" in line]
        raise RuntimeError("the C compiler failed: " + ("; ".join(errors[:3]) or done.stderr.strip()))
    return done.stdout


def load_library(source: str, flags: Sequence[str], link_flags: Sequence[str] = ()) -> ctypes.CDLL:
    """Compile C text into a shared library and load it."""
    with tempfile.TemporaryDirectory(prefix="kernelsweep-") as folder:
        compiled, library = str(Path(folder, "kernel.o")), str(Path(folder, "kernel.so"))
        run_compiler([*flags, "-fPIC", "-c", "-x", "c", "-", "-o", compiled], source)
        # Linking apart keeps -ffast-math from switching the whole process to flush-to-zero.
        run_compiler(["-shared", compiled, "-o", library, *link_flags, "-lm", "-Wl,--no-undefined"])
        return ctypes.CDLL(library)
