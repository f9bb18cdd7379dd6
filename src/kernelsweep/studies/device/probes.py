"""Every distinct OpenCL device."""

import re
import shutil
from collections import Counter
from typing import Any

from kernelsweep.core.probe import Fact, Probe
from kernelsweep.machine.packages import package_fact

POCL = "Portable Computing Language"


def all_devices() -> list[Any]:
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
        device["model"] + f" ({device['platform']})" * (models[device["model"]] > 1): device
        for device in newest.values()
    }
    return dict(sorted(named.items()))


def _devices() -> Fact:
    package = package_fact("pyopencl")
    if package.missing:
        return package
    found = [describe(device) for device in all_devices()]
    usable = [device for device in found if device["platform"] != POCL or shutil.which("ld")]
    if not usable:
        cause = "PoCL needs the linker 'ld', from binutils" if found else "no driver found one"
        return Fact(missing=f"no OpenCL device: {cause}")
    devices = distinct(usable)
    identities = [
        f"{name}, {device['compute_units']} compute units, {device['platform']} {device['driver']}"
        for name, device in devices.items()
    ]
    return Fact(", ".join(devices), "; ".join([*identities, package.identity]), {"devices": devices})


PROBES = {
    "opencl": Probe(
        "OpenCL devices, for the device study",
        _devices,
        "install the GPU's OpenCL driver; for a CPU, ./bootstrap brings PoCL and binutils",
        isolated=True,
        variables=("POCL_", "PYOPENCL_BUILD_", "RUSTICL_", "CL_CONFIG_", "GPU_MAX_"),
    )
}
