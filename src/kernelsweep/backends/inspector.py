"""Looks inside a cell: at its generated code, and at the launches of its call."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from kernelsweep.backends.launches import CuptiLaunches, Launch
from kernelsweep.backends.registry import all_backends
from kernelsweep.core.backend import CUPTI_CLOCK
from kernelsweep.core.cell import Job
from kernelsweep.core.spec import Call
from kernelsweep.measure.timers import Timer
from kernelsweep.toolchain import gpu_listing

LOOP_REPORT = "loops"  # the suffix of a listing that has a compiler's remark on each line


@dataclass(frozen=True)
class Listing:
    """One function in one form. `suffix` ends its file's name; `asm` and `sass` are machine code."""

    name: str
    suffix: str
    text: str


class Symbol(NamedTuple):
    address: int
    size: int
    name: str


def gpu_listings(ptx: str, cubin: bytes, notes: list[str]) -> list[Listing]:
    """Each kernel's PTX and SASS. Without a disassembler, `notes` gets the reason."""
    listings = [Listing(name, "ptx", text) for name, text in gpu_listing.ptx_listings(ptx).items()]
    try:
        return listings + [
            Listing(each.name, "sass", gpu_listing.sass_listing(cubin, each.name)) for each in listings
        ]
    except RuntimeError as error:
        notes.append(f"no SASS: {error}")
        return listings


class Inspector:
    """This one suits any back end. A description's `inspector` names a subclass that knows more.

    `folder` takes files that must outlast the process, and `notes` say what cannot be shown, and why.
    Without `with_ir` it leaves out the intermediate forms that would slow the compiler down.
    """

    def __init__(self, job: Job, folder: Path, *, with_ir: bool = True) -> None:
        self.job, self.folder, self.with_ir = job, folder, with_ir
        self.notes: list[str] = []
        self.backend = all_backends()[job.cell.backend]

    @property
    def traces_launches(self) -> bool:
        """Whether it subscribes to CUPTI itself, so that the cell's own timer must not."""
        return self.job.options["timer"] == CUPTI_CLOCK.name and self.backend.launcher != "native"

    def options(self) -> dict[str, Any]:
        """What `explain` changes in the job's options. It must not change the kernel's code."""
        return {}

    @contextmanager
    def watching(self, session: Any) -> Iterator[None]:
        """Around the variant's build and its first calls."""
        yield

    def listings(self, session: Any, call: Call) -> list[Listing]:
        self.notes.append(f"no code: {self.backend.label} does not hand out its kernels' code")
        return []

    def symbols(self, call: Call) -> list[Symbol]:
        """For code that lies in memory with no file behind it."""
        return []

    @cached_property
    def _cupti(self) -> CuptiLaunches:
        return CuptiLaunches()

    def launches(self, call: Call, timer: Timer) -> list[Launch]:
        if self.traces_launches:
            return self._cupti.of(call)
        if self.backend.launcher == "native" and (twin := self.backend.variants_of):
            self.notes.append(f"another program makes its launches; {twin} shows each one's time")
        return [Launch("the whole call", timer(call))]


def inspector_for(job: Job, folder: Path, *, with_ir: bool = True) -> Inspector:
    """Call it in the cell's process: a family's module imports its libraries."""
    return resolve_name(all_backends()[job.cell.backend].inspector)(job, folder, with_ir=with_ir)
