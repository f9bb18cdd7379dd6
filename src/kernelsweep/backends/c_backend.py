"""C with SIMD and OpenMP."""

import re
from pathlib import Path
from typing import Any

from kernelsweep.core.backend import CPU_KERNEL_CLOCK, Backend
from kernelsweep.core.errors import UserError

_SEARCH = re.compile(r"// search (\w+):(.*)")


def _read_file(path: Path) -> tuple[str, dict[str, list[Any]]]:
    """A variant is named by its file, and a line such as `// search TILE: 64 32` declares candidates."""
    search: dict[str, list[Any]] = {}
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        if found := _SEARCH.match(line):
            if not re.fullmatch(r"(\s+\d+)+\s*", found[2]):
                raise UserError(f"{path}, line {number}: a search lists whole numbers, as in `TILE: 64 32`")
            search[found[1]] = [int(value) for value in found[2].split()]
    return path.stem.removeprefix("cpu").lstrip("_") or "tuned", search


BACKENDS = [
    Backend(
        name="c",
        family="c",
        label="C",
        files=("cpu*.c",),
        read_file=_read_file,
        session="kernelsweep.backends.c:CSession",
        needs=("cc",),
        kernel_timer=CPU_KERNEL_CLOCK,
        role="baseline",
        colour="#de8f05",
        marker="*",
    )
]
