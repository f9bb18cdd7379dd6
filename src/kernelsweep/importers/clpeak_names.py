"""One vocabulary for clpeak's tests, which its versions and output formats name differently."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kernelsweep.importers.log import Line, snake_case
from kernelsweep.importers.numbers import NumberStyle
from kernelsweep.importers.reading import Device, Reading, runs_apart

# Headings and XML names in snake case. The first match wins, so longer names come first.
_TESTS = {
    "global_bandwidth": "global_memory_bandwidth|dram_bandwidth",
    "local_bandwidth": "local_memory_bandwidth",
    "image_bandwidth": "image_memory_bandwidth",
    "transfer_bandwidth": "transfer_bandwidth",
    "launch_latency": "kernel_launch_latency",
    "compute_sp": "single_precision_compute",
    "compute_hp": "half_precision_compute",
    "compute_dp": "double_precision_compute",
    "compute_mp": "mixed_precision_compute",
    "compute_bf16": "bfloat16_compute|bf16_compute",
    "compute_int24": "integer_compute_fast_24bit|integer_compute_fast",
    "compute_char": "integer_compute_char|integer_char_8bit_compute",
    "compute_short": "integer_compute_short|integer_short_16bit_compute",
    "compute_int8_dp": "integer_compute_int8_dp|int8_dot_product_compute",
    "compute_int": "integer_compute",
}
# Some back ends spell out the operand types or the instruction; the test is the same.
_OPERANDS = r"(?:_(?:fp|bf)16x(?:fp|bf)16_fp(?:16|32)|_int32|_32_bit_imad|_dp4a)*"
_PATTERNS = {test: re.compile(f"(?:{names}){_OPERANDS}(?:_(.+))?") for test, names in _TESTS.items()}

TRANSFER_CASES = {
    "enqueuewritebuffer": "enqueueWriteBuffer",
    "enqueuereadbuffer": "enqueueReadBuffer",
    "enqueuewritebuffer_nonblocking": "enqueueWriteBuffer non-blocking",
    "enqueuereadbuffer_nonblocking": "enqueueReadBuffer non-blocking",
    "enqueuemapbuffer": "enqueueMapBuffer(for read)",
    "memcpy_from_mapped_ptr": "memcpy from mapped ptr",
    "enqueueunmap": "enqueueUnmap(after write)",
    "memcpy_to_mapped_ptr": "memcpy to mapped ptr",
}
_USUAL_CASE = re.compile(r"float|half|double|int|char|short|mp|bf16|h2d|d2h|dispatch|roundtrip")
_UNITS = {
    "gbps": "GB/s",
    "gb/s": "GB/s",
    "gops": "GIOPS",
    "gtexels": "GTexel/s",
    "us": "us",
    "ns": "ns",
    "ms": "ms",
}


def device_name(name: str, backend: str) -> str:
    """One chip gives very different figures through different back ends."""
    return name if backend in ("", "OpenCL") else f"{name} ({backend})"


class Figure(NamedTuple):
    device: Device
    title: str
    label: str
    value: Line
    unit: str


def clpeak_readings(figures: list[Figure], *, semicolons: bool = False) -> Iterator[Reading]:
    style = NumberStyle((figure.value.text for figure in figures), semicolons=semicolons)
    return runs_apart(
        _reading(device, title, label, style.parse(value.text, value.number), unit)
        for device, title, label, value, unit in figures
    )


def known_test(title: str) -> str:
    """The test that a heading names, whatever follows its name; empty for any other."""
    name = snake_case(title)
    return next((test for test, pattern in _PATTERNS.items() if pattern.fullmatch(name)), "")


def is_usual_test(test: str) -> bool:
    return test in _TESTS


def is_usual_case(case: str) -> bool:
    return case in ("", *TRANSFER_CASES.values()) or bool(_USUAL_CASE.match(case))


def _reading(device: Device, title: str, label: str, value: float | None, unit: str) -> Reading:
    test, case = _test_and_case(snake_case(title), TRANSFER_CASES.get(label, label))
    unit = _UNITS.get(unit.lower(), unit.upper())
    if test in ("compute_int", "compute_int24", "compute_char", "compute_short") and unit == "GFLOPS":
        unit = "GIOPS"  # The XML of 1.x labels integer operations as floating point.
    # Zero is no measurement: 2.x prints it for a transfer that moved no data.
    return device.reading(test, case, value or None, unit)


def _test_and_case(title: str, label: str) -> tuple[str, str]:
    for test, pattern in _PATTERNS.items():
        if match := pattern.fullmatch(title):
            instruction_set = match[1]
            if not instruction_set:
                return test, label
            # The CPU back end repeats a test per instruction set, single- and multi-threaded.
            if label.endswith((" ST", " MT")):
                return test, f"{label} {instruction_set}"
            break
    return title, label
