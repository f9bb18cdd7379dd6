"""The device study's speed targets: on a GPU, our OpenCL peaks against the roofs measured through CUDA."""

from collections.abc import Iterator

import pandas as pd

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.roofs import measured_roofs
from kernelsweep.analysis.series import MEASURED
from kernelsweep.studies.device import tables as device

_LEAST = 0.9


def targets(results: Results) -> Iterator[tuple[str, float, float]]:
    """CUPTI and OpenCL's events both give the device's time for a kernel, and no timer serves both APIs."""
    peaks, roofs = device.summary(device.readings(results)), measured_roofs(results.cells)
    cuda_roofs = roofs[(roofs["timer"] == "cupti") & (roofs["width"] == 32)]
    for gpu in peaks[peaks["origin"] == MEASURED].merge(cuda_roofs, on="device").to_dict("records"):
        for what, ratio in (
            ("bandwidth", gpu["bandwidth_gbps"] / gpu["roof_gbps"]),
            ("compute", gpu["float_gflops"] / gpu["roof_gflops"]),
        ):
            if pd.notna(ratio):
                yield f"OpenCL float {what} against the CUDA roof, {gpu['device']}", ratio, _LEAST
