"""PyTorch's library calls: on the GPU, or on the CPU where PyTorch has no GPU to use."""

import importlib.util
import re
from dataclasses import replace
from pathlib import Path

from kernelsweep.core.backend import CUPTI_CLOCK, Backend
from kernelsweep.core.probe import Fact, Facts, Probe
from kernelsweep.machine.advice import TORCH_FIX
from kernelsweep.machine.packages import package_fact

_VARIABLES = ("TORCH", "PYTORCH_", "ATEN_", "DNNL_", "ONEDNN_")


def _torch() -> Fact:
    fact, spec = package_fact("torch"), importlib.util.find_spec("torch")
    if fact.missing or not spec or not spec.origin:
        return Fact(missing="PyTorch is not installed")
    # Importing PyTorch takes seconds; this file says whether the build has CUDA.
    cuda = re.search(
        r"^cuda\b.*= *'(.+)'", Path(spec.origin).with_name("version.py").read_text(), re.MULTILINE
    )
    return Fact("torch", fact.identity + (f" for CUDA {cuda[1]}" if cuda else ""), {"cuda": bool(cuda)})


def _place(backend: Backend, machine: Facts) -> Backend:
    if machine["torch"].details.get("cuda") and machine["cuda"].name:
        return backend
    session = "kernelsweep.backends.torch:TorchCpuSession"
    return replace(backend, device="cpu", kernel_timer=None, session=session, shares_process=False)


BACKENDS = [
    Backend(
        name="torch",
        family="library",
        label="PyTorch",
        files=("library*.py",),
        session="kernelsweep.backends.torch:TorchCudaSession",
        device="cuda",
        place=_place,
        needs=("torch",),
        probes={"torch": Probe("PyTorch back end (optional)", _torch, TORCH_FIX, variables=_VARIABLES)},
        kernel_timer=CUPTI_CLOCK,
        role="baseline",
        shares_process=True,
        shares_across_types=True,
        colour="#ca9161",
        marker="P",
    )
]
