"""Runners that keep a cell's generated code in its shard.

The artifacts are `ptx`, `sass` and `asm`. `details["no_listing"]` says why one is absent.
"""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any, NotRequired

from kernelsweep.core.cell import Job, KernelOptions, Outcome
from kernelsweep.core.files import home
from kernelsweep.core.spec import Kernels
from kernelsweep.measure import turns
from kernelsweep.measure.timers import host_timer
from kernelsweep.planning.folder import KernelFolder
from kernelsweep.plugin import Call, Problem
from kernelsweep.toolchain import cpu_listing, gpu_listing
from kernelsweep.toolchain.tools import ToolError
from kernelsweep.workers import kernel_cell

_KERNEL, _CUDA_FILE = "kernel", "cuda.cu"


class ListedOptions(KernelOptions):
    disassembler: str
    c_flags: NotRequired[list[str]]
    cuda_flags: NotRequired[list[str]]
    cuda_arch: NotRequired[int]
    no_disassembler: NotRequired[str]
    compiler: NotRequired[str]  # this and the next, for a cell that is only compiled
    no_gpu: NotRequired[str]


def _cuda_flags(job: Job[ListedOptions], algorithm: Kernels) -> tuple[str, ...]:
    """What `CudaSession.kernel` compiles with, known without a GPU."""
    problem = Problem(job.cell.size, 32, job.cell.case, job.cell.params)
    macros = {"real": "float", "WIDTH": 32} | algorithm.spec.defines(problem)
    return (
        "--std=c++17",
        *job.options["cuda_flags"],
        *(f"-D{name}={value}" for name, value in macros.items()),
    )


def _compile_cuda(job: Job[ListedOptions], algorithm: Kernels, compiler: str) -> tuple[str, bytes]:
    # CuPy adds -ftz=true to every build.
    flags = [*_cuda_flags(job, algorithm), "-ftz=true", f"-arch=sm_{job.options['cuda_arch']}"]
    return gpu_listing.compile_cuda(
        algorithm.folder / _CUDA_FILE, [*flags, f"-I{algorithm.folder}"], compiler
    )


@contextmanager
def _noting_why_not(outcome: Outcome) -> Iterator[None]:
    """A missing or failing tool costs the cell its listing, not its timing."""
    try:
        yield
    except RuntimeError as error:
        outcome.details["no_listing"] = str(error)


def _keep_gpu_code(job: Job[ListedOptions], outcome: Outcome, ptx: str, cubin: Callable[[], bytes]) -> None:
    name, text = gpu_listing.ptx_listing(ptx)
    outcome.artifacts["ptx"] = text.encode()
    if job.options["no_disassembler"]:
        raise ToolError(job.options["no_disassembler"])
    outcome.artifacts["sass"] = gpu_listing.sass_listing(cubin(), name).encode()


class _ListingHarness(kernel_cell.Harness):
    """Measures as any cell does, and then reads the code that was timed."""

    job: Job[ListedOptions]
    session: Any

    def measure(self, tuning: dict[str, Any]) -> Outcome:
        outcome = super().measure(tuning)
        with _noting_why_not(outcome):
            self.keep_code(outcome)
        return outcome

    def keep_code(self, outcome: Outcome) -> None:
        raise NotImplementedError


class _CHarness(_ListingHarness):
    def keep_code(self, outcome: Outcome) -> None:
        source = self.algorithm.folder / self.job.options["file"]
        outcome.artifacts["asm"] = cpu_listing.c_listing(source, self.session.flags, _KERNEL).encode()


class _CudaHarness(_ListingHarness):
    def keep_code(self, outcome: Outcome) -> None:
        if self.session.modules != [(_CUDA_FILE, _cuda_flags(self.job, self.algorithm))]:
            raise ToolError(f"the timed kernel had other flags than its listing: {self.session.modules}")
        ptx, cubin = _compile_cuda(self.job, self.algorithm, "NVRTC")
        _keep_gpu_code(self.job, outcome, ptx, lambda: cubin)


class _TaichiCpuHarness(_ListingHarness):
    def build(self, tuning: dict[str, Any]) -> tuple[Call, float]:
        before = cpu_listing.jit_pages()
        built = super().build(tuning)
        self._pages = cpu_listing.jit_pages() - before
        return built

    def keep_code(self, outcome: Outcome) -> None:
        outcome.artifacts["asm"] = cpu_listing.taichi_listing(self._pages).encode()


class _TaichiCudaHarness(_ListingHarness):
    def build(self, tuning: dict[str, Any]) -> tuple[Call, float]:
        import taichi as ti

        # Taichi may compile kernels of its own to fill arrays, so it must not write PTX out yet.
        call = self.session.build(self.job.options["file"], self.job.options["function"], tuning)
        config = ti.lang.impl.current_cfg()
        with tempfile.TemporaryDirectory(prefix="kernelsweep-") as folder, chdir(folder):
            config.print_kernel_asm = True
            compile_s = host_timer(self.session.synchronize)(call)
            config.print_kernel_asm = False
            self._ptx = "".join(path.read_text().rstrip("\0") for path in Path().glob("*.ptx"))
        return call, compile_s

    def keep_code(self, outcome: Outcome) -> None:
        _keep_gpu_code(self.job, outcome, self._ptx, lambda: gpu_listing.assemble_with_driver(self._ptx))


_HARNESSES = {
    "c": _CHarness,
    "cuda": _CudaHarness,
    "taichi_cpu": _TaichiCpuHarness,
    "taichi_cuda": _TaichiCudaHarness,
}


@turns.takes_turns
def measure(job: Job[ListedOptions]) -> Outcome:
    return kernel_cell.measure(job, _HARNESSES[job.cell.backend])


@turns.takes_turns
def compile_only(job: Job[ListedOptions]) -> Outcome:
    """Without a GPU the timing is skipped, but the code can still be read."""
    outcome = Outcome(status="skipped", reason=job.options["no_gpu"])
    with _noting_why_not(outcome):
        ptx, cubin = _compile_cuda(job, KernelFolder(home() / job.options["folder"]), job.options["compiler"])
        _keep_gpu_code(job, outcome, ptx, lambda: cubin)
    return outcome
