"""The device study."""

from collections.abc import Iterator

from kernelsweep.core.backend import Clock
from kernelsweep.core.study import Outline, Output, Study, figure
from kernelsweep.studies.device.cells import Settings, expand
from kernelsweep.studies.device.probes import PROBES

_WITH_THE_HOST = ("transfer_bandwidth", "launch_latency")


def _figures(outline: Outline) -> Iterator[Output]:
    imported = {reading["test"] for reading in outline.imported if reading["tool"] == "clpeak"}
    for name, with_the_host in (("widths", False), ("transfers", True)):
        entries = [
            each
            for each in outline.running("device")
            if (each.cell.algorithm in _WITH_THE_HOST) == with_the_host
        ]
        if entries or any((test in _WITH_THE_HOST) == with_the_host for test in imported):
            yield figure(f"device_{name}", f"{__package__}.figures:{name}", entries)


STUDY = Study(
    name="device",
    title="Device",
    order=60,
    settings=Settings,
    probes=PROBES,
    timers=(Clock("opencl_event", "OpenCL event timestamps"),),
    cells=expand,
    tables=("device.csv", "device_summary.csv"),
    write_tables=f"{__package__}.tables:write_tables",
    outputs=_figures,
    findings=f"{__package__}.tables:findings",
)
