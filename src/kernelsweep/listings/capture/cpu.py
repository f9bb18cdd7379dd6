"""The machine code of one CPU function."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from kernelsweep.backends import c_compiler
from kernelsweep.listings.capture.tools import ToolError, run_tool


def assembly_listing(source: Path, flags: Sequence[str], function: str) -> str:
    """Build a C or assembly file and disassemble `function`. The first line gives the format and size."""
    with tempfile.TemporaryDirectory(prefix="kernelsweep-") as folder:
        compiled = str(Path(folder, "kernel.o"))
        c_compiler.run_compiler([*flags, "-c", str(source), "-o", compiled])
        dump = run_tool("objdump", "--syms", "--no-show-raw-insn", f"--disassemble={function}", compiled)
    file_format = re.search(r"file format (\S+)", dump)
    size = re.search(rf" F \S+\s+([0-9a-f]+) +{function}$", dump, re.MULTILINE)
    lines = re.findall(r"^ *[0-9a-f]+:\t.*\S", dump, re.MULTILINE)
    if not (file_format and size and lines):
        raise ToolError(f"objdump shows no code for {function}")
    return "\n".join([f"# {file_format[1]}, {int(size[1], 16)} bytes", *lines]) + "\n"
