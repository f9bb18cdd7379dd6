"""The first visible NVIDIA GPU, and the packages that use it."""

import ctypes
import platform
import sys
from dataclasses import replace

from kernelsweep.core.probe import Fact, Facts, Probe
from kernelsweep.machine.advice import ReviewedProbe, lacking
from kernelsweep.machine.packages import package_fact, version
from kernelsweep.toolchain import cuda_driver

_ATTRIBUTES = {
    "multiprocessors": 16,
    "cache_bytes": 38,
    "major": 75,
    "minor": 76,
    "compute_mode": 20,
    "resident_blocks": 106,
}
_DRIVER = "install the NVIDIA driver, 525 or later"
_INSTALL = "with an NVIDIA driver present, run ./bootstrap again, or install the extra cuda13 or cuda12"
# The compute capabilities that each release of CUDA dropped, and the first release for those that came late.
_OLDEST_TARGET = {12: (5, 0), 13: (7, 5)}
_FIRST_RELEASE = {
    (10, 0): (12, 8),
    (10, 3): (12, 9),
    (11, 0): (13, 0),
    (12, 0): (12, 8),
    (12, 1): (12, 9),
}


def _driver_cuda() -> list[int]:
    """The newest release of CUDA that the driver runs."""
    number = ctypes.c_int()
    cuda_driver.call("cuDriverGetVersion", ctypes.byref(number))
    return [number.value // 1000, number.value % 1000 // 10]


def _driver_version() -> str:
    import pynvml

    try:
        pynvml.nvmlInit()
        release = pynvml.nvmlSystemGetDriverVersion()
    except pynvml.NVMLError:
        release = "unknown"
    return "driver {}, CUDA {}.{}".format(release, *_driver_cuda())


def _gpu() -> Fact:
    number, memory = ctypes.c_int(), ctypes.c_size_t()
    name = ctypes.create_string_buffer(256)
    try:
        cuda_driver.call("cuInit", 0)
        cuda_driver.call("cuDeviceGetName", name, len(name), 0)
    except OSError:
        return Fact(missing="no NVIDIA GPU: the driver's libcuda.so.1 is not installed")
    except RuntimeError as error:
        return Fact(missing=f"no usable NVIDIA GPU ({error})")
    cuda_driver.call("cuDeviceTotalMem_v2", ctypes.byref(memory), 0)
    details = {
        "count": cuda_driver.count(),
        "memory_bytes": memory.value,
        "bus_id": cuda_driver.bus_id(0),
        "driver_cuda": _driver_cuda(),
    }
    for key, attribute in _ATTRIBUTES.items():
        cuda_driver.call("cuDeviceGetAttribute", ctypes.byref(number), attribute, 0)
        details[key] = number.value
    model = name.value.decode()
    return Fact(model, f"{model}, {details['multiprocessors']} multiprocessors, {_driver_version()}", details)


def why_it_cannot_target(release: str, gpu: Fact) -> tuple[str, int] | None:
    """Why this release of CUDA builds nothing that the GPU runs, with the major release that would."""
    if gpu.missing or not release:
        return None
    major, minor = map(int, release.split(".")[:2])
    capability = (gpu.details["major"], gpu.details["minor"])
    card = "the {} (compute capability {}.{})".format(gpu.name, *capability)
    if capability < _OLDEST_TARGET.get(major, (0, 0)):
        return f"CUDA {major} cannot compile for {card}", 12
    if (major, minor) < _FIRST_RELEASE.get(capability, (0, 0)):
        return f"CUDA {major}.{minor} is older than {card}", 13
    if major > (newest := gpu.details["driver_cuda"][0]):
        return f"the driver runs CUDA {newest} at most, and CUDA {major} is installed", newest
    return None


def _nvrtc() -> Fact:
    return package_fact("nvidia-cuda-nvrtc", "nvidia-cuda-nvrtc-cu12")


def _cupy() -> Fact:
    cupy = package_fact("cupy", "cupy-cuda13x", "cupy-cuda12x")
    if cupy.missing:
        return cupy
    parts = (cupy, _nvrtc(), package_fact("nvidia-cublas", "nvidia-cublas-cu12"))
    return Fact("cupy", ", ".join(part.identity for part in parts if part.identity))


def _bindings() -> Fact:
    bindings = package_fact("cuda-bindings")
    return replace(
        bindings, identity=", ".join(part.identity for part in (bindings, _nvrtc()) if part.identity)
    )


def _against_the_gpu(fact: Fact, machine: Facts) -> Fact:
    """Without NVIDIA's wheel of NVRTC the system's toolkit compiles, which the bindings' version follows."""
    release = version(_nvrtc().name or "cuda-bindings")
    if not (obstacle := why_it_cannot_target(release, machine["cuda"])):
        return fact
    reason, major = obstacle
    if major not in _OLDEST_TARGET:
        return lacking(reason, _DRIVER)
    return lacking(
        reason, f"KERNELSWEEP_CUDA={major} ./bootstrap, or the extra cuda{major} in a new environment"
    )


def _cupti() -> Fact:
    fact = package_fact("cupti-python")
    if fact.missing and version("cupy-cuda12x"):
        if platform.machine() != "x86_64":
            return lacking(
                f"cupti-python for CUDA 12 has no build for {platform.machine()}",
                "KERNELSWEEP_CUDA=13 ./bootstrap if the driver and card allow it, or use timing=[external]",
            )
        if sys.version_info >= (3, 13):
            return lacking(
                "cupti-python for CUDA 12 has no build for Python 3.13",
                "use Python 3.12 or 3.11: PYTHON=python3.12 ./bootstrap",
            )
    return fact


PROBES = {
    "cuda": Probe(
        "NVIDIA GPU",
        _gpu,
        _DRIVER,
        isolated=True,
        variables=("CUDA_", "CUBLAS", "CUDNN_", "CUFFT_", "CUSOLVER_", "CUSPARSE_", "NVIDIA_TF32_"),
    ),
    "cupy": ReviewedProbe(
        "cuda and cupy back ends", _cupy, _INSTALL, variables=("CUPY_",), review=_against_the_gpu
    ),
    "cuda_bindings": ReviewedProbe("CUDA's Python bindings", _bindings, _INSTALL, review=_against_the_gpu),
    "cupti": Probe("kernel timer on CUDA", _cupti, _INSTALL),
}
