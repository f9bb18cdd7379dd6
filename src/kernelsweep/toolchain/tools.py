"""Finds and runs the compilers' command-line tools."""

import os
import shutil
import subprocess
import sys
from pathlib import Path


class ToolError(RuntimeError):
    """A tool is missing or has failed."""


def _folders() -> list[str]:
    """PATH, then the CUDA toolkit, then NVIDIA's wheels."""
    toolkits = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"]
    wheels = [str(folder) for entry in sys.path for folder in sorted(Path(entry).glob("nvidia/*/bin"))]
    return [*os.get_exec_path(), *(f"{toolkit}/bin" for toolkit in toolkits if toolkit), *wheels]


def find_tool(name: str) -> str:
    if path := shutil.which(name, path=os.pathsep.join(_folders())):
        return path
    raise ToolError(f"{name} is not installed")


def run_tool(name: str, *arguments: str | Path) -> str:
    """The tool's standard output."""
    # cuobjdump looks for nvdisasm on PATH.
    environment = os.environ | {"PATH": os.pathsep.join(_folders()), "LC_ALL": "C"}
    try:
        done = subprocess.run(
            [find_tool(name), *arguments], capture_output=True, text=True, errors="replace", env=environment
        )
    except OSError as error:
        raise ToolError(f"{name} cannot be run: {error.strerror}") from error
    if done.returncode:
        raise ToolError(f"{name} failed: {' '.join((done.stderr or done.stdout).split())[:300]}")
    return done.stdout
