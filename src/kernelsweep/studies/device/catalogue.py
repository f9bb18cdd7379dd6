"""The tests and their cases, named as the clpeak importer names them so that the two share a table."""

from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

VECTOR_WIDTHS = (1, 2, 4, 8, 16)


@dataclass(frozen=True)
class Arithmetic:
    """`label` names the cases. `scalar` is the type in the kernel, unsigned where values must wrap."""

    title: str
    label: str
    scalar: str
    dtype: str
    bits: int
    extension: str = ""

    @property
    def is_float(self) -> bool:
        return self.dtype.startswith("float")


ARITHMETIC = {
    "compute_sp": Arithmetic("single precision", "float", "float", "float32", 32),
    "compute_hp": Arithmetic("half precision", "half", "half", "float16", 16, "cl_khr_fp16"),
    "compute_dp": Arithmetic("double precision", "double", "double", "float64", 64, "cl_khr_fp64"),
    "compute_int": Arithmetic("32-bit integers", "int", "uint", "uint32", 32),
    "compute_int24": Arithmetic("24-bit integers", "int", "int", "int32", 24),
    "compute_short": Arithmetic("16-bit integers", "short", "ushort", "uint16", 16),
    "compute_char": Arithmetic("8-bit integers", "char", "uchar", "uint8", 8),
}
TESTS = ("global_bandwidth", *ARITHMETIC, "transfer_bandwidth", "launch_latency")

WRITE, READ = "enqueueWriteBuffer", "enqueueReadBuffer"
MAP, UNMAP = "enqueueMapBuffer(for read)", "enqueueUnmap(after write)"
FROM_MAPPED, TO_MAPPED = "memcpy from mapped ptr", "memcpy to mapped ptr"


class DeviceOptions(TypedDict):
    device: dict[str, Any]  # as the probe describes it
    vector_widths: NotRequired[list[int]]


def vector_type(scalar: str, width: int) -> str:
    return f"{scalar}{width}" if width > 1 else scalar
