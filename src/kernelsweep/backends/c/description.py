"""C and C++ with SIMD and OpenMP, called from Python or by a native program."""

import re
from pathlib import Path

from kernelsweep.backends.native.describing import native_backend
from kernelsweep.core.backend import CPU_KERNEL_CLOCK, Backend, Search
from kernelsweep.core.errors import UserError

_INSPECTOR = "kernelsweep.backends.c.listings:CInspector"
_SEARCH = re.compile(r"// search (\w+):(.*)")
_NAME = re.compile(r"// variant:(.*)")
_DTYPES = re.compile(r"// dtypes:(.*)")


def _read_file(path: Path) -> tuple[str, Search, list[str]]:
    """A line `// variant: naive`, or else the file, names it. `// search TILE: 64 32` declares candidates."""
    name = path.stem.removeprefix("cpu").lstrip("_") or "tuned"
    search: Search = {}
    dtypes: list[str] = []
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        if found := _SEARCH.match(line):
            if not re.fullmatch(r"(\s+\d+)+\s*", found[2]):
                raise UserError(f"{path}, line {number}: a search lists whole numbers, as in `TILE: 64 32`")
            search[found[1]] = [int(value) for value in found[2].split()]
        elif found := _DTYPES.match(line):
            dtypes += re.findall(r"\w+", found[1])
        elif found := _NAME.match(line):
            name = found[1].strip()
            if not re.fullmatch(r"\w[\w.+-]*", name):
                raise UserError(
                    f"{path}, line {number}: a variant's name is one word, as in `// variant: naive`"
                )
    return name, search, dtypes


BACKENDS = [
    Backend(
        name="c",
        family="c",
        label="C",
        files=("cpu*.c", "cpu*.cpp"),
        takes_toolchains=True,
        read_file=_read_file,
        session="kernelsweep.backends.c:CSession",
        inspector=_INSPECTOR,
        needs=("cc",),
        kernel_timer=CPU_KERNEL_CLOCK,
        role="baseline",
        colour="#de8f05",
        marker="*",
    ),
    native_backend(
        name="c_native",
        family="c",
        label="C (no Python)",
        variants_of="c",
        session="kernelsweep.backends.c.native:NativeCSession",
        inspector=_INSPECTOR,
        needs=("cc",),
        takes_toolchains=True,
        role="baseline",
        colour="#8a5803",
        marker="*",
    ),
]
