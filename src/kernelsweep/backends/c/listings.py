"""C and C++: the functions of the very library that runs, and what its compiler said of each loop."""

import ctypes
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kernelsweep.backends.inspector import LOOP_REPORT, Inspector, Listing
from kernelsweep.backends.native.session import NativeSession
from kernelsweep.core.files import write_atomically
from kernelsweep.core.patching import replaced
from kernelsweep.core.spec import Call
from kernelsweep.toolchain import c_compiler, cpu_listing, loop_reports

_LIBRARY, _REPORT = "kernel.so", "vectoriser.txt"
_OF_THE_HARNESS = re.compile(r"kernelsweep_|nothing\b")


class CInspector(Inspector):
    def options(self) -> dict[str, Any]:
        toolchain, report = self.job.options.get("toolchain"), (self.folder / _REPORT).absolute()
        write_atomically(report, "")
        reporting = loop_reports.report_flags(toolchain["cc"] if toolchain else c_compiler.command(), report)
        return {"c_flags": [*self.job.options.get("c_flags", []), "-g", *reporting]}

    def _keep_and_load(self, binary: bytes) -> ctypes.CDLL:
        write_atomically(self.folder / _LIBRARY, binary)
        return ctypes.CDLL(str((self.folder / _LIBRARY).absolute()))

    @contextmanager
    def watching(self, session: Any) -> Iterator[None]:
        with replaced(session, "_load", self._keep_and_load):
            yield

    def listings(self, session: Any, call: Call) -> list[Listing]:
        if isinstance(session, NativeSession):
            write_atomically(self.folder / _LIBRARY, *session.files.values())
        functions = cpu_listing.functions_in_file(self.folder / _LIBRARY, demangled=True)
        listings = [
            Listing(name, "asm", each.listing)
            for name, each in functions.items()
            if not _OF_THE_HARNESS.match(name)
        ]
        report = self.folder / _REPORT
        if report.exists() and (lines := loop_reports.read_report(report.read_text(errors="replace"))):
            listings.append(Listing("the compiler's report", LOOP_REPORT, "\n".join(lines)))
        return listings
