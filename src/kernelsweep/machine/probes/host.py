"""The CPU, the C compiler, NumPy, and the variables that every process reads."""

import os
import platform
import re
from functools import partial
from pathlib import Path

from kernelsweep.core.files import digest
from kernelsweep.core.probe import Fact, Probe
from kernelsweep.machine import cpus
from kernelsweep.machine.packages import package_fact
from kernelsweep.toolchain import c_compiler

_VECTOR_FEATURES = ("sse", "avx", "fma", "amx", "asimd", "sve", "rv")


def _memory_bytes() -> int:
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limit = Path("/sys/fs/cgroup/memory.max")
    text = limit.read_text().strip() if limit.exists() else ""
    return min(total, int(text)) if text.isdigit() else total


def _cpu() -> Fact:
    first = Path("/proc/cpuinfo").read_text().split("\n\n")[0]
    info = dict(re.findall(r"^(.+?)\s*: (.*)$", first, re.MULTILINE))
    name = " ".join(info.get("model name", f"{platform.machine()} CPU {info.get('CPU part', '')}").split())
    # Virtual machines give one name to several generations.
    model = "/".join(
        info[key] for key in ("cpu family", "model", "CPU implementer", "CPU part") if key in info
    )
    features = (info.get("flags") or info.get("Features", "")).split()
    vectors = digest(sorted(feature for feature in features if feature.startswith(_VECTOR_FEATURES)))[:6]
    details = {"cores": len(cpus.ALLOWED), "cache_bytes": cpus.cache_bytes(cpus.ALLOWED)}
    return Fact(
        name, f"{name} (model {model}, vector set {vectors})", details | {"memory_bytes": _memory_bytes()}
    )


def _c_compiler() -> Fact:
    name = Path(c_compiler.command()[0]).name
    try:
        version = c_compiler.run_compiler(["--version"]).splitlines()[0]
        source = "#include <omp.h>\nint threads(void) { return omp_get_max_threads(); }"
        c_compiler.load_library(source, ["-fopenmp", *c_compiler.native_flags()], ["-fopenmp"])
    except OSError:
        return Fact(missing=f"no C compiler: '{name}' cannot be run")
    except (RuntimeError, IndexError) as error:
        return Fact(missing=f"the C compiler '{name}' cannot build with OpenMP ({error})")
    return Fact(name, " ".join([version, *c_compiler.command()[1:]]))


# What the loader, the allocator, Python and the thread libraries read.
_PROCESS_VARIABLES = (
    *("LD_PRELOAD", "LD_AUDIT", "LD_LIBRARY_PATH", "LD_BIND_", "GLIBC_TUNABLES", "MALLOC_"),
    *("PYTHONOPTIMIZE", "PYTHONMALLOC", "PYTHONDEVMODE", "PYTHONTRACEMALLOC", "PYTHON_JIT", "PYTHON_GIL"),
    *("OMP_", "GOMP_", "KMP_", "TBB_"),
)
_BLAS_VARIABLES = ("NPY_", "NUMPY_", "OPENBLAS_", "GOTO_", "GOTOBLAS_", "MKL_", "BLIS_", "FLEXIBLAS")

PROBES = {
    "process": Probe("", Fact, "", variables=_PROCESS_VARIABLES),
    "cpu": Probe("the processor", _cpu, ""),
    "cc": Probe(
        "C compiler, for the c back end",
        _c_compiler,
        "apt-get install gcc libc6-dev",
        isolated=True,
        variables=("CCC_OVERRIDE_OPTIONS", "GCC_EXEC_PREFIX"),
    ),
    "numpy": Probe(
        "NumPy back end, inputs and references",
        partial(package_fact, "numpy"),
        "./bootstrap",
        variables=_BLAS_VARIABLES,
    ),
}
