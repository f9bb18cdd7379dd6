"""Triton, on an NVIDIA GPU."""

import os

from kernelsweep.backends.registry import all_backends
from kernelsweep.core.backend import CUPTI_CLOCK, Backend
from kernelsweep.core.probe import Fact, Probe
from kernelsweep.machine.advice import TORCH_FIX
from kernelsweep.machine.packages import package_fact


def _triton() -> Fact:
    fact = package_fact("triton", "pytorch-triton")
    if fact.missing:
        return fact
    if not all_backends()["torch"].probes["torch"].look().details.get("cuda"):
        return Fact(missing="Triton needs a build of PyTorch for CUDA")
    if os.environ.get("TRITON_INTERPRET", "0") not in ("", "0"):
        return Fact(missing="TRITON_INTERPRET is set, and the interpreter's times say nothing of a kernel")
    return fact


_PROBE = Probe(
    "Triton back end (optional)",
    _triton,
    TORCH_FIX,
    variables=("TRITON_", "PTXAS_", "DISABLE_LLVM_OPT", "DISABLE_PTXAS_OPT", "DISABLE_MMA_"),
)

BACKENDS = [
    Backend(
        name="triton",
        family="triton",
        label="Triton",
        files=("triton*.py",),
        session="kernelsweep.backends.triton:TritonSession",
        inspector="kernelsweep.backends.triton.listings:TritonInspector",
        device="cuda",
        needs=("triton", "torch", "cc"),  # Triton builds its launchers with the C compiler
        probes={"triton": _PROBE},
        kernel_timer=CUPTI_CLOCK,
        shares_process=True,
        shares_across_types=True,
        colour="#b2182b",
        marker="H",
    )
]
