"""Triton: the GPU dialect of its IR, and the PTX and SASS of each kernel that it compiled."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import triton

from kernelsweep.backends.inspector import Inspector, Listing, gpu_listings
from kernelsweep.core.cell import Job
from kernelsweep.core.spec import Call


class TritonInspector(Inspector):
    def __init__(self, job: Job, folder: Path, *, with_ir: bool = True) -> None:
        super().__init__(job, folder, with_ir=with_ir)
        self._compiled: list[tuple[str, dict[str, bytes]]] = []

    def _keep(self, *, metadata: dict[str, Any], metadata_group: dict[str, str], **_: Any) -> None:
        stages = {Path(file).suffix: Path(file).read_bytes() for file in metadata_group.values()}
        self._compiled.append((metadata["name"], stages))

    @contextmanager
    def watching(self, session: Any) -> Iterator[None]:
        with triton.knobs.compilation.scope():
            triton.knobs.compilation.listener = self._keep
            yield

    def listings(self, session: Any, call: Call) -> list[Listing]:
        return [
            listing
            for name, stages in self._compiled
            for listing in (
                Listing(name, "ttgir", stages[".ttgir"].decode()),
                *gpu_listings(stages[".ptx"].decode(), stages[".cubin"], self.notes),
            )
        ]
