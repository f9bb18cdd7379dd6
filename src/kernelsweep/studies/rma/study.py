"""The RMA study."""

from collections.abc import Iterator

from kernelsweep.core.backend import Clock
from kernelsweep.core.study import Output, Study, by_device, figure
from kernelsweep.planning.plan import Plan
from kernelsweep.studies.rma.cells import expand
from kernelsweep.studies.rma.csv_names import csv_outputs, settings_for
from kernelsweep.studies.rma.probes import PROBES
from kernelsweep.studies.rma.settings import Settings

_OPERATIONS = {"bandwidth": {"put", "get"}, "latency": {"put", "get", "none"}}


def _outputs(plan: Plan) -> Iterator[Output]:
    yield from csv_outputs(plan)
    has_imports = any(reading["tool"] in ("rma", "osu") for reading in plan.imported)
    for device, jobs in (by_device(plan.running("rma")) or {"imported": []}).items():
        for metric, operations in _OPERATIONS.items():
            if any(job.cell.case in operations for job in jobs) if jobs else has_imports:
                yield figure(
                    f"rma_{metric}_{device[:60]}", f"{__package__}.figures:draw", jobs, metric=metric
                )


STUDY = Study(
    name="rma",
    title="Remote memory access",
    order=30,
    settings=Settings,
    probes=PROBES,
    timers=(
        Clock("rma_cpu_clock", "the clock of the core that runs a round of remote memory access"),
        Clock(
            "rma_gpu_clock", "the cycle counter of the GPU block that runs a round of remote memory access"
        ),
    ),
    cells=expand,
    tables=("rma.csv",),
    write_tables=f"{__package__}.tables:write_tables",
    outputs=_outputs,
    settings_for=settings_for,
    findings=f"{__package__}.tables:findings",
    method=f"{__package__}.tables:method",
)
