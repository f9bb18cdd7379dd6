"""The device study's settings and cells."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from kernelsweep.core.cell import Cell
from kernelsweep.core.request import Request
from kernelsweep.planning.grid import Grid
from kernelsweep.planning.schema import Count, Section, Values, one_of
from kernelsweep.studies.device.catalogue import ARITHMETIC, TESTS, VECTOR_WIDTHS, DeviceOptions
from kernelsweep.studies.shared.planning import chosen_devices

_Bytes = Annotated[Count, Field(ge=1 << 20)]


class Settings(Section):
    tests: Values[Annotated[str, one_of("device test", ["all", *TESTS])]] = ["all"]  # noqa: RUF012
    vector_widths: Annotated[
        Values[Annotated[int, one_of("vector width", VECTOR_WIDTHS)]], Field(min_length=1)
    ] = list(VECTOR_WIDTHS)  # noqa: RUF012
    buffer_bytes: _Bytes = 1 << 30
    transfer_bytes: _Bytes = 1 << 27
    multiply_adds: Annotated[Count, Field(ge=1 << 20, le=1 << 36)] = 1 << 27


def _request(test: str, settings: Settings, name: str, device: dict[str, Any]) -> Request:
    cell = Cell(study="device", algorithm=test, backend="opencl", timing="kernel")
    options: DeviceOptions = {"device": device}
    skip = ""
    if arithmetic := ARITHMETIC.get(test):
        runner, cell = "compute", replace(cell, size=settings.multiply_adds, width=arithmetic.bits)
        if device and arithmetic.extension and arithmetic.extension not in device["extensions"]:
            skip = f"the device's OpenCL driver has no {arithmetic.label} type ({arithmetic.extension})"
    elif test == "global_bandwidth":
        runner, cell = "bandwidth", replace(cell, size=settings.buffer_bytes, width=32)
    elif test == "transfer_bandwidth":
        runner, cell = "transfers", replace(cell, size=settings.transfer_bytes, timing="external")
    else:
        runner, cell = "latency", replace(cell, timing="external")
    if cell.timing == "kernel":
        options["vector_widths"] = settings.vector_widths
    return Request(
        cell=cell,
        runner=f"{__package__}.{runner}:measure",
        device="opencl",
        device_name=name,
        needs=("numpy", "cpu") if device.get("is_cpu") else ("numpy",),
        options=options,
        skip=skip,
    )


def expand(grid: Grid) -> Iterator[Request]:
    settings: Settings = grid.settings("device")
    devices = grid.machine["opencl"].details.get("devices", {})
    for name, skip in chosen_devices(grid, {name: each["is_cpu"] for name, each in devices.items()}).items():
        for test in TESTS:
            if {test, "all"} & set(settings.tests):
                request = _request(test, settings, name, devices.get(name, {}))
                yield replace(request, skip=skip or request.skip)
