"""How to look inside a cell of any back end. A family's module in `families/` adds what it knows."""

import importlib
import importlib.util
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from kernelsweep.backends.registry import all_backends
from kernelsweep.commands.explain.launches import CuptiLaunches, Launch
from kernelsweep.commands.explain.listing import Listing
from kernelsweep.core.backend import CUPTI_CLOCK
from kernelsweep.core.cell import Job
from kernelsweep.core.spec import Call
from kernelsweep.workers.kernel_cell import CallsElsewhere, Harness


class Symbol(NamedTuple):
    address: int
    size: int
    name: str


class Inspector:
    """`folder` takes files that must outlast the process. `notes` say what cannot be shown, and why."""

    def __init__(self, job: Job, folder: Path) -> None:
        self.job, self.folder = job, folder
        self.notes: list[str] = []
        self.backend = all_backends()[job.cell.backend]
        self.twin = self.backend.variants_of or self.backend.name  # it launches the same kernels from Python

    def options(self) -> dict[str, Any]:
        """What to change in the job's options. It must not change the kernel's code."""
        return {}

    @contextmanager
    def watching(self, harness: Harness) -> Iterator[None]:
        """Around the variant's build and its first calls."""
        yield

    def listings(self, harness: Harness, call: Call) -> list[Listing]:
        self.notes.append(f"no code: {self.backend.label} does not hand out its kernels' code")
        return []

    def symbols(self, call: Call) -> list[Symbol]:
        """For code that lies in memory with no file behind it."""
        return []

    @cached_property
    def _cupti(self) -> CuptiLaunches:
        return CuptiLaunches()

    def launches(self, harness: Harness, call: Call) -> list[Launch]:
        if isinstance(harness.session, CallsElsewhere):
            self.notes.append(f"another program makes its launches; {self.twin} shows each one's time")
        elif self.job.options["timer"] == CUPTI_CLOCK.name:
            return self._cupti.of(call)
        return [Launch("the whole call", harness.timing.timer(call))]

    def pause(self) -> None:
        """Untimed calls follow."""
        if "_cupti" in vars(self):
            self._cupti.pause()


def inspector_for(job: Job, folder: Path) -> Inspector:
    """Call it in the cell's process: a family's module imports its libraries."""
    module = f"{__package__}.families.{all_backends()[job.cell.backend].family}"
    is_known = module.rpartition(".")[2].isidentifier() and importlib.util.find_spec(module)
    return (importlib.import_module(module).INSPECTOR if is_known else Inspector)(job, folder)
