"""A CSV for each RMA configuration, named by its parameters; and the way back from a name to its settings."""

import re
from collections.abc import Iterator
from typing import Any

from kernelsweep.core.cell import Job
from kernelsweep.core.study import Output
from kernelsweep.planning.plan import Plan
from kernelsweep.studies.rma.cells import PLAIN_COPIES, cell_params
from kernelsweep.studies.rma.settings import USUAL_SEGMENT_KB, Ring, Settings

_NAME = re.compile(
    r"rma/(?P<transports>\w+)/(?:seg(?P<segment_kb>\d+)/)?(?P<data_sizes>\d+)_(?P<used_cores>\d+)_"
    r"(?P<op_types>\w+)_(?P<vf_types>\w+)_(?P<bytes_in_exp_min>\d+)-(?P<bytes_in_exp_max>\d+)_"
    r"w(?P<warmup_loops>\d+)l(?P<loops>\d+)_t(?P<thread_count>\d+)_\.csv"
)


def _asks_for(ring: Ring, job: Job) -> bool:
    cell = job.cell
    segment_kb = ring.segment_kb_for(cell.cores or 1, job.cell_details["cache_bytes"])
    chosen_by_auto = "auto" in ring.transports and cell.backend in ("shm", "cuda_ipc")
    return (
        (cell.backend in ring.transports or chosen_by_auto)
        and cell.case in ring.op_types
        and cell.variant in ring.vf_types
        and cell.width in ring.data_sizes
        and cell.size in ring.sizes
        and cell.cores in ring.core_counts(job.cell_details["device_cores"])
        and cell_params(ring, cell.backend, cell.variant, segment_kb).items() <= cell.params.items()
    )


def _path(ring: Ring, job: Job) -> str:
    cell, segment_kb = job.cell, job.cell.params["segment_kb"]
    return (
        f"rma/{cell.backend}/{f'seg{segment_kb}/' * (segment_kb != USUAL_SEGMENT_KB)}"
        f"{cell.width}_{cell.cores}_{cell.case}_{cell.variant}_{ring.bytes_in_exp_min}-{ring.bytes_in_exp_max}"
        f"_w{ring.warmup_loops}l{ring.loops}_t{ring.thread_count}_.csv"
    )


def csv_outputs(plan: Plan) -> Iterator[Output]:
    rings = Settings.model_validate(plan.config["rma"]).all_rings
    files: dict[str, list[tuple[int, Job]]] = {}
    for job in plan.running("rma"):
        for ring in rings if job.cell.backend not in PLAIN_COPIES.values() else ():
            if _asks_for(ring, job):
                files.setdefault(_path(ring, job), []).append((ring.ub_size, job))
    for path, rows in files.items():
        jobs = list({job.shard: job for _, job in rows}.values())
        arguments = {"path": path, "rows": [(ub_size, job.shard) for ub_size, job in rows]}
        yield Output((path,), f"{__package__}.bandwidth_csv:write", jobs, arguments=arguments)


def settings_for(file: str) -> dict[str, Any] | None:
    if not (found := _NAME.fullmatch(file)):
        return None
    named = found.groupdict(str(USUAL_SEGMENT_KB)).items()
    return {key: int(text) if text.isdecimal() else text for key, text in named} | {
        "plain_copy": False,
        "rings": [],
    }
