"""The probes that no one back end or study owns. None imports a library until it looks."""

from kernelsweep.machine.probes import host, nvidia, tools, vulkan

PROBES = host.PROBES | nvidia.PROBES | tools.PROBES | vulkan.PROBES
