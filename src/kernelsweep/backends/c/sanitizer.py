"""Runs a C or C++ variant under the address and undefined-behaviour sanitizers.

It runs in a program of its own, since their runtimes must be the first thing that a process loads.
"""

import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from kernelsweep.backends.c import CSession
from kernelsweep.toolchain import c_compiler
from kernelsweep.toolchain.tools import ToolError

_MAIN = Path(__file__).with_name("sanitized_main.c")
_SANITIZE = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")
# A kernel may keep its working memory for good. Without llvm-symbolizer, clang names lines through addr2line.
# The runtime refuses to start behind a preloaded library.
_SETTINGS = {"ASAN_OPTIONS": "detect_leaks=0:allow_addr2line=1", "UBSAN_OPTIONS": "", "LD_PRELOAD": ""}
_UNDEFINED = re.compile(r"^(.+?:\d+):\d+: runtime error: (.+)", re.MULTILINE)
_BAD_ADDRESS = re.compile(r"^SUMMARY: AddressSanitizer: (\S+)", re.MULTILINE)
_ACCESS = re.compile(r"^(READ|WRITE) of size (\d+)", re.MULTILINE)
_IN_VALUE = re.compile(r"^kernelsweep: (at byte .+)", re.MULTILINE)
_SOURCE_LINE = re.compile(r"^ +#\d+ 0x\w+ in .*?([^/ ]+\.\w+:\d+)", re.MULTILINE)


def _fault_in(report: str) -> str:
    if undefined := _UNDEFINED.search(report):
        return f"undefined behaviour at {Path(undefined[1]).name}: {undefined[2]}"
    if not (bad_address := _BAD_ADDRESS.search(report)):
        return ""
    access, place = _ACCESS.search(report), _IN_VALUE.search(report)
    if access and place:
        fault = f"it {access[1].lower()}s out of bounds: {access[2]} bytes {place[1]}"
    else:
        fault = f"the address sanitizer reports {bad_address[1]}"
    lines = [line for line in _SOURCE_LINE.findall(report) if not re.match("(asan|sanitizer)_", line)]
    return f"{fault} ({lines[0]})" if lines else fault


class SanitizedCSession(CSession):
    def _compile_flags(self, tuning: dict[str, Any]) -> list[str]:
        # Loops are instrumented before they are vectorised, so -O3 would only compile for longer.
        return [*super()._compile_flags(tuning), "-O1", "-g", *_SANITIZE]

    def _run_compiler(self, source: str, flags: list[str]) -> bytes:
        compiler = self.toolchain["cc"]
        libraries = [*c_compiler.link_arguments(self.toolchain), "-lm"]
        if self._language == "c++":
            libraries.append("-lstdc++")
        with tempfile.TemporaryDirectory(prefix="kernelsweep-") as folder:
            kernel, main, program = (f"{folder}/{name}" for name in ("kernel.o", "main.o", "program"))
            c_compiler.run_compiler([*flags, "-c", "-x", self._language, "-", "-o", kernel], source, compiler)
            c_compiler.run_compiler(["-c", str(_MAIN), "-o", main], compiler=compiler)
            try:
                linking = [*_SANITIZE, "-fopenmp", kernel, main, "-o", program, *libraries]
                c_compiler.run_compiler(linking, compiler=compiler)
            except RuntimeError as error:
                raise ToolError(f"it cannot be linked with the sanitizers' runtimes: {error}") from error
            return Path(program).read_bytes()

    def fault(self, file: str, function: str, tuning: dict[str, Any]) -> str:
        """What the sanitizers find in two calls, if anything."""
        binary, values = self._compile(file, function, tuning)
        names = ["the size", *dict.fromkeys([*self.inputs, *self.outputs])]
        with tempfile.TemporaryDirectory(prefix="kernelsweep-") as folder:
            program = Path(folder, "program")
            program.write_bytes(binary)
            program.chmod(0o700)
            command = [str(program)]
            for index, (name, value) in enumerate(zip(names, values, strict=True)):
                value.tofile(f"{folder}/{index}")
                command += [name, f"{folder}/{index}"]
            done = subprocess.run(
                command, capture_output=True, text=True, errors="replace", env=os.environ | _SETTINGS
            )
        fault = _fault_in(done.stderr)
        if not fault and (done.returncode or "kernelsweep: done" not in done.stdout):
            last_words = " ".join(done.stderr.split())[:300]
            raise ToolError(f"the sanitized program ended early, with status {done.returncode}: {last_words}")
        return fault
