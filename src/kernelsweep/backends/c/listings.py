"""C and C++: the functions of the very library that runs."""

import ctypes
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kernelsweep.backends.inspector import Inspector, Listing
from kernelsweep.backends.native.session import NativeSession
from kernelsweep.core.files import write_atomically
from kernelsweep.core.patching import replaced
from kernelsweep.core.spec import Call
from kernelsweep.toolchain import cpu_listing

_LIBRARY = "kernel.so"
_OF_THE_HARNESS = re.compile(r"kernelsweep_|nothing\b")


class CInspector(Inspector):
    def options(self) -> dict[str, Any]:
        return {"c_flags": [*self.job.options.get("c_flags", []), "-g"]}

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
        return [
            Listing(name, "asm", each.listing)
            for name, each in functions.items()
            if not _OF_THE_HARNESS.match(name)
        ]
