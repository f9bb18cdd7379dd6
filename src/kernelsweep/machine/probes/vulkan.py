"""The best Vulkan device, asked of the loader itself: Taichi does not tell which one it uses."""

import ctypes
import struct

from kernelsweep.core.probe import Fact, Probe

# What graphics drivers read, under Vulkan and OpenGL alike.
DRIVER_VARIABLES = ("MESA_", "GALLIUM_", "GALLIVM_", "LP_", "RADV_", "ANV_", "INTEL_DEBUG", "__GL_")
_INSTANCE_CREATE_INFO = 1
_SOFTWARE = 4
_PREFERRED_TYPES = (2, 1, 3, _SOFTWARE, 0)  # discrete, integrated, virtual, software, other
# Byte offsets in VkPhysicalDeviceProperties and VkPhysicalDeviceFeatures.
_NAME, _STORAGE_BUFFER_RANGE, _SHADER_FLOAT64 = slice(20, 276), 324, 156


def _describe(loader: ctypes.CDLL, index: int, handle: int) -> tuple[int, Fact]:
    properties, features = ctypes.create_string_buffer(1024), ctypes.create_string_buffer(256)
    loader.vkGetPhysicalDeviceProperties(ctypes.c_void_p(handle), properties)
    loader.vkGetPhysicalDeviceFeatures(ctypes.c_void_p(handle), features)
    api, driver, _, _, kind = struct.unpack_from("5I", properties)
    name = properties.raw[_NAME].split(b"\0")[0].decode(errors="replace")
    details = {
        "index": index,
        "software": kind == _SOFTWARE,
        "buffer_bytes": struct.unpack_from("I", properties, _STORAGE_BUFFER_RANGE)[0],
        "float64": bool(struct.unpack_from("I", features, _SHADER_FLOAT64)[0]),
    }
    identity = f"{name}, Vulkan {api >> 22}.{api >> 12 & 0x3FF}.{api & 0xFFF}, driver {driver:#x}"
    return _PREFERRED_TYPES.index(kind), Fact(name + " (software)" * (kind == _SOFTWARE), identity, details)


def _device() -> Fact:
    try:
        loader = ctypes.CDLL("libvulkan.so.1")
    except OSError:
        return Fact(missing="no Vulkan loader: libvulkan.so.1 is not installed")
    instance, count, handles = ctypes.c_void_p(), ctypes.c_uint32(32), (ctypes.c_void_p * 32)()
    request = ctypes.create_string_buffer(struct.pack("I", _INSTANCE_CREATE_INFO), 64)
    failed = loader.vkCreateInstance(request, None, ctypes.byref(instance))
    if failed or loader.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), handles) or not count.value:
        return Fact(missing="no Vulkan driver found a device")
    devices = [_describe(loader, index, handles[index] or 0) for index in range(count.value)]
    return min(devices, key=lambda device: device[0])[1]


PROBES = {
    "vulkan": Probe(
        "Vulkan device, for taichi_vulkan",
        _device,
        "apt-get install libvulkan1 mesa-vulkan-drivers",
        isolated=True,
        variables=("VK_INSTANCE_LAYERS", "VK_LOADER_LAYERS_", *DRIVER_VARIABLES),
    )
}
