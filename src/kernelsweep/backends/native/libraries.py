"""Finds the libraries that a host program loads, without importing the packages that bring them."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path


def taichi_folder() -> Path:
    """Taichi's C API: `include`, `lib`, and the `runtime` that it compiles kernels with."""
    spec = find_spec("taichi")
    return Path(spec.origin if spec and spec.origin else "").absolute().parent / "_lib" / "c_api"


def taichi_library() -> Path:
    return taichi_folder() / "lib" / "libtaichi_c_api.so"


def cupti() -> Path | None:
    """The wheel's, which the timer in Python uses too, or else the toolkit's."""
    toolkits = filter(None, (os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"))
    folders = [folder for entry in sys.path for folder in sorted(Path(entry).glob("nvidia/*/lib"))]
    folders += [Path(kit, name) for kit in toolkits for name in ("lib64", "lib", "extras/CUPTI/lib64")]
    return next((path.absolute() for each in folders for path in sorted(each.glob("libcupti.so.*"))), None)
