"""What can be read off a function's machine code."""

import re
from dataclasses import dataclass

from kernelsweep.backends.inspector import Listing
from kernelsweep.toolchain.instructions import sass, x86
from kernelsweep.toolchain.instructions.code import Code, Kind
from kernelsweep.toolchain.instructions.loops import innermost_loops

_ADDRESSED = re.compile(r"^(?: *[0-9a-f]+:|/\*[0-9a-f]+\*/) .*", re.MULTILINE)


@dataclass(frozen=True)
class Reading:
    """`loop` is the innermost loop that does most on the widest vectors, if there is one."""

    instructions: int
    registers: int | None
    spill_bytes: int | None
    vector_bits: int
    loop: list[str]
    loop_work: tuple[int, int]


def _code(listing: Listing) -> Code | None:
    if listing.suffix == "sass":
        return sass.read(listing.text)
    return x86.read(listing.text) if listing.suffix == "asm" and x86.HEADER.match(listing.text) else None


def read(listing: Listing) -> Reading | None:
    """None for a form that has no reader."""
    if not (code := _code(listing)):
        return None

    def work(first: int, last: int) -> tuple[int, int]:
        body = code.instructions[first : last + 1]
        return max(each.vector_bits for each in body), sum(each.kind is Kind.FLOAT for each in body)

    count, loops = len(code.instructions), innermost_loops(code)
    first, last = max(loops, key=lambda span: work(*span), default=(0, count - 1))
    # A CPU's vectors count where it loops. A GPU's loop is its grid, so all its accesses count.
    bits, _ = work(0, count - 1) if listing.suffix == "sass" else work(first, last)
    lines = _ADDRESSED.findall(listing.text)[first : last + 1] if loops else []
    return Reading(count, code.registers, code.spill_bytes, bits, lines, work(first, last))
