"""Compiles a transport's native code once, and keeps it under results/.cache."""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kernelsweep.cell import Job
from kernelsweep.files import CACHE, digest, file_digest, read_cache, write_atomically

NATIVE = Path(__file__).parent / "native"


@dataclass(frozen=True)
class Built:
    """`seconds` is how long the build took when it was made."""

    path: Path
    seconds: float
    provenance: dict[str, Any]


def build(job: Job, flags: Sequence[str], compile_to: Callable[[Path], None]) -> Built:
    """`job.code` covers the native sources, and `job.environment` the compiler and the device."""
    name = f"{job.cell.backend}-{digest([job.code, job.environment, flags])}"
    path = (CACHE / "rma" / f"{name}.bin").absolute()
    record = read_cache(path.with_suffix(".json"))
    if not path.exists() or record.get("digest") != file_digest(path):
        started = time.perf_counter()
        with tempfile.TemporaryDirectory(prefix="kernelsweep-") as folder:
            compile_to(Path(folder, "built"))
            write_atomically(path, Path(folder, "built").read_bytes())
        record = {"digest": file_digest(path), "seconds": time.perf_counter() - started}
        write_atomically(path.with_suffix(".json"), json.dumps(record))
    return Built(path, record["seconds"], {"flags": list(flags)})


def build_library(job: Job, compiler: Sequence[str], source: str, flags: Sequence[str]) -> Built:
    def compile_to(output: Path) -> None:
        command = [*compiler, "-shared", str(NATIVE / source), "-o", str(output), *flags]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            errors = [line for line in done.stderr.splitlines() if "error" in line]
            raise RuntimeError(f"{source} does not compile: {'; '.join(errors[:3]) or done.stderr}")

    return build(job, flags, compile_to)
