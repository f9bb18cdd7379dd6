"""The machine code of one CPU function. A listing's first line gives its architecture and size."""

import ctypes
import mmap
import platform
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from kernelsweep.toolchain import c_compiler
from kernelsweep.toolchain.tools import ToolError, run_tool

_INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\t(.*\S)", re.MULTILINE)
_PADDING = re.compile(r"\bnop|xchg +%ax,%ax|int3")


def _listing(dump: str, size: int) -> str:
    lines = [f"{at:>4}:  {text}" for at, text in _INSTRUCTION.findall(dump) if int(at, 16) < size]
    return "\n".join([f"# {platform.machine()}, {size} bytes", *lines]) + "\n"


def c_listing(source: Path, flags: Sequence[str], function: str) -> str:
    with tempfile.TemporaryDirectory(prefix="kernelsweep-") as folder:
        compiled = str(Path(folder, "kernel.o"))
        c_compiler.run_compiler([*flags, "-fPIC", "-ffunction-sections", "-c", str(source), "-o", compiled])
        dump = run_tool(
            "objdump", "--syms", "-d", "--no-show-raw-insn", f"--section=.text.{function}", compiled
        )
    size = re.search(rf" F \S+\s+([0-9a-f]+) +{function}$", dump, re.MULTILINE)
    if not size:
        raise ToolError(f"objdump shows no code for {function}")
    return _listing(dump, int(size[1], 16))


def jit_pages() -> set[int]:
    """This process's executable pages that no file backs."""
    maps = Path("/proc/self/maps").read_text()
    spans = re.findall(r"^([0-9a-f]+)-([0-9a-f]+) r.x. \S+ \S+ 0 *$", maps, re.MULTILINE)
    return {page for low, high in spans for page in range(int(low, 16), int(high, 16), mmap.PAGESIZE)}


def _disassemble_memory(start: int, end: int) -> str:
    with tempfile.NamedTemporaryFile(prefix="kernelsweep-") as file:
        Path(file.name).write_bytes(ctypes.string_at(start, end - start))
        return run_tool("objdump", "-D", "-b", "binary", "-m", "i386:x86-64", "--no-show-raw-insn", file.name)


def taichi_listing(pages: set[int]) -> str:
    """The loop body of the one kernel that Taichi has compiled into `pages`.

    Taichi's `print_kernel_asm` will not do: it compiles a second time with other settings, and shows
    FMA instructions that the running code lacks. The pages hold three functions: a launcher, which loads
    the addresses of the other two, then the loop body, then the thread pool's task.
    """
    if not pages or max(pages) - min(pages) != (len(pages) - 1) * mmap.PAGESIZE:
        raise ToolError("Taichi's machine code was not found in memory")
    start, end = min(pages), max(pages) + mmap.PAGESIZE
    launcher = _disassemble_memory(start, start + mmap.PAGESIZE).partition("\tret")[0]
    loaded = {int(address, 16) for address in re.findall(r"movabs +\$0x([0-9a-f]+)", launcher)}
    functions = sorted(address for address in loaded if start < address < end)
    if len(functions) != 2:
        raise ToolError("Taichi's machine code has an unknown layout")
    dump, size = _disassemble_memory(*functions), functions[1] - functions[0]
    for at, text in reversed(_INSTRUCTION.findall(dump)):
        if not _PADDING.search(text):
            break
        size = int(at, 16)
    return _listing(dump, size)
