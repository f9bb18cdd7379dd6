"""Wrong kernels of every kind, made by wrapping an algorithm's right ones."""

import math
from dataclasses import dataclass

from kernelsweep.planning.algorithms import find_algorithms
from kernelsweep.plugin import Problem
from support import ROOT

SUITE = find_algorithms(ROOT / "kernels")
# What the reason must say.
CAUSES = {
    "lazy": "wrote nothing",
    "copying": "earlier inputs' result",
    "overrun": "past the end of",
    "threaded": "still at work|wrote nothing",
    "drifting": "after . right call",
    "no_number": "after . right call",
    "spoiling": "changed its input",
}

# `inner` is the right call, `out` the first output and `source` the first input, as flat views.
_PYTHON = """
import itertools, threading, time
from kernelsweep.plugin import variant
from .{module} import {function} as right

def wrapped(run, kind):
    inner, calls = right(run, **{tuning!r}), itertools.count(1)
    getattr(run, "load_fields", lambda: None)()
    arrays = {{name: bound.device for name, bound in run._bound.items()}}
    outputs = [raw(arrays[name], run) for name in run.outputs]
    source = next((raw(array, run) for name, array in arrays.items() if name not in run.outputs), None)
    out, kept = outputs[0], []

    def copying():
        if not kept:
            inner(), run.synchronize(), kept.extend(each.copy() for each in outputs)
        for each, values in zip(outputs, kept):
            each[...] = values

    def overrun():
        inner(), run.synchronize()
        beyond(out)[out.size :] = 1

    def threaded():
        thread = threading.Thread(target=lambda: (time.sleep(0.05), later(inner)))
        thread.start() if next(calls) > 1 else inner()

    def after(count, change):
        def call():
            inner(), run.synchronize()
            if next(calls) >= count:
                change()
        return call

    return {{
        "lazy": lambda: inner() if next(calls) < 3 else None,
        "copying": copying,
        "overrun": overrun,
        "threaded": threaded,
        "drifting": after(4, lambda: out.__imul__(1.01)),
        "no_number": after(4, lambda: out[:1].fill(float("nan"))),
        "spoiling": after(3, lambda: source[:1].fill(0.5)),
    }}[kind]
"""
_ON_HOST = """
import numpy
raw = lambda array, run: array.reshape(-1)
beyond = lambda out: numpy.lib.stride_tricks.as_strided(out, (out.size + 4,))
later = lambda call: call()
"""
_ON_GPU = """
import cupy, numpy
def view(address, count, dtype):
    memory = cupy.cuda.UnownedMemory(address, count * numpy.dtype(dtype).itemsize, None)
    return cupy.ndarray(count, dtype, cupy.cuda.MemoryPointer(memory, 0))
def raw(array, run):
    host = next(bound.host for bound in run._bound.values() if bound.device is array)
    return view(run._address(array), host.size, host.dtype)
beyond = lambda out: view(out.data.ptr, out.size + 4, out.dtype)
def later(call):
    with cupy.cuda.Stream(non_blocking=True):
        call()
"""
_C = """
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
{searched}
#define run right
#include "cpu.c"
#undef run
static struct {{ {fields} }} given;
static int calls;
static void inner(void) {{ right({forwarded}); }}
static void *slowly(void *unused) {{ usleep(50000); inner(); return 0; }}
void run({parameters}) {{
  given = (__typeof__(given)){{{names}}};
  real *out = {out};
  calls++;
  {body}
}}
"""
_C_BODIES = {
    "lazy": "if (calls < 3) inner();",
    "copying": "static char *kept[9]; if (calls == 1) {{ inner(); {keep} }} {copy}",
    "overrun": "inner(); for (int i = 0; i < 4; i++) out[{count} + i] = 1;",
    "threaded": "pthread_t id; if (calls == 1) inner(); else pthread_create(&id, 0, slowly, 0);",
    "drifting": "inner(); if (calls > 3) for (int i = 0; i < {count}; i++) out[i] *= (real)1.01;",
    "no_number": "inner(); if (calls > 3) memset(out + {count} - 1, 0xFF, sizeof(real));",
    "spoiling": "inner(); if (calls > 2) *(real *){source} = 0.5;",
}


@dataclass
class Planted:
    """An algorithm at its size or shape that fits no block, in its first case."""

    name: str

    def __post_init__(self):
        self.algorithm, spec = SUITE[self.name], SUITE[self.name].spec
        size = spec.awkward_sizes[-1] if spec.has_size else 1
        params = {name: presets["smoke"][0] for name, presets in spec.preset_axes.items()}
        dtype = "float32" if "float32" in spec.dtypes else spec.dtypes[0]
        self.problem = Problem(size, case=spec.cases[0], params=params, type_name=dtype)
        self.inputs, self.outputs = spec.inputs(self.problem), spec.outputs(self.problem)
        self.arrays = [name for name, value in self.inputs.items() if getattr(value, "ndim", 0)]

    @property
    def kinds(self):
        """Without an array to read, there is no input to spoil or to ignore."""
        return [kind for kind in CAUSES if self.arrays or kind not in ("copying", "spoiling")]

    def _right(self, backend):
        return next(
            each
            for each in self.algorithm.variants
            if each.backend == backend and each.handles(self.problem.case, self.problem.type_name)
        )

    def python(self, backend, kinds):
        right = self._right(backend)
        text = (_ON_GPU if "cuda" in backend else _ON_HOST) + _PYTHON.format(
            module=right.file.removesuffix(".py"), function=right.function, tuning=right.candidates[0]
        )
        for kind in kinds:
            text += f"\n@variant({backend!r}, name='wrong_{kind}')\n"
            text += f"def {kind}(run): return wrapped(run, {kind!r})\n"
        return {f"kernels/{self.name}/{right.file.removesuffix('.py')}_{backend}_wrong.py": text}

    def c(self, kinds):
        names = ["size", *dict.fromkeys([*self.inputs, *self.outputs])]
        scalars = {name: value for name, value in self.inputs.items() if name not in self.arrays}
        types = {"size": "int64_t"} | {
            name: "real" if value.dtype.kind == "f" else "int32_t" for name, value in scalars.items()
        }
        declared = [f"{types.get(name, 'void *')} {name}_" for name in names]
        counts = {name: math.prod(shape) for name, shape in self.outputs.items()}
        sizes = [
            (place, f"{name}_", f"{count} * sizeof(real)")
            for place, (name, count) in enumerate(counts.items())
        ]
        parts = {
            "keep": "".join(
                f"memcpy(kept[{i}] = malloc({size}), {name}, {size});" for i, name, size in sizes
            ),
            "copy": "".join(f"memcpy({name}, kept[{i}], {size});" for i, name, size in sizes),
            "count": next(iter(counts.values())),
            "source": next((f"{name}_" for name in self.arrays if name not in self.outputs), ""),
        }
        frame = {
            "searched": "\n".join(
                f"// search {macro}: {value}" for macro, value in self._right("c").candidates[0].items()
            ),
            "fields": "".join(f"{each};" for each in declared),
            "parameters": ", ".join(declared),
            "names": ", ".join(f"{name}_" for name in names),
            "forwarded": ", ".join(f"given.{name}_" for name in names),
            "out": f"{next(iter(counts))}_",
        }
        return {
            f"kernels/{self.name}/cpu_wrong_{kind}.c": _C.format(
                body=_C_BODIES[kind].format(**parts), **frame
            )
            for kind in kinds
        }
