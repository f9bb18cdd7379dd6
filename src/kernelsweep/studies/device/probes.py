"""Every distinct OpenCL device."""

import os
import re
import shutil
from collections import Counter
from typing import Any

from kernelsweep.core.probe import Fact, Probe
from kernelsweep.machine import cpus
from kernelsweep.machine.advice import lacking, with_caution
from kernelsweep.machine.packages import package_fact

POCL = "Portable Computing Language"
_TRIAL = "kernel void trial(global int *out) { out[get_global_id(0)] = 1; }"
_NEWER_POCL = (
    "this PoCL's LLVM is older than the CPU: install a current one, as pocl-opencl-icd on a recent system, "
    "or as conda-forge's pocl-cpu with OCL_ICD_VENDORS set to its etc/OpenCL/vendors"
)


def all_devices() -> list[Any]:
    # PoCL would start a thread for each CPU of the machine, whatever this process may use.
    os.environ.setdefault("POCL_MAX_PTHREAD_COUNT", str(len(cpus.ALLOWED)))
    import pyopencl as cl

    def listed(ask: Any) -> list[Any]:
        try:
            return list(ask())
        except cl.Error:  # OpenCL reports an empty list as an error
            return []

    return [device for platform in listed(cl.get_platforms) for device in listed(platform.get_devices)]


def describe(device: Any) -> dict[str, Any]:
    import pyopencl as cl

    return {
        "model": " ".join(device.name.split()),
        "platform": device.platform.name.strip(),
        "driver": device.driver_version.strip(),
        "is_cpu": bool(device.type & cl.device_type.CPU),
        "compute_units": device.max_compute_units,
        "extensions": sorted({"cl_khr_fp16", "cl_khr_fp64"} & set(device.extensions.split())),
    }


def distinct(devices: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """The devices by a unique name. Like cards count once, and so does a CPU under two builds of a driver."""

    def version(device: dict[str, Any]) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", device["driver"])]

    newest = {
        (device["platform"], "" if device["is_cpu"] else device["model"]): device
        for device in sorted(devices, key=version)
    }
    models = Counter(device["model"] for device in newest.values())
    named = {
        f"{device['model']} ({device['platform']})"
        if models[device["model"]] > 1
        else device["model"]: device
        for device in newest.values()
    }
    return dict(sorted(named.items()))


def why_it_cannot_build(device: Any) -> str:
    """Empty for a device that compiles a kernel. A driver may list one that it has no compiler for."""
    import pyopencl as cl

    if device.platform.name.strip() == POCL and not shutil.which("ld"):
        return "PoCL needs the linker 'ld', from binutils"
    try:
        cl.Program(cl.Context([device]), _TRIAL).build(cache_dir=False)  # type: ignore[arg-type]
    except cl.Error as error:
        lines = str(error).splitlines()
        cause = next((line for line in lines if "error" in line), lines[0]).strip()
        return f"{device.platform.name.strip()} {device.driver_version.strip()} builds no kernel ({cause})"
    return ""


def _fix(fault: str) -> str:
    if "unknown target CPU" in fault:
        return _NEWER_POCL
    return "apt-get install binutils" if "binutils" in fault else "update or reinstall that OpenCL driver"


def _devices() -> Fact:
    package = package_fact("pyopencl")
    if package.missing:
        return lacking(package.missing, "./bootstrap")
    tried = [(describe(device), why_it_cannot_build(device)) for device in all_devices()]
    devices = distinct([device for device, fault in tried if not fault])
    if not devices:
        for _, fault in tried:
            return lacking(f"no OpenCL device: {fault}", _fix(fault))
        return Fact(missing="no OpenCL device: no driver found one")
    identities = [
        f"{name}, {device['compute_units']} compute units, {device['platform']} {device['driver']}"
        for name, device in devices.items()
    ]
    fact = Fact(", ".join(devices), "; ".join([*identities, package.identity]), {"devices": devices})
    has_cpu = any(device["is_cpu"] for device in devices.values())
    for device, fault in tried:
        if fault and not (device["is_cpu"] and has_cpu):
            fact = with_caution(fact, f"{device['model']} is left out: {fault}", _fix(fault))
    return fact


PROBES = {
    "opencl": Probe(
        "OpenCL devices, for the device study",
        _devices,
        "install the GPU's OpenCL driver; for a CPU, apt-get install pocl-opencl-icd",
        isolated=True,
        variables=("POCL_", "PYOPENCL_BUILD_", "RUSTICL_", "CL_CONFIG_", "GPU_MAX_"),
    )
}
