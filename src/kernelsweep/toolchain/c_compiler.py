"""Builds native code, by default with the system's C compiler (`CC`, or cc)."""

import ctypes
import os
import platform
import re
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from kernelsweep.core import read_log

# The config's compilers stand in for the one that this probe describes.
PROBE = "cc"
_SETS_FLUSH_TO_ZERO = ("-ffast-math", "-Ofast", "-funsafe-math-optimizations", "-ffp-model=fast")


class Toolchain(TypedDict):
    """One of the config's `toolchains`, as found. `libs` are arguments for the linker."""

    cc: list[str]
    flags: list[str]
    libs: list[str]
    version: str


def command() -> list[str]:
    return shlex.split(os.environ.get("CC") or "cc")


def _library_folders(arguments: Sequence[str]) -> list[Path]:
    return [Path(folder) for folder in re.findall("^-L\n?(.+)", "\n".join(arguments), re.MULTILINE)]


def flags_for(toolchain: Toolchain, language: str) -> list[str]:
    """A `-std=` is for the files of its own language alone."""
    return [
        flag
        for flag in toolchain["flags"]
        if not flag.startswith("-std=") or ("++" in flag) == (language == "c++")
    ]


def version(compiler: Sequence[str]) -> str:
    return run_compiler(["--version"], compiler=compiler).partition("\n")[0]


def link_arguments(toolchain: Toolchain) -> list[str]:
    """Flags such as -flto and -L are needed again. The loader must find what the linker found."""
    arguments = [
        flag for flag in (*toolchain["flags"], *toolchain["libs"]) if flag not in _SETS_FLUSH_TO_ZERO
    ]
    shared = [Path(name) for name in toolchain["libs"] if name[0] != "-" and ".so" in Path(name).suffixes]
    folders = [*_library_folders(arguments), *(path.parent for path in shared)]
    return [*arguments, *(f"-Wl,-rpath,{folder.absolute()}" for folder in folders)]


def native_flags() -> list[str]:
    """Flags that target this CPU with its widest vectors."""
    if platform.machine() == "x86_64":
        return ["-march=native", "-mprefer-vector-width=512"]
    return ["-mcpu=native"]


def run_compiler(
    arguments: Sequence[str], source: str | None = None, compiler: Sequence[str] | None = None
) -> str:
    """The compiler's standard output. A failure raises with its first error lines."""
    done = subprocess.run(
        [*(compiler or command()), *arguments], input=source, capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        errors = [line for line in done.stderr.splitlines() if re.search("error|undefined|cannot find", line)]
        name = Path(compiler[0]).name if compiler else "the C compiler"
        raise RuntimeError(f"{name} failed: " + ("; ".join(errors[:3]) or done.stderr.strip()))
    return done.stdout


def _log_includes(rule: Path) -> None:
    """The tools' own lists also cover a static compiler, and one that works in a server."""
    for name in re.findall(r"(?:\\[ #]|[^\s\\])+", rule.read_text(errors="surrogateescape"))[1:]:
        read_log.note_file(read_log.OPENED, re.sub(r"\\(.)", r"\1", name).replace("$$", "$"))


def build_library(
    source: str | Path,
    library: Path,
    flags: Sequence[str],
    link_flags: Sequence[str] = (),
    compiler: Sequence[str] | None = None,
    language: str = "c",
) -> None:
    """Compile a file, or C text, into a shared library. `flags` must ask for position-independent code."""
    compiled, rule = library.with_name(f"{library.name}.o"), library.with_name(f"{library.name}.d")
    arguments, text = ([str(source)], None) if isinstance(source, Path) else (["-x", language, "-"], source)
    run_compiler([*flags, "-MD", "-MF", str(rule), "-c", *arguments, "-o", str(compiled)], text, compiler)
    _log_includes(rule)
    # Linking apart keeps -ffast-math from switching the whole process to flush-to-zero.
    linking = ["-shared", str(compiled), "-o", str(library), *link_flags, "-Xlinker", "--trace"]
    for line in run_compiler(linking, compiler=compiler).splitlines():
        read_log.note_file(read_log.OPENED, re.sub(r"\([^/]*\)$", "", line))  # without an archive's member


def compile_text(
    source: str,
    flags: Sequence[str],
    link_flags: Sequence[str] = (),
    compiler: Sequence[str] | None = None,
    language: str = "c",
) -> bytes:
    """C or C++ text as a shared library."""
    runtime = ["-lstdc++", "-lm"] if language == "c++" else ["-lm"]
    link_flags = [*link_flags, *runtime, "-Wl,--no-undefined"]
    with tempfile.TemporaryDirectory(prefix="kernelsweep-") as folder:
        library = Path(folder, "kernel.so")
        build_library(source, library, [*flags, "-fPIC"], link_flags, compiler, language)
        return library.read_bytes()


def load_binary(binary: bytes) -> ctypes.CDLL:
    """Each load has statics of its own."""
    with tempfile.TemporaryDirectory(prefix="kernelsweep-") as folder:
        Path(folder, "kernel.so").write_bytes(binary)
        return ctypes.CDLL(str(Path(folder, "kernel.so")))


def load_library(source: str, flags: Sequence[str], link_flags: Sequence[str] = ()) -> ctypes.CDLL:
    return load_binary(compile_text(source, flags, link_flags))
