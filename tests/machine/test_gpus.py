"""Which card each API takes, and which release of CUDA fits it, with stand-ins for the drivers."""

import ast
import ctypes
import struct
import subprocess
import sys
from types import SimpleNamespace

import pytest
from support import needs
from support.rma_plans import plan

from kernelsweep.core.probe import Fact, Probe
from kernelsweep.machine import cards, packages
from kernelsweep.machine.facts import Machine
from kernelsweep.machine.probes import PROBES, nvidia, vulkan
from kernelsweep.studies.render import probes as render
from kernelsweep.studies.rma import probes as rma
from kernelsweep.toolchain import c_compiler

FIRST, SECOND = b"1" * 16, b"2" * 16


@pytest.fixture
def cuda_sees(monkeypatch):
    def see(uuids, variable=None):
        monkeypatch.setattr(cards, "_cuda_cards", lambda: {uuid: f"bus{uuid[0] - 48}" for uuid in uuids})
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", variable or "")
        if variable is None:
            monkeypatch.delenv("CUDA_VISIBLE_DEVICES")

    return see


class TwinsLoader:
    """A Vulkan loader with two cards of one model and a software device."""

    devices = (
        (b"Twin", 0x10DE, 2, FIRST),
        (b"Twin", 0x10DE, 2, SECOND),
        (b"llvmpipe", 0x10005, 4, b"s" * 16),
    )

    def vkCreateInstance(self, *_):
        return 0

    vkGetPhysicalDeviceFeatures = vkCreateInstance

    def vkEnumeratePhysicalDevices(self, instance, count, handles):
        count._obj.value, handles[:3] = 3, [1, 2, 3]

    def vkGetPhysicalDeviceProperties(self, handle, properties):
        name, vendor, kind, _ = self.devices[handle.value - 1]
        struct.pack_into("5I256s", properties, 0, 1 << 22 | 3 << 12, 1, vendor, 0, kind, name)

    def vkGetPhysicalDeviceMemoryProperties(self, handle, memory):
        """The host's heap is the larger one."""
        struct.pack_into("=IQI4xQI", memory, 260, 2, 64 << 30, 0, 8 << 30, 1)

    def vkGetPhysicalDeviceProperties2(self, handle, properties):
        ctypes.memmove(struct.unpack_from("IP", properties)[1] + 16, self.devices[handle.value - 1][3], 16)


@pytest.mark.parametrize(
    ("seen", "variable", "index", "bus_id"),
    [
        ([SECOND], "1", 1, "bus2"),
        ([SECOND, FIRST], None, 1, "bus2"),  # CUDA orders its cards in its own way
        ([], None, 0, None),  # no CUDA at all
        ([], "", 2, None),
        ([b"m" * 16], "MIG-1", 2, None),
    ],
)
def test_vulkan_takes_cudas_card(monkeypatch, cuda_sees, seen, variable, index, bus_id):
    cuda_sees(seen, variable)
    monkeypatch.setattr(ctypes, "CDLL", lambda name: TwinsLoader())
    details = vulkan.PROBES["vulkan"].look().details
    assert (details["index"], details.get("bus_id"), "cautions" in details) == (index, bus_id, index == 2)
    assert details["memory_bytes"] == 8 << 30


def test_egl_takes_cudas_card(monkeypatch, cuda_sees):
    twins = [(cards.Card(index, uuid, True), "Twin", "3.3") for index, uuid in enumerate((FIRST, SECOND))]
    monkeypatch.setattr(render, "_egl_devices", lambda: twins)
    cuda_sees([SECOND], "1")
    assert render.PROBES["egl"].look().details["places"] == {"Twin": {"index": 1, "bus_id": "bus2"}}
    cuda_sees([], "")
    assert "no card that CUDA sees" in render.PROBES["egl"].look().missing


def test_a_lone_card_without_a_uuid_is_kept(cuda_sees):
    cuda_sees([FIRST])
    assert cards.in_cuda_order([cards.Card(0, b"", True)]) == {0: ""}


