"""The CPU, the C compiler, NumPy, and the variables that every process reads."""

import platform
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from kernelsweep.core.files import digest
from kernelsweep.core.probe import Fact, Facts, Probe
from kernelsweep.machine import cpus, limits
from kernelsweep.machine.advice import NOEXEC, NOEXEC_FIX, ReviewedProbe, is_noexec, lacking, with_caution
from kernelsweep.machine.packages import package_fact
from kernelsweep.toolchain import c_compiler

_CPUINFO = Path("/proc/cpuinfo")
_VECTOR_FEATURES = ("sse", "avx", "fma", "amx", "asimd", "sve", "rv")


def _restrictions() -> Iterator[tuple[str, str]]:
    """Why cells get less than the machine has, each with its fix."""
    allowed, offered = cpus.kinds(cpus.ALLOWED), cpus.kinds(cpus.OFFERED)
    if len(allowed) > 1:
        yield (
            "cells that span both kinds of core wait for the slow ones, and are flagged mixed_cores",
            f"unset {cpus.MIX_VARIABLE}",
        )
    elif len(offered) > 1:
        yield (
            f"cells leave out the {offered[cpus.SLOW]} {cpus.SLOW} CPUs, which would hold up the others",
            f"choose those alone with taskset, or add them with {cpus.MIX_VARIABLE}=1",
        )
    if (quota := limits.cpu_quota()) and quota < len(cpus.OFFERED):
        effect = "cells are stopped in mid-sample" if quota < 1 else f"cells use {len(cpus.ALLOWED)}"
        yield (
            f"a quota grants {quota:g} of the {len(cpus.OFFERED)} CPUs, so {effect}",
            "raise the container's or job's CPU limit, or give it whole CPUs (docker --cpuset-cpus)",
        )
    if (granted := limits.memory_bytes()) < (installed := limits.installed_memory()):
        yield (
            f"cells get {granted / 2**30:.1f} of {installed / 2**30:.1f} GiB of memory; larger ones skip",
            "raise the container's or job's memory limit (docker --memory, Slurm's --mem)",
        )


def _cpu() -> Fact:
    # On Arm each kind of core has a part number of its own.
    blocks = _CPUINFO.read_text().split("\n\n")
    first = next(
        (each for each in blocks if re.match(rf"processor\s*: {cpus.choose(1)[0]}\n", each)), blocks[0]
    )
    info = dict(re.findall(r"^(.+?)\s*: (.*)$", first, re.MULTILINE))
    name = " ".join(info.get("model name", f"{platform.machine()} CPU {info.get('CPU part', '')}").split())
    # Virtual machines give one name to several generations.
    model = "/".join(
        info[key] for key in ("cpu family", "model", "CPU implementer", "CPU part") if key in info
    )
    features = (info.get("flags") or info.get("Features", "")).split()
    vectors = digest(sorted(feature for feature in features if feature.startswith(_VECTOR_FEATURES)))[:6]
    if kinds := cpus.kinds(cpus.ALLOWED):
        name += f" ({' and '.join(kinds)} cores)"
    details = {
        "cores": len(cpus.ALLOWED),
        "cache_bytes": cpus.cache_bytes(cpus.ALLOWED),
        "memory_bytes": limits.memory_bytes(),
    }
    fact = Fact(name, f"{name} (model {model}, vector set {vectors})", details)
    for problem, fix in _restrictions():
        fact = with_caution(fact, problem, fix)
    return fact


def _unless_noexec(fact: Fact, _: Facts | None = None) -> Fact:
    """The compiler's answer is remembered, but TMPDIR may differ from one run to the next."""
    return lacking(f"{NOEXEC} (see TMPDIR)", NOEXEC_FIX) if is_noexec() else fact


def _c_compiler() -> Fact:
    name = Path(c_compiler.command()[0]).name
    try:
        version = c_compiler.run_compiler(["--version"]).splitlines()[0]
        source = "#include <omp.h>\nint threads(void) { return omp_get_max_threads(); }"
        c_compiler.load_library(source, ["-fopenmp", *c_compiler.native_flags()], ["-fopenmp"])
    except OSError:
        return _unless_noexec(Fact(missing=f"no C compiler: '{name}' cannot be run"))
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
    "cc": ReviewedProbe(
        "C compiler, for the c back end",
        _c_compiler,
        "apt-get install gcc libc6-dev",
        review=_unless_noexec,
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
