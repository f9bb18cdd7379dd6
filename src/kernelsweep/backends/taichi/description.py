"""Taichi, on the CPU, on CUDA and on Vulkan: called from Python, or compiled ahead of time."""

from functools import partial

from kernelsweep.backends.native import libraries
from kernelsweep.backends.native.describing import NATIVE_CUPTI_CLOCK, native_backend
from kernelsweep.core.backend import CPU_KERNEL_CLOCK, CUPTI_CLOCK, Backend, Clock
from kernelsweep.core.probe import Fact, Probe
from kernelsweep.machine.packages import package_fact
from kernelsweep.machine.probes import taichi_vectors


def _taichi_c_api() -> Fact:
    fact = package_fact("taichi")
    if fact.missing:
        return fact
    if libraries.taichi_library().is_file():
        return Fact("C API", f"the C API of {fact.identity}")
    return Fact(missing="this build of Taichi has no C API")


_PROBE = Probe(
    "Taichi back ends, and their CPU and Vulkan timers", partial(package_fact, "taichi"), "./bootstrap"
)
_taichi = partial(
    Backend,
    family="taichi",
    files=("taichi*.py",),
    needs=("taichi",),
    probes={"taichi": _PROBE},
    inspector="kernelsweep.backends.taichi.listings:TaichiInspector",
)
_C_API_PROBES = {"taichi_c_api": Probe("Taichi ahead of time", _taichi_c_api, "./bootstrap")}
_AOT_NEEDS = ("taichi", "taichi_c_api", "cc")
_ahead_of_time = partial(
    native_backend,
    family="taichi_aot",
    needs=_AOT_NEEDS,
    probes=_C_API_PROBES,
    inspector="kernelsweep.backends.taichi.listings:TaichiAotInspector",
)

BACKENDS = [
    _taichi(
        name="taichi_cpu",
        needs=("taichi", *taichi_vectors.PROBES),
        probes={"taichi": _PROBE} | taichi_vectors.PROBES,
        label="Taichi (CPU)",
        session="kernelsweep.backends.taichi:TaichiCpuSession",
        kernel_timer=CPU_KERNEL_CLOCK,
        shares_process=True,
        has_switches=True,
        colour="#0173b2",
        marker="o",
    ),
    _taichi(
        name="taichi_cuda",
        label="Taichi (CUDA)",
        session="kernelsweep.backends.taichi:TaichiCudaSession",
        device="cuda",
        kernel_timer=CUPTI_CLOCK,
        shares_process=True,
        shares_across_timers=True,
        has_switches=True,
        colour="#56b4e9",
        marker="s",
    ),
    _taichi(
        name="taichi_vulkan",
        label="Taichi (Vulkan)",
        session="kernelsweep.backends.taichi:TaichiVulkanSession",
        device="vulkan",
        kernel_timer=Clock("vulkan", "Vulkan device timestamps", ("taichi",)),
        colour="#cc78bc",
        marker="D",
    ),
    _ahead_of_time(
        name="taichi_aot_cpu",
        label="Taichi AOT (CPU)",
        variants_of="taichi_cpu",
        session="kernelsweep.backends.taichi.native:TaichiAotCpuSession",
        needs=(*_AOT_NEEDS, *taichi_vectors.PROBES),
        probes=_C_API_PROBES | taichi_vectors.PROBES,
        colour="#023e62",
        marker="X",
    ),
    _ahead_of_time(
        name="taichi_aot_cuda",
        label="Taichi AOT (CUDA)",
        variants_of="taichi_cuda",
        session="kernelsweep.backends.taichi.native:TaichiAotCudaSession",
        device="cuda",
        kernel_timer=NATIVE_CUPTI_CLOCK,
        colour="#1f6f8b",
        marker="p",
    ),
    _ahead_of_time(
        name="taichi_aot_vulkan",
        label="Taichi AOT (Vulkan)",
        variants_of="taichi_vulkan",
        session="kernelsweep.backends.taichi.native:TaichiAotVulkanSession",
        device="vulkan",
        shares_process=False,
        colour="#7b3b70",
        marker="d",
    ),
]
