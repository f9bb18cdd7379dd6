"""Numba: the object code of each compiled function that the call enters."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kernelsweep.backends.inspector import Inspector, Listing, Symbol
from kernelsweep.backends.launches import Launch
from kernelsweep.backends.numba import time_functions
from kernelsweep.core.spec import Call
from kernelsweep.measure.timers import Timer
from kernelsweep.toolchain import cpu_listing

# The wrappers for Python and C, and Numba's own memory management.
_PLUMBING = re.compile(r"_ZN7cpython|cfunc\.|NRT_|nrt_|\.dtor|numba_|_ZN5numba(?!7parfors)")


def _readable(symbol: str) -> str:
    """The last part of a mangled name, before its tags."""
    rest, name = symbol.partition("_ZN")[2], symbol
    while length := re.match(r"\d+", rest):
        # A part that starts with a digit is given a leading underscore, so a length cannot run on.
        end = length.end() + int(length[0])
        name, rest = rest[length.end() : end], rest[end:]
    return name


def _functions(call: Call) -> Iterator[tuple[Any, str, str, cpu_listing.Function]]:
    """Each with its library, symbol and name."""
    for dispatcher in dict.fromkeys(function for function, _ in time_functions(call)):
        overloads: dict[Any, Any] = dispatcher.overloads
        for compiled in overloads.values():
            with tempfile.NamedTemporaryFile(prefix="kernelsweep-", suffix=".o") as file:
                _, _, (machine_code, _) = compiled.library.serialize_using_object_code()
                Path(file.name).write_bytes(machine_code)
                found = cpu_listing.functions_in_file(Path(file.name))
            for symbol, function in found.items():
                if not _PLUMBING.match(symbol):
                    name = _readable(symbol)
                    if "numba_parfor_gufunc" in symbol:
                        name = f"{dispatcher.py_func.__name__}.prange"
                        name += "" if symbol.startswith("__gufunc__") else ".body"  # if not inlined
                    yield compiled.library, symbol, name, function


class NumbaInspector(Inspector):
    def listings(self, session: Any, call: Call) -> list[Listing]:
        listings = [Listing(name, "asm", function.listing) for _, _, name, function in _functions(call)]
        return listings or super().listings(session, call)

    def symbols(self, call: Call) -> list[Symbol]:
        return [
            Symbol(library.get_pointer_to_function(symbol), function.size, name)
            for library, symbol, name, function in _functions(call)
        ]

    def launches(self, call: Call, timer: Timer) -> list[Launch]:
        return [Launch(function.py_func.__name__, seconds) for function, seconds in time_functions(call)]
