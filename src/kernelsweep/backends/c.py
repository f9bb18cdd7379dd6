"""C with SIMD and OpenMP. A plug-in's `cpu.c` defines `run(size, inputs..., outputs...)`."""

import ctypes
import os
from typing import Any

import numpy as np

from kernelsweep.backends import INCLUDE
from kernelsweep.backends.session import HostSession
from kernelsweep.measure import sharing
from kernelsweep.measure.timers import Timer
from kernelsweep.plugin import Call
from kernelsweep.toolchain import c_compiler

_SCALAR_TYPES = {
    "f4": "float",
    "f8": "double",
    "i4": "int32_t",
    "i8": "int64_t",
    "u4": "uint32_t",
    "u8": "uint64_t",
}

# The kernel is called through a volatile pointer so that none of its work moves across the clock reads.
_HARNESS = """
#define _GNU_SOURCE
#include <stdint.h>
#include <time.h>
#include "{file}"

double kernelsweep_seconds;
static void nothing(void) {{
#pragma omp parallel
  __asm__ volatile("");
}}
#define TIMED(function, ...) {{ \\
  __typeof__(&function) volatile target = function; \\
  struct timespec from, to; \\
  clock_gettime(CLOCK_MONOTONIC, &from); \\
  target(__VA_ARGS__); \\
  clock_gettime(CLOCK_MONOTONIC, &to); \\
  kernelsweep_seconds = (double)(to.tv_sec - from.tv_sec) + 1e-9 * (double)(to.tv_nsec - from.tv_nsec); }}
void kernelsweep_call(void **values) TIMED({function}, {arguments})
void kernelsweep_empty(void) TIMED(nothing)
"""


class CSession(HostSession):
    """The source sees `real`, `WIDTH`, the searched parameters and `spec.defines(problem)` as macros."""

    flags: list[str]
    _library: ctypes.CDLL

    def _compile_flags(self, tuning: dict[str, Any]) -> list[str]:
        macros = {"real": "float" if self.problem.width == 32 else "double", "WIDTH": self.problem.width}
        macros |= self.algorithm.spec.defines(self.problem)
        flags = [
            "-std=gnu11",
            "-O3",
            *c_compiler.native_flags(),
            "-fopenmp",
            *["-ffast-math"] * self.fast_math,
        ]
        flags += self.job.options.get("c_flags", [])
        return flags + [f"-D{macro}={value}" for macro, value in (macros | tuning).items()]

    def _build(self, file: str, function: str, tuning: dict[str, Any]) -> Call:
        values, arguments = [np.array(self.size, np.int64)], ["*(int64_t *)values[0]"]
        for index, name in enumerate(dict.fromkeys([*self.inputs, *self.outputs]), start=1):
            if name in self.outputs or isinstance(self.inputs[name], np.ndarray):
                values.append(self.array(name))
                arguments.append(f"values[{index}]")
            else:
                values.append(np.array(self.inputs[name]))
                arguments.append(f"*({_SCALAR_TYPES[values[-1].dtype.str[1:]]} *)values[{index}]")
        self.flags = self._compile_flags(tuning)
        source = _HARNESS.format(file=file, function=function, arguments=", ".join(arguments))
        os.environ |= {"OMP_PROC_BIND": "true", "OMP_PLACES": ",".join(f"{{{cpu}}}" for cpu in self.cpus)}
        flags = [*self.flags, f"-I{self.algorithm.folder}", f"-I{INCLUDE}"]
        binary = sharing.once(
            ["library", source, flags], lambda: c_compiler.compile_text(source, flags, ["-fopenmp"])
        )
        self._library = c_compiler.load_binary(binary)
        self._values = values  # the pointers below must not outlive them
        pointers = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
        entry = self._library.kernelsweep_call
        return lambda: entry(pointers)

    def kernel_timer(self) -> Timer:
        def timed(call: Call) -> float:
            call()
            return ctypes.c_double.in_dll(self._library, "kernelsweep_seconds").value

        return timed

    def empty_call(self) -> Call:
        return self._library.kernelsweep_empty

    def provenance(self) -> dict[str, Any]:
        return super().provenance() | {
            "compiler": self.job.environment["cc"],
            "flags": [" ".join(self.flags)],
        }
