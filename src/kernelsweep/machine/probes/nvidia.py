"""The first visible NVIDIA GPU, and the packages that use it."""

import ctypes
from dataclasses import replace
from functools import partial

from kernelsweep.core.probe import Fact, Probe
from kernelsweep.machine.packages import package_fact
from kernelsweep.toolchain import cuda_driver

_ATTRIBUTES = {"multiprocessors": 16, "cache_bytes": 38, "major": 75, "minor": 76, "compute_mode": 20}
_INSTALL = "with an NVIDIA driver present, run ./bootstrap again, or install the extra cuda13 or cuda12"


def _driver_version() -> str:
    import pynvml

    cuda = ctypes.c_int()
    cuda_driver.call("cuDriverGetVersion", ctypes.byref(cuda))
    try:
        pynvml.nvmlInit()
        release = pynvml.nvmlSystemGetDriverVersion()
    except pynvml.NVMLError:
        release = "unknown"
    return f"driver {release}, CUDA {cuda.value // 1000}.{cuda.value % 1000 // 10}"


def _gpu() -> Fact:
    number, memory = ctypes.c_int(), ctypes.c_size_t()
    name, bus_id = ctypes.create_string_buffer(256), ctypes.create_string_buffer(32)
    try:
        cuda_driver.call("cuInit", 0)
        cuda_driver.call("cuDeviceGetName", name, len(name), 0)
    except OSError:
        return Fact(missing="no NVIDIA GPU: the driver's libcuda.so.1 is not installed")
    except RuntimeError as error:
        return Fact(missing=f"no usable NVIDIA GPU ({error})")
    cuda_driver.call("cuDeviceGetPCIBusId", bus_id, len(bus_id), 0)
    cuda_driver.call("cuDeviceTotalMem_v2", ctypes.byref(memory), 0)
    cuda_driver.call("cuDeviceGetCount", ctypes.byref(number))
    details = {"count": number.value, "memory_bytes": memory.value, "bus_id": bus_id.value.decode()}
    for key, attribute in _ATTRIBUTES.items():
        cuda_driver.call("cuDeviceGetAttribute", ctypes.byref(number), attribute, 0)
        details[key] = number.value
    model = name.value.decode()
    return Fact(model, f"{model}, {details['multiprocessors']} multiprocessors, {_driver_version()}", details)


def _cupy() -> Fact:
    cupy = package_fact("cupy", "cupy-cuda13x", "cupy-cuda12x")
    if cupy.missing:
        return cupy
    parts = [cupy, *(package_fact(name, f"{name}-cu12") for name in ("nvidia-cuda-nvrtc", "nvidia-cublas"))]
    return Fact("cupy", ", ".join(part.identity for part in parts if part.identity))


def _bindings() -> Fact:
    bindings = package_fact("cuda-bindings")
    parts = (bindings, package_fact("nvidia-cuda-nvrtc", "nvidia-cuda-nvrtc-cu12"))
    return replace(bindings, identity=", ".join(part.identity for part in parts if part.identity))


PROBES = {
    "cuda": Probe(
        "NVIDIA GPU",
        _gpu,
        "install the NVIDIA driver, 525 or later",
        isolated=True,
        variables=("CUDA_", "CUBLAS", "CUDNN_", "CUFFT_", "CUSOLVER_", "CUSPARSE_", "NVIDIA_TF32_"),
    ),
    "cupy": Probe("cuda and cupy back ends", _cupy, _INSTALL, variables=("CUPY_",)),
    "cuda_bindings": Probe("RMA on the GPU", _bindings, _INSTALL),
    "cupti": Probe("kernel timer on CUDA", partial(package_fact, "cupti-python"), _INSTALL),
}
