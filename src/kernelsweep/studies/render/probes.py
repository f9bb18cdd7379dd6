"""The OpenGL renderers that need no display, and a way to run glmark2."""

import ctypes
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from typing import Any

from kernelsweep.core.probe import Fact, Probe
from kernelsweep.machine import cards, cpus
from kernelsweep.machine.advice import lacking, with_caution
from kernelsweep.machine.packages import package_fact
from kernelsweep.machine.probes.vulkan import DRIVER_VARIABLES

_SOFTWARE = re.compile(r"llvmpipe|softpipe|swrast|swiftshader|software", re.IGNORECASE)
_MOST_EGL_DEVICES = 32
_DEVICE_UUID = 0x9597
_GLMARK2_TRIAL_S = 15
_X11_PROGRAMS = ("glmark2-es2", "glmark2")
_WAYLAND_PROGRAMS = ("glmark2-es2-wayland", "glmark2-wayland")
NO_DISPLAY = (
    "glmark2 found no display that it can draw on: install xvfb, xauth and libgl1-mesa-dri, or start "
    "'weston --backend=headless-backend.so --use-gl', set WAYLAND_DISPLAY and install glmark2-es2-wayland"
)


def is_software(renderer: str) -> bool:
    return bool(_SOFTWARE.search(renderer))


def renderer_name(renderer: str) -> str:
    return f"{renderer} (software)" if is_software(renderer) else renderer


def _identity(renderer: str, version: str) -> str:
    cores = f", {len(cpus.ALLOWED)} cores" if is_software(renderer) else ""
    return f"{renderer}, {version}{cores}"


def egl_context(index: int) -> Any:
    """An OpenGL 3.3 context on that EGL device, or None if it gives none."""
    import moderngl

    settings: dict[str, Any] = {"backend": "egl", "libgl": "libGL.so.1", "libegl": "libEGL.so.1"}
    settings["device_index"] = index
    try:
        return moderngl.create_context(330, standalone=True, **settings)
    except Exception:  # glcontext raises no narrower type
        return None


def _uuid(context: Any) -> bytes:
    """Of the device whose context is current."""
    if not {"GL_EXT_memory_object", "GL_EXT_semaphore"} & context.extensions:
        return b""
    find, found = ctypes.CDLL("libEGL.so.1").eglGetProcAddress, ctypes.create_string_buffer(16)
    find.restype = ctypes.CFUNCTYPE(None, ctypes.c_uint, ctypes.c_uint, ctypes.c_char_p)
    find(b"glGetUnsignedBytei_vEXT")(_DEVICE_UUID, 0, found)
    return found.raw


def _egl_devices() -> Iterator[tuple[cards.Card, str, str]]:
    """Each device with its renderer and its version of OpenGL."""
    for index in range(_MOST_EGL_DEVICES):
        if context := egl_context(index):
            card = cards.Card(index, _uuid(context), "NVIDIA" in context.info["GL_VENDOR"])
            yield card, context.info["GL_RENDERER"], context.info["GL_VERSION"]
            context.release()


def _egl() -> Fact:
    package = package_fact("moderngl")
    if package.missing:
        return lacking(package.missing, "apt-get install g++ libx11-dev python3-dev, then run ./bootstrap")
    if not (devices := {device[0].index: device for device in _egl_devices()}):
        return Fact(missing="no EGL device offers OpenGL 3.3, or libEGL.so.1 or libGL.so.1 is not installed")
    versions: dict[str, str] = {}
    places: dict[str, dict[str, Any]] = {}
    for index, bus_id in cards.in_cuda_order([card for card, *_ in devices.values()]).items():
        _, renderer, version = devices[index]
        versions.setdefault(renderer, version)
        places.setdefault(renderer_name(renderer), {"index": index, "bus_id": bus_id})
    hidden = sorted(
        {f"EGL's {name} {cards.HIDDEN}" for _, name, _ in devices.values() if name not in versions}
    )
    if not versions:
        return lacking(hidden[0], cards.SHOW)
    identities = [_identity(renderer, version) for renderer, version in sorted(versions.items())]
    details = {"renderers": sorted(places), "places": places}
    fact = Fact(", ".join(sorted(places)), "; ".join([*identities, package.identity]), details)
    return with_caution(fact, f"{hidden[0]}, so it is left out", cards.SHOW) if hidden else fact


def _glmark2_commands() -> Iterator[tuple[str, list[str]]]:
    """A running display comes first, because Xvfb draws in software with most drivers."""
    for display, present, prefix, programs in (
        ("Wayland", os.environ.get("WAYLAND_DISPLAY"), [], _WAYLAND_PROGRAMS),
        ("X11", os.environ.get("DISPLAY"), [], _X11_PROGRAMS),
        ("Xvfb", shutil.which("xvfb-run"), ["xvfb-run", "--auto-servernum"], _X11_PROGRAMS),
    ):
        if present and (program := next(filter(shutil.which, programs), None)):
            yield display, [*prefix, program, "--off-screen"]


def _glmark2() -> Fact:
    if not any(map(shutil.which, _X11_PROGRAMS + _WAYLAND_PROGRAMS)):
        return Fact(missing="glmark2 is not installed")
    for display, command in _glmark2_commands():
        try:
            trial = [*command, "--validate", "--benchmark", "clear"]
            output = subprocess.run(
                trial, capture_output=True, text=True, errors="replace", timeout=_GLMARK2_TRIAL_S
            ).stdout
        except subprocess.TimeoutExpired:
            continue
        header = re.search(
            r"(glmark2 \S+)\n.*GL_RENDERER: *(.+?)\n\s*GL_VERSION: *(.+?)\n", output, re.DOTALL
        )
        if header:
            release, renderer, version = header.groups()
            identity = f"{release} on {display}, {_identity(renderer, version)}"
            return Fact(renderer_name(renderer), identity, {"command": command})
    return Fact(missing=NO_DISPLAY)


PROBES = {
    "egl": Probe(
        "headless OpenGL, for the render study's own scenes",
        _egl,
        "apt-get install libegl1 libgl1 libegl-mesa0 libgl1-mesa-dri",
        isolated=True,
        variables=DRIVER_VARIABLES,
    ),
    "glmark2": Probe(
        "glmark2 and a display for it",
        _glmark2,
        "apt-get install glmark2-es2-x11 xvfb xauth",
        isolated=True,
        variables=DRIVER_VARIABLES,
    ),
}
