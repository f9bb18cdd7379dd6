"""The best Vulkan device, asked of the loader itself: Taichi does not tell which one it uses."""

import ctypes
import struct
from dataclasses import dataclass, replace

from kernelsweep.core.probe import Fact, Probe
from kernelsweep.machine import cards
from kernelsweep.machine.advice import lacking, with_caution

# What graphics drivers read, under Vulkan and OpenGL alike.
DRIVER_VARIABLES = ("MESA_", "GALLIUM_", "GALLIVM_", "LP_", "RADV_", "ANV_", "INTEL_DEBUG", "__GL_")
_APPLICATION_INFO, _INSTANCE_CREATE_INFO, _PROPERTIES_2, _ID_PROPERTIES = 0, 1, 1000059001, 1000071004
_VULKAN_1_1 = 1 << 22 | 1 << 12
_NVIDIA = 0x10DE
_SOFTWARE = 4
_PREFERRED_TYPES = (2, 1, 3, _SOFTWARE, 0)  # discrete, integrated, virtual, software, other
# Byte offsets in VkPhysicalDeviceProperties and VkPhysicalDeviceFeatures.
_NAME, _STORAGE_BUFFER_RANGE, _WORK_GROUP_COUNT, _SHADER_FLOAT64 = slice(20, 276), 324, 516, 156
_HEAPS, _DEVICE_LOCAL = slice(264, 520), 1  # in VkPhysicalDeviceMemoryProperties, and a heap's flag


@dataclass(frozen=True)
class _Device:
    card: cards.Card
    preference: int
    fact: Fact


def _structure(layout: str, *fields: int) -> ctypes.Array[ctypes.c_char]:
    """A Vulkan structure that starts with these fields, and has room for any that follow."""
    return ctypes.create_string_buffer(struct.pack(layout, *fields), 1024)


def _uuid(loader: ctypes.CDLL, handle: int) -> bytes:
    identifiers = _structure("I", _ID_PROPERTIES)
    properties = _structure("IP", _PROPERTIES_2, ctypes.addressof(identifiers))
    loader.vkGetPhysicalDeviceProperties2(ctypes.c_void_p(handle), properties)
    return struct.unpack_from("IP16s", identifiers)[2]


def _memory_bytes(loader: ctypes.CDLL, handle: int) -> int:
    """Of the largest heap on the device."""
    memory = ctypes.create_string_buffer(1024)
    loader.vkGetPhysicalDeviceMemoryProperties(ctypes.c_void_p(handle), memory)
    heaps = struct.iter_unpack("QI4x", memory.raw[_HEAPS])
    return max(size for size, flags in heaps if flags & _DEVICE_LOCAL)


def _describe(loader: ctypes.CDLL, index: int, handle: int) -> _Device:
    properties, features = ctypes.create_string_buffer(1024), ctypes.create_string_buffer(256)
    loader.vkGetPhysicalDeviceProperties(ctypes.c_void_p(handle), properties)
    loader.vkGetPhysicalDeviceFeatures(ctypes.c_void_p(handle), features)
    api, driver, vendor, _, kind = struct.unpack_from("5I", properties)
    name = properties.raw[_NAME].split(b"\0")[0].decode(errors="replace")
    details = {
        "index": index,
        "software": kind == _SOFTWARE,
        "memory_bytes": _memory_bytes(loader, handle),
        "buffer_bytes": struct.unpack_from("I", properties, _STORAGE_BUFFER_RANGE)[0],
        "most_groups": struct.unpack_from("I", properties, _WORK_GROUP_COUNT)[0],
        "float64": bool(struct.unpack_from("I", features, _SHADER_FLOAT64)[0]),
    }
    identity = f"{name}, Vulkan {api >> 22}.{api >> 12 & 0x3FF}.{api & 0xFFF}, driver {driver:#x}"
    return _Device(
        cards.Card(index, _uuid(loader, handle) if api >= _VULKAN_1_1 else b"", vendor == _NVIDIA),
        _PREFERRED_TYPES.index(kind),
        Fact(f"{name} (software)" if kind == _SOFTWARE else name, identity, details),
    )


def _devices(loader: ctypes.CDLL) -> list[_Device]:
    instance, count, handles = ctypes.c_void_p(), ctypes.c_uint32(32), (ctypes.c_void_p * 32)()
    application = _structure("IPPIPII", _APPLICATION_INFO, 0, 0, 0, 0, 0, _VULKAN_1_1)
    request = _structure("IPIP", _INSTANCE_CREATE_INFO, 0, 0, ctypes.addressof(application))
    failed = loader.vkCreateInstance(request, None, ctypes.byref(instance))
    if failed or loader.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), handles):
        return []
    return [_describe(loader, index, handles[index] or 0) for index in range(count.value)]


def _device() -> Fact:
    try:
        loader = ctypes.CDLL("libvulkan.so.1")
    except OSError:
        return Fact(missing="no Vulkan loader: libvulkan.so.1 is not installed")
    if not (devices := _devices(loader)):
        return Fact(missing="no Vulkan driver found a device")
    usable = cards.in_cuda_order([device.card for device in devices])
    hidden = [
        f"Vulkan's {each.fact.name} {cards.HIDDEN}" for each in devices if each.card.index not in usable
    ]
    if not usable:
        return lacking(hidden[0], cards.SHOW)
    best = min((devices[index] for index in usable), key=lambda device: device.preference)
    if bus_id := usable[best.card.index]:
        return replace(best.fact, details=best.fact.details | {"bus_id": bus_id})
    return with_caution(best.fact, f"{hidden[0]}, so it is left out", cards.SHOW) if hidden else best.fact


PROBES = {
    "vulkan": Probe(
        "Vulkan device, for taichi_vulkan",
        _device,
        "apt-get install libvulkan1 mesa-vulkan-drivers",
        isolated=True,
        variables=("VK_INSTANCE_LAYERS", "VK_LOADER_LAYERS_", *DRIVER_VARIABLES),
    )
}
