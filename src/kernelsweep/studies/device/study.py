"""The device study."""

from collections.abc import Iterator

from kernelsweep.core.backend import Clock
from kernelsweep.core.study import Output, Study, figure
from kernelsweep.planning.plan import Plan
from kernelsweep.studies.device.cells import Settings, expand
from kernelsweep.studies.device.probes import PROBES

_WITH_THE_HOST = ("transfer_bandwidth", "launch_latency")


def _figures(plan: Plan) -> Iterator[Output]:
    imported = {reading["test"] for reading in plan.imported if reading["tool"] == "clpeak"}
    for name, with_the_host in (("widths", False), ("transfers", True)):
        jobs = [
            each
            for each in plan.running("device")
            if (each.cell.algorithm in _WITH_THE_HOST) == with_the_host
        ]
        if jobs or any((test in _WITH_THE_HOST) == with_the_host for test in imported):
            yield figure(f"device_{name}", f"{__package__}.figures:{name}", jobs)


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
