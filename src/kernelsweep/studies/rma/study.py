"""The RMA study."""

from collections.abc import Iterator

from kernelsweep.core.backend import Clock
from kernelsweep.core.study import Outline, Output, Study, by_device, figure
from kernelsweep.studies.rma.cells import expand
from kernelsweep.studies.rma.csv_names import csv_outputs, settings_for
from kernelsweep.studies.rma.probes import PROBES
from kernelsweep.studies.rma.settings import Settings

_OPERATIONS = {"bandwidth": {"put", "get"}, "latency": {"put", "get", "none"}}


def _outputs(outline: Outline) -> Iterator[Output]:
    yield from csv_outputs(outline)
    has_imports = any(reading["tool"] in ("rma", "osu") for reading in outline.imported)
    for device, entries in (by_device(outline.running("rma")) or {"imported": []}).items():
        for metric, operations in _OPERATIONS.items():
            if any(entry.cell.case in operations for entry in entries) if entries else has_imports:
                yield figure(
                    f"rma_{metric}_{device[:60]}", f"{__package__}.figures:draw", entries, metric=metric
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
