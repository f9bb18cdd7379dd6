"""The machine code of CPU functions. A listing's first line gives its architecture and size."""

import ctypes
import mmap
import platform
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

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


def functions_in_file(path: Path, *, demangled: bool = False) -> dict[str, Function]:
    """Those of an object file or a library, by name. Start-up code has no size, and is left out."""
    demangling = ["-C"] if demangled else []
    dump = run_tool("objdump", "--syms", "-d", "--no-show-raw-insn", *demangling, path)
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
