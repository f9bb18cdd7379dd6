"""Finds the config's compilers and libraries, and tries them before anything is measured."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from kernelsweep.core.errors import UserError, say
from kernelsweep.core.local_names import with_local_paths
from kernelsweep.core.text import listed
from kernelsweep.planning.schema import ToolchainSettings
from kernelsweep.toolchain import c_compiler
from kernelsweep.toolchain.c_compiler import Toolchain

_TRIAL = "#include <omp.h>\nint threads(void) { return omp_get_max_threads(); }"
_IGNORED = {
    "CFLAGS": "flags",
    "CXXFLAGS": "flags",
    "CPPFLAGS": "flags",
    "LDFLAGS": "libs",
    "LDLIBS": "libs",
    "CXX": "cc",
}
_COMPILER = re.compile(r"(cc|gcc|clang|icx|nvc|armclang)(-\d+)?")
_LIBRARY_FILE = re.compile(r".*/.*|.*\.(a|o|so[.\d]*)")


def say_ignored_variables() -> None:
    if names := [name for name in _IGNORED if os.environ.get(name)]:
        keys = dict.fromkeys(f"toolchains.<name>.{_IGNORED[name]}" for name in names)
        say(f"{listed(names)} {'are' if names[1:] else 'is'} ignored; set {listed(keys)} instead")


def _installed_compilers() -> list[str]:
    paths = (path for folder in os.get_exec_path() for path in Path(folder).glob("*c*"))
    return sorted({path.name for path in paths if _COMPILER.fullmatch(path.name)})


def _link_arguments(libs: list[str]) -> Iterator[str]:
    """A bare name, such as `openblas`, is a library's."""
    for before, word in zip(["", *libs], libs, strict=False):
        is_name = word[0] != "-" and before not in ("-L", "-l") and not _LIBRARY_FILE.fullmatch(word)
        yield f"-l{word}" if is_name else word


def find_toolchain(name: str, settings: ToolchainSettings) -> Toolchain:
    key, cc = f"config key toolchains.{name}", with_local_paths(settings.cc) or c_compiler.command()
    try:
        version = c_compiler.version(cc)
    except (OSError, RuntimeError):
        valid = ", ".join(_installed_compilers()) or "none"
        raise UserError(f"{key}.cc: '{shlex.join(cc)}' cannot be run (compilers on PATH: {valid})") from None
    libs = [*_link_arguments(with_local_paths(settings.libs))]
    found = Toolchain(cc=cc, flags=with_local_paths(settings.flags), libs=libs, version=version)

    def failure(trial: Toolchain) -> str:
        flags = [*c_compiler.native_flags(), "-fopenmp", *c_compiler.flags_for(trial, "c")]
        try:
            c_compiler.compile_text(_TRIAL, flags, ["-fopenmp", *c_compiler.link_arguments(trial)], cc)
        except (RuntimeError, OSError) as error:
            return str(error)
        return ""

    if cause := failure(found):
        if bare := failure({**found, "flags": [], "libs": []}):
            raise UserError(f"{key}.cc: it cannot build with OpenMP: {bare}")
        raise UserError(f"{key}.{'flags' if failure({**found, 'libs': []}) else 'libs'}: {cause}")
    return found