def cuda_cards_in_a_child():
    """Starting the driver here would spoil the processes that other tests fork."""
    code = "from kernelsweep.machine import cards; print(cards._cuda_cards())"
    return ast.literal_eval(subprocess.check_output([sys.executable, "-c", code], text=True))


DRIVER = """
#include <string.h>
int cuInit(int flags) { return 0; }
int cuDriverGetVersion(int *version) { *version = 12040; return 0; }
int cuDeviceGetCount(int *count) { *count = 2; return 0; }
int cuDeviceGetName(char *name, int length, int device) { strcpy(name, "Twin"); return 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { *bytes = 1 << 30; return 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device) { *value = 7; return 0; }
int cuDeviceGetPCIBusId(char *id, int length, int device) { strcpy(id, device ? "b" : "a"); return 0; }
int cuDeviceGetUuid_v2(char *uuid, int device) { memset(uuid, '1' + device, 16); return 0; }
"""


def test_the_driver_is_asked_for_each_card(tmp_path, monkeypatch):
    needs("cc")
    (tmp_path / "libcuda.so.1").write_bytes(c_compiler.compile_text(DRIVER, []))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    assert cuda_cards_in_a_child() == {FIRST: "a", SECOND: "b"}
    details = Machine(PROBES, cache=None)["cuda"].details
    assert (details["count"], details["bus_id"], details["driver_cuda"]) == (2, "a", [12, 4])


@pytest.mark.gpu
def test_the_real_drivers_agree_on_the_uuid():
    machine = Machine(PROBES | render.PROBES, cache=None)
    bus_id = machine["cuda"].details["bus_id"]
    assert bus_id in cuda_cards_in_a_child().values()
    # A server may have no graphics driver for its card.
    for fact in (machine["vulkan"], machine["egl"]):
        assert (bus_id in str(fact.details)) == ("NVIDIA" in str(fact)), fact


def machine_with(monkeypatch, capability, driver, installed):
    details = {"major": capability[0], "minor": capability[1], "driver_cuda": [driver, 0]}
    for module in (packages, nvidia):
        monkeypatch.setattr(module, "version", lambda name: installed.get(name, ""))
    return Machine(
        PROBES | rma.PROBES | {"cuda": Probe("", lambda: Fact("Card", "card", details), "")}, cache=None
    )


CUDA_13 = {"cupy-cuda13x": "14.2.0", "nvidia-cuda-nvrtc": "13.0.88", "cuda-bindings": "13.5.1"}
CUDA_12 = {"cupy-cuda12x": "14.2.0", "nvidia-cuda-nvrtc-cu12": "12.8.93", "cuda-bindings": "12.8.0"}


@pytest.mark.parametrize(
    ("capability", "driver", "installed", "fix"),
    [
        ((7, 0), 13, CUDA_13, "KERNELSWEEP_CUDA=12"),
        ((8, 6), 12, CUDA_13, "KERNELSWEEP_CUDA=12"),
        ((12, 1), 13, CUDA_12, "KERNELSWEEP_CUDA=13"),
        ((7, 0), 13, CUDA_12, ""),
        ((7, 5), 13, CUDA_13, ""),
    ],
)
def test_a_release_that_does_not_fit_the_card_is_missing(monkeypatch, capability, driver, installed, fix):
    machine = machine_with(monkeypatch, capability, driver, installed)
    for fact in (machine["cupy"], machine["cuda_bindings"]):
        assert bool(fact.missing) == bool(fix) and fact.details.get("fix", "").startswith(fix)


def test_cupti_on_python_3_13_names_the_python_that_has_it(monkeypatch):
    monkeypatch.setattr(nvidia, "sys", SimpleNamespace(version_info=(3, 13)))
    assert "PYTHON=python3.12" in machine_with(monkeypatch, (8, 6), 12, CUDA_12)["cupti"].details["fix"]


def test_rma_is_skipped_on_pascal(monkeypatch):
    assert "capability 7.0" in machine_with(monkeypatch, (6, 1), 12, CUDA_12)["rma_gpu"].missing
    jobs = plan("rma.transports=[cuda_ipc]", gpus=1, major=6).jobs
    assert jobs and all("capability 7.0" in job.skip for job in jobs)
