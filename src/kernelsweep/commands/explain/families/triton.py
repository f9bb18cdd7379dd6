"""Triton: the GPU dialect of its IR, and the PTX and SASS of each kernel that it compiled."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import triton

from kernelsweep.commands.explain.inspector import Inspector
from kernelsweep.commands.explain.listing import Listing, gpu_listings
from kernelsweep.core.cell import Job
from kernelsweep.core.spec import Call
from kernelsweep.workers.kernel_cell import Harness


class TritonInspector(Inspector):
    def __init__(self, job: Job, folder: Path) -> None:
        super().__init__(job, folder)
        self._compiled: list[tuple[str, dict[str, bytes]]] = []

    def _keep(self, *, metadata: dict[str, Any], metadata_group: dict[str, str], **_: Any) -> None:
        stages = {Path(file).suffix: Path(file).read_bytes() for file in metadata_group.values()}
        self._compiled.append((metadata["name"], stages))

    @contextmanager
    def watching(self, harness: Harness) -> Iterator[None]:
        with triton.knobs.compilation.scope():
            triton.knobs.compilation.listener = self._keep
            yield

    def listings(self, harness: Harness, call: Call) -> list[Listing]:
        return [
            listing
            for name, stages in self._compiled
            for listing in (
                Listing(name, "ttgir", stages[".ttgir"].decode()),
                *gpu_listings(stages[".ptx"].decode(), stages[".cubin"], self.notes),
            )
        ]


INSPECTOR = TritonInspector
