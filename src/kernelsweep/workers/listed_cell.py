"""Runners that keep the generated code of a cell's one kernel in its shard.

The artifacts are `ptx`, `sass` and `asm`. `details["no_listing"]` says why one is absent.
"""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NotRequired

from kernelsweep.backends.inspector import Listing, gpu_listings, inspector_for
from kernelsweep.core.cell import Job, KernelOptions, Outcome
from kernelsweep.core.files import home
from kernelsweep.measure import turns
from kernelsweep.measure.measurement import Measurement
from kernelsweep.planning.folder import KernelFolder
from kernelsweep.toolchain import gpu_listing, nvrtc
from kernelsweep.workers import kernel_cell

# On a CPU the studied loop is a function of its own: in C by this name, and in Taichi the loop's body.
_STUDIED_FUNCTIONS = ("kernel", "function_body")


class ListedOptions(KernelOptions):
    disassembler: str
    c_flags: NotRequired[list[str]]
    cuda_flags: NotRequired[list[str]]
    cuda_arch: NotRequired[int]
    no_disassembler: NotRequired[str]
    compiler: NotRequired[str]  # this and the next, for a cell that is only compiled
    no_gpu: NotRequired[str]


def _keep_code(job: Job, outcome: Outcome, read: Callable[[], list[Listing]], notes: list[str]) -> None:
    """A missing or failing tool costs the cell its listing, not its timing."""
    try:
        listings = read()
    except RuntimeError as error:
        listings, notes = [], [str(error)]
    studied = [
        each for each in listings if each.suffix != "asm" or each.name.split(".")[-1] in _STUDIED_FUNCTIONS
    ]
    for suffix in ("asm",) if job.device_kind == "cpu" else ("ptx", "sass"):
        texts = [each.text for each in studied if each.suffix == suffix]
        if len(texts) != 1:
            missing = job.options.get("no_disassembler") if suffix == "sass" else ""
            reason = notes[0] if notes else f"its {suffix} has {len(texts)} kernels, and not one"
            outcome.details["no_listing"] = missing or reason
            return
        outcome.artifacts[suffix] = texts[0].encode()


class _ListingHarness(kernel_cell.Harness):
    """Measures as any cell does, and reads the code of the build that it times."""

    def prepare(self, tuning: kernel_cell.Tuning) -> tuple[Measurement, Outcome]:
        with tempfile.TemporaryDirectory(prefix="kernelsweep-") as folder:
            inspector = inspector_for(self.job, Path(folder), with_ir=False)
            with inspector.watching(self.session):
                measurement, outcome = super().prepare(tuning)
            _keep_code(
                self.job, outcome, lambda: inspector.listings(self.session, measurement.call), inspector.notes
            )
        return measurement, outcome


@turns.takes_turns
def measure(job: Job[ListedOptions]) -> Outcome:
    return kernel_cell.measure(job, _ListingHarness)


@turns.takes_turns
def compile_only(job: Job[ListedOptions]) -> Outcome:
    """Without a GPU the timing of a CUDA cell is skipped, but its code can still be read."""
    algorithm = KernelFolder(home() / job.options["folder"])
    spec, problem = algorithm.spec, algorithm.spec.problem(job.cell)
    flags = [
        *nvrtc.kernel_flags(problem, spec.fast_math, job.options["cuda_flags"], spec.defines(problem)),
        nvrtc.FLUSH_TO_ZERO,
        f"-arch=sm_{job.options['cuda_arch']}",
        f"-I{algorithm.folder}",
    ]
    outcome = Outcome(status="skipped", reason=job.options["no_gpu"])
    notes: list[str] = []

    def read() -> list[Listing]:
        ptx, cubin = gpu_listing.compile_cuda(algorithm.folder / "cuda.cu", flags, job.options["compiler"])
        return gpu_listings(ptx, cubin, notes)

    _keep_code(job, outcome, read, notes)
    return outcome
