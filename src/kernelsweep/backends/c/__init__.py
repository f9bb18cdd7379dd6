"""C and C++ with SIMD and OpenMP. A plug-in's `cpu.c` defines `run(size, inputs..., outputs...)`."""

import ctypes
import os
from typing import Any

import numpy as np

from kernelsweep.backends import INCLUDE
from kernelsweep.backends.session import HostSession
from kernelsweep.core.dtypes import C_TYPES
from kernelsweep.core.errors import Skip, UserError
from kernelsweep.measure import sharing
from kernelsweep.measure.timers import Timer
from kernelsweep.plugin import Call
from kernelsweep.toolchain import c_compiler

# The kernel is called through a volatile pointer so that none of its work moves across the clock reads.
_HARNESS = """
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stdint.h>
#include <time.h>
#ifdef __cplusplus
typedef {real} real;
struct kernelsweep_array {{ void *start; template <class T> operator T *() const {{ return (T *)start; }} }};
#define KERNELSWEEP_ARRAY(start) kernelsweep_array{{start}}
#define KERNELSWEEP_EXPORT extern "C"
#else
#define KERNELSWEEP_ARRAY(start) start
#define KERNELSWEEP_EXPORT
#endif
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
KERNELSWEEP_EXPORT void kernelsweep_call(void **values) TIMED({function}, {arguments})
KERNELSWEEP_EXPORT void kernelsweep_empty(void) TIMED(nothing)
"""


def _scalar(name: str, value: object) -> np.ndarray:
    scalar = np.array(int(value) if isinstance(value, bool | np.bool_) else value)
    if scalar.ndim or scalar.dtype.name not in C_TYPES:
        raise UserError(f"C takes NumPy arrays and numbers, but the input {name} is a {type(value).__name__}")
    return scalar


class CSession(HostSession):
    """The source sees `real`, `WIDTH`, the searched parameters and `spec.defines(problem)` as macros."""

    has_plain_first_call = True
    flags: list[str]
    _library: ctypes.CDLL

    @property
    def _language(self) -> str:
        return "c++" if self.job.options["file"].endswith(".cpp") else "c"

    @property
    def toolchain(self) -> c_compiler.Toolchain:
        """The cell's own, or the system's compiler."""
        return self.job.options.get("toolchain") or c_compiler.Toolchain(
            cc=c_compiler.command(),
            flags=[],
            libs=[],
            version=self.job.environment[c_compiler.PROBE],
        )

    def _compile_flags(self, tuning: dict[str, Any]) -> list[str]:
        # In C++ it is a typedef, since the standard library has functions of this name.
        macros: dict[str, Any] = {"real": self.problem.c_type} if self._language == "c" else {}
        macros |= {"WIDTH": self.problem.width, f"DTYPE_{self.problem.type_name}": 1}
        macros |= self.algorithm.spec.defines(self.problem)
        flags = [
            "-std=gnu11" if self._language == "c" else "-std=gnu++17",
            "-O3",
            *c_compiler.native_flags(),
            "-fopenmp",
            *(["-ffast-math"] if self.fast_math else []),
        ]
        flags += [*self.job.options.get("c_flags", []), *c_compiler.flags_for(self.toolchain, self._language)]
        return flags + [f"-D{macro}={value}" for macro, value in (macros | tuning).items()]

    def _run_compiler(self, source: str, flags: list[str]) -> bytes:
        toolchain = self.toolchain
        if self.job.cell.toolchain:  # a cluster's node may have another than the host that planned
            try:
                found = c_compiler.version(toolchain["cc"])
            except OSError:
                found = "none"
            if found != toolchain["version"]:
                raise Skip(
                    f"planned for '{toolchain['version']}', but this machine has '{found}'", retry=True
                )
        if self._language == "c++":
            try:
                c_compiler.run_compiler(["-E", "-x", "c++", "-"], "#include <cstddef>", toolchain["cc"])
            except RuntimeError:
                raise Skip(f"{toolchain['cc'][0]} cannot compile C++ here; install g++", retry=True) from None
        linking = ["-fopenmp", *c_compiler.link_arguments(toolchain)]
        return c_compiler.compile_text(source, flags, linking, toolchain["cc"], self._language)

    def _compile(self, file: str, function: str, tuning: dict[str, Any]) -> tuple[bytes, list[Any]]:
        """The shared library, and the arrays whose addresses its `kernelsweep_call` takes."""
        values, arguments = [np.array(self.size, np.int64)], ["*(int64_t *)values[0]"]
        for index, name in enumerate(dict.fromkeys([*self.inputs, *self.outputs]), start=1):
            if name in self.outputs or isinstance(self.inputs[name], np.ndarray):
                values.append(self.array(name))
                arguments.append(f"KERNELSWEEP_ARRAY(values[{index}])")
            else:
                values.append(_scalar(name, self.inputs[name]))
                arguments.append(f"*({C_TYPES[values[-1].dtype.name]} *)values[{index}]")
        self.flags = self._compile_flags(tuning)
        # By its whole path, or a file of that name in the current folder or under an -I would be found first.
        path = (self.algorithm.folder / file).absolute()
        source = _HARNESS.format(
            file=path, function=function, real=self.problem.c_type, arguments=", ".join(arguments)
        )
        if len(self.cpus) > 1:  # a cell of one core may prepare on another than its own
            places = ",".join(f"{{{cpu}}}" for cpu in self.cpus)
            os.environ |= {"OMP_PROC_BIND": "true", "OMP_PLACES": places}
        flags = [*self.flags, f"-I{self.algorithm.folder}", f"-I{INCLUDE}"]
        binary = sharing.once(
            ["library", source, flags, self.toolchain],
            lambda: self._run_compiler(source, flags),
            is_build=True,
        )
        return binary, values

    def _load(self, binary: bytes) -> ctypes.CDLL:
        return c_compiler.load_binary(binary)

    def _build(self, file: str, function: str, tuning: dict[str, Any]) -> Call:
        binary, values = self._compile(file, function, tuning)
        self._library = self._load(binary)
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
            "compiler": self.toolchain["version"],
            "flags": [" ".join([*self.flags, *self.toolchain["libs"]])],
        }
