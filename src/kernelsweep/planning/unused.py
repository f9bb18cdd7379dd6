"""Finds the files of code that a user may believe to be measured, and that are not."""

from pathlib import Path

from kernelsweep.backends.registry import all_backends
from kernelsweep.planning.algorithms import Algorithm
from kernelsweep.planning.dependencies import Tracer

_SOURCES = (
    *(".py", ".pyx", ".c", ".C", ".cc", ".cpp", ".cxx", ".cu", ".cl", ".hip", ".ispc"),
    *(".f", ".f90", ".F90", ".rs", ".go", ".jl", ".zig", ".s", ".S"),
)


def unused_sources(algorithm: Algorithm, tracer: Tracer) -> list[Path]:
    """Those that no back end takes, and that no variant on any back end depends on."""
    taken = [each for backend in all_backends().values() for each in (*backend.files, *backend.companions)]
    left = [
        path
        for path in sorted(algorithm.folder.glob("[!._]*"))
        if path.suffix in _SOURCES and not any(map(path.match, ("spec.py", *taken)))
    ]
    for variant in algorithm.variants:
        if left:
            used = tracer.trace(algorithm.sources(variant), ()).sources
            left = [path for path in left if str(path.relative_to(path.parents[2])) not in used]
    return left
