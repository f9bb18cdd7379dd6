"""Compiles a transport's native code, once in a run."""

import json
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kernelsweep.core import read_log
from kernelsweep.core.cell import Job
from kernelsweep.core.files import CACHE, digest, file_digest, read_cache, write_atomically
from kernelsweep.toolchain import c_compiler
from kernelsweep.workers.environment import run_folder

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Built:
    """`seconds` is how long the build took when it was made."""

    path: Path
    seconds: float
    provenance: dict[str, Any]


def build(job: Job, flags: Sequence[str], compile_to: Callable[[Path], None]) -> Built:
    """Once in a run. A cell that takes the file also takes what the compiler read."""
    name = f"{job.cell.backend}-{digest([job.code, job.environment, job.variables, flags])}"
    path = ((run_folder() or CACHE) / "rma" / f"{name}.bin").absolute()
    record = read_cache(path.with_suffix(".json"))
    if not path.exists() or record.get("digest") != file_digest(path):
        started, mark = time.perf_counter(), read_log.mark()
        with tempfile.TemporaryDirectory(prefix="kernelsweep-") as folder:
            compile_to(Path(folder, "built"))
            write_atomically(path, Path(folder, "built").read_bytes())
        record = {"digest": file_digest(path), "seconds": time.perf_counter() - started}
        record["reads"] = os.fsdecode(read_log.since(mark))
        write_atomically(path.with_suffix(".json"), json.dumps(record))
    read_log.inherit(os.fsencode(record.get("reads", "")))
    return Built(path, record["seconds"], {"flags": list(flags)})


def build_library(
    job: Job,
    source: str,
    flags: Sequence[str],
    link_flags: Sequence[str],
    compiler: Sequence[str] | None = None,
) -> Built:
    """`source` is written out in full, as "native/shm.c", so that the planner finds it."""
    return build(
        job,
        [*flags, *link_flags],
        lambda output: c_compiler.build_library(HERE / source, output, flags, link_flags, compiler),
    )
