"""The environment variables that can change a result, as they enter a key."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from kernelsweep.core.files import digest, file_digest

# A cell sets or clears these itself.
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "GOTO_NUM_THREADS")
PLACEMENT_VARIABLES = ("OMP_THREAD_LIMIT", "OMP_DYNAMIC", "OMP_PLACES", "OMP_PROC_BIND", "GOMP_CPU_AFFINITY")
# These say where things are, or which device to take: what is found there has an identity of its own.
_NO_SETTING = re.compile(
    r".*_(HOME|PATH|DIR|ROOT|VERSION|VISIBLE_DEVICES|DEVICE_ORDER|LICENSE\w*)|OMPI_MCA_(plm|ras)_.*"
)


def _preloaded(value: str) -> str:
    paths = [Path(name) for name in re.split("[: ]", value) if name]
    return " ".join(f"{path.name}:{file_digest(path)}" if path.is_file() else path.name for path in paths)


def _libraries_on_path(value: str) -> str:
    """By name and size, which spares reading gigabytes. The folders' own names play no part."""
    paths = [path for folder in value.split(":") if folder for path in sorted(Path(folder).glob("*.so*"))]
    sizes = [[path.name, path.stat().st_size] for path in paths if path.is_file()]
    return f"{len(sizes)} libraries:{digest(sizes)}" if sizes else ""


_BY_CONTENT = {"LD_PRELOAD": _preloaded, "LD_AUDIT": _preloaded, "LD_LIBRARY_PATH": _libraries_on_path}


def settings(prefixes: tuple[str, ...]) -> dict[str, str]:
    """The variables that are set and whose names start with one of `prefixes`."""
    found = {}
    for name in os.environ if prefixes else ():
        if name.startswith(prefixes) and name not in (*THREAD_VARIABLES, *PLACEMENT_VARIABLES):
            if name in _BY_CONTENT:
                found[name] = _BY_CONTENT[name](os.environ[name])
            elif not _NO_SETTING.fullmatch(name):
                found[name] = os.environ[name]
    return {name: value for name, value in found.items() if value}


def digests(names: Iterable[str]) -> dict[str, str]:
    """For variables that the user's own code reads. One may hold a secret, so its value is not kept."""
    wanted = (set(names) & os.environ.keys()) - {*THREAD_VARIABLES, *PLACEMENT_VARIABLES}
    return {name: f"digest {digest(os.environ[name])}" for name in sorted(wanted)}
