"""Taichi, on the CPU, on CUDA and on Vulkan."""

from functools import partial

from kernelsweep.backends import taichi_vectors
from kernelsweep.core.backend import CPU_KERNEL_CLOCK, CUPTI_CLOCK, Backend, Clock
from kernelsweep.core.probe import Probe
from kernelsweep.machine.packages import package_fact

_PROBE = Probe(
    "Taichi back ends, and their CPU and Vulkan timers", partial(package_fact, "taichi"), "./bootstrap"
)
_taichi = partial(
    Backend, family="taichi", files=("taichi*.py",), needs=("taichi",), probes={"taichi": _PROBE}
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
]
