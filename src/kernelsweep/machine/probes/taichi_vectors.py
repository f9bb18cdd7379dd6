"""Asks Taichi how wide it vectorises on this CPU, by reading the code that it makes of one loop."""

import os
import re
import tempfile
from contextlib import chdir
from pathlib import Path

from kernelsweep.core.probe import Fact, Probe
from kernelsweep.machine import vectors
from kernelsweep.machine.advice import with_caution
from kernelsweep.machine.packages import package_fact


def _optimised_code() -> str:
    # As in a cell, no variable may override `ti.init`, and the version check must not use the network.
    for name in [name for name in os.environ if name.startswith("TI_")]:
        del os.environ[name]
    os.environ["TI_SKIP_VERSION_CHECK"] = "ON"
    import taichi as ti

    # Taichi writes the code into the current folder.
    with tempfile.TemporaryDirectory(prefix="kernelsweep-") as folder, chdir(folder):
        ti.init(arch=ti.cpu, offline_cache=False, print_kernel_llvm_ir_optimized=True)
        values = ti.field(ti.f32, 1 << 16)

        # Taichi's parallel loops stay scalar; LLVM vectorises the loops within them.
        @ti.kernel
        def sum_rows():  # type: ignore[no-untyped-def]
            for row in range(64):
                total = 0.0
                for column in range(1024):
                    total += values[row * 1024 + column]
                values[row] = total

        sum_rows()
        return "".join(Path(name).read_text() for name in os.listdir())  # noqa: PTH208


def _look() -> Fact:
    if (package := package_fact("taichi")).missing:
        return package
    lanes = max(map(int, re.findall(r"<(\d+) x float>", _optimised_code())), default=1)
    fact = Fact(identity=vectors.compiler_identity(32 * lanes))
    if not vectors.narrowed([fact.identity]):
        return fact
    return with_caution(
        fact,
        f"Taichi's LLVM does not know this CPU and uses {fact.identity} (flag narrow_vectors)",
        "Taichi has no setting for it; for ratios at the full width, use a CPU that LLVM 15 knows",
    )


PROBES = {"taichi_vectors": Probe("Taichi's vector width on this CPU", _look, "./bootstrap", isolated=True)}
