"""Finds the files of code that a user may believe to be measured, and that are not."""

import re
from pathlib import Path

from kernelsweep.backends.registry import all_backends
from kernelsweep.suite.algorithms import Algorithm
from kernelsweep.suite.scanning import scan

_HEADERS = (".h", ".hpp", ".cuh")
_SOURCES = (
    *(".py", ".pyx", ".c", ".C", ".cc", ".cpp", ".cxx", ".cu", ".cl", ".hip", ".ispc"),
    *(".f", ".f90", ".F90", ".rs", ".go", ".jl", ".zig", ".s", ".S"),
)


def _mentions(text: str, path: Path) -> bool:
    if path.suffix == ".py" and path.stem in text:
        return bool(re.search(rf"\b(from|import)\b.*\b{re.escape(path.stem)}\b", text)) or path.name in text
    return path.name in text


def unused_sources(algorithm: Algorithm) -> list[Path]:
    """Those that no back end takes, and that no other file here or in a shared folder names."""
    folder = algorithm.folder
    taken = [each for backend in all_backends().values() for each in (*backend.files, *backend.companions)]
    left = [
        path
        for path in sorted(folder.glob("[!._]*"))
        if path.suffix in _SOURCES
        and path not in algorithm.declared[0]
        and not any(map(path.match, ("spec.py", *taken)))
    ]
    near = [*folder.glob("*"), *folder.parent.glob("_*/*")] if left else []
    for user in (path for path in near if path.suffix in (*_SOURCES, *_HEADERS) and path.is_file()):
        text = user.read_text(errors="replace") if left else ""
        left = [path for path in left if path == user or not _mentions(text, path)]
    # Parsing is slow, but finds a name that an f-string makes.
    globs = [name for user in folder.glob("*.py") if left for name in scan(user).names if "*" in name]
    return [path for path in left if not any(map(path.match, globs))]
