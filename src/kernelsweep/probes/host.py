"""The CPU, the C compiler and the Python packages."""

import importlib.util
import os
import platform
import re
from functools import partial
from pathlib import Path

from kernelsweep.backends import c_compiler
from kernelsweep.files import digest
from kernelsweep.measure import cpus
from kernelsweep.probes import Fact, Probe, package_fact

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


def _torch() -> Fact:
    fact, spec = package_fact("torch"), importlib.util.find_spec("torch")
    if fact.missing or not spec or not spec.origin:
        return Fact(missing="PyTorch is not installed")
    # Importing PyTorch takes seconds; this file says whether the build has CUDA.
    cuda = re.search(
        r"^cuda\b.*= *'(.+)'", Path(spec.origin).with_name("version.py").read_text(), re.MULTILINE
    )
    return Fact("torch", fact.identity + (f" for CUDA {cuda[1]}" if cuda else ""), {"cuda": bool(cuda)})


PROBES = {
    "cpu": Probe("the processor", _cpu, ""),
    "cc": Probe(
        "C compiler, for the c back end", _c_compiler, "apt-get install gcc libc6-dev", isolated=True
    ),
    "numpy": Probe("NumPy back end, inputs and references", partial(package_fact, "numpy"), "./bootstrap"),
    "taichi": Probe(
        "Taichi back ends, and their CPU and Vulkan timers", partial(package_fact, "taichi"), "./bootstrap"
    ),
    "torch": Probe("PyTorch back end (optional)", _torch, "./bootstrap pip install torch"),
}
