"""Removes the shared memory that the CUDA driver leaves behind when a cell's process is killed."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def cuda_segments() -> set[Path]:
    """This user's. A name holds the user's ID and its maker's process ID, both in hexadecimal."""
    return set(Path("/dev/shm").glob(f"cuda.shm.{os.getuid():x}.*"))


def _is_running(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def remove_orphans(segments: Iterable[Path]) -> None:
    for path in segments:
        with suppress(OSError, ValueError):
            if not _is_running(int(path.name.split(".")[3], 16)):
                path.unlink()
