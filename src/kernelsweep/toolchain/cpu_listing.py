"""The machine code of CPU functions. A listing's first line gives its architecture and size."""

import ctypes
import mmap
import platform
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from kernelsweep.toolchain import c_compiler
from kernelsweep.toolchain.tools import ToolError, run_tool

_INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\t(.*\S)", re.MULTILINE)
_PADDING = re.compile(r"\bnop|xchg +%ax,%ax|int3")
_SYMBOL = re.compile(r"^[0-9a-f]+ .{6}F \S+\t([0-9a-f]+) +(?:\.hidden |\.protected )?(.+)$", re.MULTILINE)
_FUNCTION = re.compile(r"^([0-9a-f]+) <(.+)>:\n((?:.+\n)+)", re.MULTILINE)
_JUMP = re.compile(r"j\w+ +0x([0-9a-f]+)")
_NO_NEXT = re.compile(r"ret|jmp|ud2")


class Function(NamedTuple):
    """`start` counts from the start of its section, or of the memory that was read."""

    start: int
    size: int
    listing: str


def _listing(dump: str, size: int, start: int = 0) -> str:
    found = _INSTRUCTION.findall(dump)
    lines = [f"{at:>4}:  {text}" for at, text in found if start <= int(at, 16) < start + size]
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


def functions_in_file(path: Path, *, demangled: bool = False) -> dict[str, Function]:
    """Those of an object file or a library, by name. Start-up code has no size, and is left out."""
    dump = run_tool("objdump", "--syms", "-d", "--no-show-raw-insn", *["-C"] * demangled, path)
    sizes = {name: int(size, 16) for size, name in _SYMBOL.findall(dump)}
    return {
        name: Function(int(start, 16), sizes[name], _listing(body, sizes[name], int(start, 16)))
        for start, name, body in _FUNCTION.findall(dump)
        if sizes.get(name)
    }


def jit_pages() -> set[int]:
    """This process's executable pages that no file backs."""
    maps = Path("/proc/self/maps").read_text()
    spans = re.findall(r"^([0-9a-f]+)-([0-9a-f]+) r.x. \S+ \S+ 0 *$", maps, re.MULTILINE)
    return {page for low, high in spans for page in range(int(low, 16), int(high, 16), mmap.PAGESIZE)}


def _disassemble_memory(start: int, end: int) -> str:
    with tempfile.NamedTemporaryFile(prefix="kernelsweep-") as file:
        Path(file.name).write_bytes(ctypes.string_at(start, end - start))
        return run_tool("objdump", "-D", "-b", "binary", "-m", "i386:x86-64", "--no-show-raw-insn", file.name)


def functions_in_pages(pages: set[int]) -> list[Function]:
    """x86-64 code with no symbols. A function ends at a return or a jump that no earlier branch passes."""
    if platform.machine() != "x86_64":
        raise ToolError("code without symbols is read on x86-64 only")
    if not pages or max(pages) - min(pages) != (len(pages) - 1) * mmap.PAGESIZE:
        raise ToolError("the machine code was not found in memory")
    length = len(ctypes.string_at(min(pages), len(pages) * mmap.PAGESIZE).rstrip(b"\0"))
    dump = _disassemble_memory(min(pages), min(pages) + length)
    found = [(int(at, 16), text) for at, text in _INSTRUCTION.findall(dump)]
    functions, start, reached = [], None, 0
    for (at, text), end in zip(found, [*(at for at, _ in found[1:]), length], strict=True):
        if start is None and not _PADDING.search(text):
            start = at
        if jump := _JUMP.match(text):
            reached = max(reached, int(jump[1], 16))
        if start is not None and (end == length or (_NO_NEXT.match(text) and reached < end)):
            functions.append(Function(start, end - start, _listing(dump, end - start, start)))
            start = None
    return functions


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
