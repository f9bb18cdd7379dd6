"""Taichi: its own IR after the last pass, LLVM's, and the machine code of each kernel that is launched."""

import ctypes
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kernelsweep.backends.inspector import Inspector, Listing, Symbol, gpu_listings
from kernelsweep.backends.launches import Launch
from kernelsweep.backends.taichi import ti
from kernelsweep.core.cell import Job
from kernelsweep.core.files import write_atomically
from kernelsweep.core.patching import replaced
from kernelsweep.core.spec import Call
from kernelsweep.measure.timers import Timer
from kernelsweep.toolchain import cpu_listing, gpu_listing

_Kernel = ti.lang.kernel_impl.Kernel
_launch = _Kernel.launch_kernel
_PASS = re.compile(r"^\[I .*\] (.+):\n(kernel \{\n(?s:.*?)^\}\n)", re.MULTILINE)
_DEFINED = re.compile(r"^define [^@]*@\"?([^(\"]+)", re.MULTILINE)

# The functions of a kernel that is one parallel loop, for when LLVM's IR is not there to name them.
_OF_ONE_LOOP = ["launcher", "function_body", "task"]


@dataclass(frozen=True)
class _Compiled:
    name: str
    ir: str
    llvm: str
    ptx: str
    pages: set[int]

    def functions(self) -> Iterator[tuple[str, cpu_listing.Function]]:
        """LLVM lays functions out in the order of their definitions."""
        found, names = cpu_listing.functions_in_pages(self.pages), _DEFINED.findall(self.llvm) or _OF_ONE_LOOP
        if len(names) != len(found):
            names = [f"function{place}" for place in range(len(found))]
        for name, function in zip(names, found, strict=True):
            yield name if name.startswith(self.name) else f"{self.name}.{name}", function


@contextmanager
def _output_to(path: Path) -> Iterator[None]:
    """Taichi prints from C++: its IR to one stream, and the name of each pass to the other."""
    usual = {stream: os.dup(stream) for stream in (1, 2)}
    with path.open("ab") as file:
        for stream in usual:
            os.dup2(file.fileno(), stream)
    try:
        yield
    finally:
        ctypes.CDLL(None).fflush(None)
        for stream, copy in usual.items():
            os.dup2(copy, stream)
            os.close(copy)


def last_pass(printed: str) -> str:
    """Each of a kernel's tasks goes through the last passes by itself."""
    passes = _PASS.findall(printed)
    return "".join(ir for title, ir in passes if title == passes[-1][0])


class TaichiInspector(Inspector):
    def __init__(self, job: Job, folder: Path, *, with_ir: bool = True) -> None:
        super().__init__(job, folder, with_ir=with_ir)
        self._compiled: dict[Any, _Compiled] = {}

    def options(self) -> dict[str, Any]:
        # Several threads would print into each other's lines.
        return {"taichi_init": self.job.options.get("taichi_init", {}) | {"num_compile_threads": 1}}

    def _launch_and_keep(self, kernel: Any, instance: Any, *arguments: Any) -> Any:
        """An instance is compiled by its first launch."""
        if instance in self._compiled:
            return _launch(kernel, instance, *arguments)
        config, before = ti.lang.impl.current_cfg(), cpu_listing.jit_pages()
        switches = ["print_ir", "print_kernel_llvm_ir_optimized"] if self.with_ir else []
        # On a CPU that switch compiles a second time with other settings, and shows code that never runs.
        if self.job.device_kind == "cuda":
            switches.append("print_kernel_asm")
        with tempfile.TemporaryDirectory(prefix="kernelsweep-") as folder, chdir(folder):
            try:
                for switch in switches:
                    setattr(config, switch, True)
                with _output_to(Path("printed")):
                    result = _launch(kernel, instance, *arguments)
            finally:
                for switch in switches:
                    setattr(config, switch, False)
            ir, llvm, ptx = (
                "".join(path.read_text(errors="replace").rstrip("\0") for path in sorted(Path().glob(name)))
                for name in ("printed", "*.ll", "*.ptx")
            )
        pages = cpu_listing.jit_pages() - before
        self._compiled[instance] = _Compiled(kernel.func.__name__, last_pass(ir), llvm, ptx, pages)
        return result

    @contextmanager
    def watching(self, session: Any) -> Iterator[None]:
        with replaced(_Kernel, "launch_kernel", lambda *arguments: self._launch_and_keep(*arguments)):
            yield

    def _launched_by(self, call: Call) -> list[_Compiled]:
        """Set-up and checks launch kernels too."""
        instances = []

        def note_and_launch(kernel: Any, instance: Any, *arguments: Any) -> Any:
            instances.append(instance)
            return _launch(kernel, instance, *arguments)

        with replaced(_Kernel, "launch_kernel", note_and_launch):
            call()
        return [
            self._compiled[instance] for instance in dict.fromkeys(instances) if instance in self._compiled
        ]

    def _machine_code(self, kernel: _Compiled) -> list[Listing]:
        if kernel.ptx:
            return gpu_listings(kernel.ptx, gpu_listing.assemble_with_driver(kernel.ptx), self.notes)
        if self.job.device_kind == "cpu":
            return [Listing(name, "asm", function.listing) for name, function in kernel.functions()]
        raise RuntimeError("the driver keeps it to itself")

    def listings(self, session: Any, call: Call) -> list[Listing]:
        listings = []
        for kernel in self._launched_by(call):
            forms = {"taichi-ir": kernel.ir, "ll": kernel.llvm}
            listings += [Listing(kernel.name, suffix, text) for suffix, text in forms.items() if text]
            try:
                listings += self._machine_code(kernel)
            except RuntimeError as error:
                self.notes.append(f"no machine code: {error}")
        return listings

    def symbols(self, call: Call) -> list[Symbol]:
        return [
            Symbol(min(kernel.pages) + function.start, function.size, name)
            for kernel in (self._launched_by(call) if self.job.device_kind == "cpu" else ())
            for name, function in kernel.functions()
        ]

    def launches(self, call: Call, timer: Timer) -> list[Launch]:
        if self.job.device_kind == "cuda":
            return super().launches(call, timer)
        timer(call)  # it leaves the profiler with this call's records
        program = ti.lang.impl.get_runtime().prog
        return [Launch(each.name, each.kernel_time / 1e3) for each in program.get_kernel_profiler_records()]


class TaichiAotInspector(Inspector):
    """Shows the exported module, which only the native program turns into machine code."""

    def listings(self, session: Any, call: Call) -> list[Listing]:
        for name, content in session.files.items():
            write_atomically(self.folder / name, content)
        twin = self.backend.variants_of
        self.notes.append(f"its module is under {self.folder}; {twin} shows what becomes of the same kernels")
        return [
            Listing(Path(name).stem, "ll", content.decode(errors="replace"))
            for name, content in session.files.items()
            if name.endswith(".ll")
        ]
