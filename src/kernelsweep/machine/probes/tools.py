"""The tools that show what a compiler made of a kernel, and how a GPU ran it."""

import os
import re
from functools import partial
from pathlib import Path

from kernelsweep.core.probe import Fact, Probe
from kernelsweep.machine import vectors
from kernelsweep.toolchain import nvrtc
from kernelsweep.toolchain.tools import ToolError, run_tool

_DRIVER_SETTINGS = Path("/proc/driver/nvidia/params")


def _tool(name: str) -> Fact:
    try:
        text = run_tool(name, "--version")
    except ToolError as error:
        return Fact(missing=str(error))
    version = re.search(r"(?:, V|Version |\) )(\d+\.\d[\d.]*)", text)
    return Fact(name, f"{name} {version[1] if version else 'of unknown version'}")


def _cuda_compiler() -> Fact:
    """It has no name, because it stands in for the device of a cell that is only compiled."""
    try:
        return Fact(identity=f"NVRTC {nvrtc.version()}", details={"compiler": "NVRTC"})
    except ToolError:
        nvcc = _tool("nvcc")
    if nvcc.missing:
        return Fact(missing=f"NVRTC is not installed, and {nvcc.missing}")
    return Fact(identity=nvcc.identity, details={"compiler": "nvcc"})


def _disassembler() -> Fact:
    facts = [_tool("cuobjdump"), _tool("nvdisasm")]
    missing = next((fact for fact in facts if fact.missing), None)
    return missing or Fact("cuobjdump", ", ".join(fact.identity for fact in facts))


def _ncu() -> Fact:
    """The permission is part of the identity, so that cells without counters run again once it is given."""
    fact = _tool("ncu")
    settings = _DRIVER_SETTINGS.read_text() if os.access(_DRIVER_SETTINGS, os.R_OK) else ""
    if not fact.missing and "RmProfilingAdminOnly: 1" in settings and os.geteuid() != 0:
        return Fact(fact.name, f"{fact.identity}, counters kept for administrators")
    return fact


def _cpu_vectors() -> Fact:
    bits = vectors.widest_bits()
    return Fact(identity=f"{bits} bits", details={"lanes": bits // 32})


PROBES = {
    "cpu_vectors": Probe("the processor's widest vector", _cpu_vectors, ""),
    "cuda_compiler": Probe(
        "NVRTC or nvcc, for PTX listings without a GPU",
        _cuda_compiler,
        "KERNELSWEEP_EXTRAS=nvrtc ./bootstrap",
        isolated=True,
    ),
    "cuobjdump": Probe(
        "SASS listings and register counts",
        _disassembler,
        "./bootstrap pip install nvidia-cuda-cuobjdump nvidia-cuda-nvdisasm",
    ),
    "objdump": Probe("CPU assembly listings", partial(_tool, "objdump"), "apt-get install binutils"),
    "ncu": Probe("branch counters", _ncu, "install NVIDIA Nsight Compute"),
}
