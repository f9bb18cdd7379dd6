"""Taichi ahead of time, and the C and CUDA that it is compared with: all launched by a native program."""

from dataclasses import replace
from functools import partial

from kernelsweep.backends import taichi_vectors
from kernelsweep.backends.native import libraries
from kernelsweep.core.backend import CUPTI_CLOCK, Backend
from kernelsweep.core.probe import Fact, Probe
from kernelsweep.machine.packages import package_fact


def _taichi_c_api() -> Fact:
    fact = package_fact("taichi")
    if fact.missing:
        return fact
    if libraries.taichi_library().is_file():
        return Fact("C API", f"the C API of {fact.identity}")
    return Fact(missing="this build of Taichi has no C API")


def _cupti_library() -> Fact:
    if found := libraries.cupti():
        return Fact("CUPTI", found.resolve().name)
    return Fact(missing="CUPTI's library is neither in NVIDIA's wheels nor in the CUDA toolkit")


_C_API = Probe("Taichi ahead of time", _taichi_c_api, "./bootstrap")
_CUPTI = Probe("kernel timer on CUDA without Python", _cupti_library, "install the extra cuda13 or cuda12")
_CUPTI_CLOCK = replace(CUPTI_CLOCK, needs=("cupti_library",))
_NEEDS = ("taichi", "taichi_c_api", "cc")

_native = partial(Backend, launcher="native", files=(), shares_process=True)
_taichi = partial(_native, family="taichi_aot", needs=_NEEDS, probes={"taichi_c_api": _C_API})

BACKENDS = [
    _taichi(
        name="taichi_aot_cpu",
        label="Taichi AOT (CPU)",
        variants_of="taichi_cpu",
        session="kernelsweep.backends.native.taichi:TaichiAotCpuSession",
        needs=(*_NEEDS, *taichi_vectors.PROBES),
        probes={"taichi_c_api": _C_API, **taichi_vectors.PROBES},
        colour="#023e62",
        marker="X",
    ),
    _taichi(
        name="taichi_aot_cuda",
        label="Taichi AOT (CUDA)",
        variants_of="taichi_cuda",
        session="kernelsweep.backends.native.taichi:TaichiAotCudaSession",
        device="cuda",
        kernel_timer=_CUPTI_CLOCK,
        colour="#1f6f8b",
        marker="p",
    ),
    _taichi(
        name="taichi_aot_vulkan",
        label="Taichi AOT (Vulkan)",
        variants_of="taichi_vulkan",
        session="kernelsweep.backends.native.taichi:TaichiAotVulkanSession",
        device="vulkan",
        shares_process=False,
        colour="#7b3b70",
        marker="d",
    ),
    _native(
        name="c_native",
        family="c",
        label="C (no Python)",
        variants_of="c",
        session="kernelsweep.backends.native.c:NativeCSession",
        needs=("cc",),
        takes_toolchains=True,
        role="baseline",
        colour="#8a5803",
        marker="*",
    ),
    _native(
        name="cuda_native",
        family="cuda",
        label="CUDA (no Python)",
        variants_of="cuda",
        companions=("cuda.cu",),
        session="kernelsweep.backends.native.cuda:NativeCudaSession",
        device="cuda",
        needs=("cupy", "cuda_bindings", "cc"),
        probes={"cupti_library": _CUPTI},
        kernel_timer=_CUPTI_CLOCK,
        role="baseline",
        colour="#7f3800",
        marker="^",
    ),
]
