"""From what the user typed to one planned job, and to the jobs that put it in context."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from kernelsweep.backends.registry import all_backends
from kernelsweep.core.cell import Job
from kernelsweep.core.errors import UserError, say
from kernelsweep.core.files import RESULTS
from kernelsweep.core.manifest import MANIFEST
from kernelsweep.outputs.archive.opening import load_run
from kernelsweep.planning.config import load_config, parse_overrides, recorded_keys
from kernelsweep.planning.plan import Plan, plan
from kernelsweep.planning.registry import all_studies
from kernelsweep.planning.schema import Config
from kernelsweep.planning.selection import cell_of
from kernelsweep.shard import Shard, read_shard

_MOST_LISTED = 12
_ROOF_STUDY = "roofline"


def _is_override(word: str) -> bool:
    """`cores` and `timing` are config keys too, so they reach values that the run lacks."""
    key, has_value, _ = word.lower().partition("=")
    section = key.lstrip("+").partition(".")[0]
    is_config = section in ("sweep", "studies", *Config.model_fields, *all_studies())
    return bool(has_value) and is_config


def _runs() -> list[Path]:
    """The latest first."""
    manifests = sorted(RESULTS.glob(f"*/{MANIFEST}"), key=lambda path: path.stat().st_mtime_ns, reverse=True)
    return [manifest.parent for manifest in manifests]


def _keys_of(run: Path | None) -> dict[str, Any]:
    if not run:
        return {"imports": []}
    say(f"taking the config of {run}")
    return recorded_keys(load_run(run).config)


def _kernel_jobs(planned: Plan) -> list[Job]:
    return [job for job in planned.jobs if "session" in job.options and not job.repeat]


def _the_one(planned: Plan, words: Sequence[str]) -> Job:
    """Where the words leave it open: a cell that runs, at its largest size, as the headline would take it."""
    jobs = planned.select(words).jobs
    for preferred in (
        lambda job: not job.skip,
        lambda job: job.cell.study == "speedup",
        lambda job: job.cell.width == 32,
        lambda job: job.cell.dtype == "float32",
    ):
        jobs = list(filter(preferred, jobs)) or jobs
    kernels: dict[str, list[Job]] = {}
    for job in jobs:
        rest = replace(job.cell, size=0, timing="", cores=None)
        kernels.setdefault(repr(rest), []).append(job)
    best = [
        max(own, key=lambda job: (job.cell.size, job.cell.cores or 0, job.cell.timing == "kernel"))
        for own in kernels.values()
    ]
    if len(best) > 1:
        labels = [job.cell.label() for job in best[:_MOST_LISTED]]
        if len(best) > _MOST_LISTED:
            labels.append(f"and {len(best) - _MOST_LISTED:,} more")
        raise UserError(
            "\n  ".join([f"'{' '.join(words)}' fits {len(best):,} kernels; add a word:", *labels])
        )
    return best[0]


def _grid_around(shard: Shard) -> dict[str, Any]:
    name = shard["algorithm"].lower()
    return {
        "algorithms": name,
        f"sizes.{name}": shard["size"],
        f"cases.{name}": [shard["case"]],
        "backends": "all",
        "widths": shard["width"],
        "dtypes": cell_of(shard).dtype or [],
        "timing": shard["timing"],
        "cores": shard["cores"] or "all",
    }


def _from_shard(path: Path, run: Path | None, overrides: Mapping[str, Any]) -> tuple[Plan, Job]:
    shard = read_shard(path)
    cell = cell_of(shard)
    run = run or next((each for each in _runs() if shard["shard"] in (each / MANIFEST).read_text()), None)
    around = _grid_around(shard) if not run and cell.study == "speedup" else {}
    planned = plan(load_config(_keys_of(run), around, overrides))
    job = next((job for job in _kernel_jobs(planned) if job.cell == cell), None)
    if not job:
        raise UserError(
            f"'{cell.label()}' is no cell of this grid that runs a kernel of kernels/. "
            "If it is one, add the config keys that it was measured with"
        )
    if not shard["repeat"] and job.shard != shard["shard"]:
        say("the cell's sources, settings, device or versions have changed since this shard; today's are run")
    if shard["tuning"] in job.options["candidates"]:
        job = replace(job, search="", options={**job.options, "candidates": [shard["tuning"]]})
    return planned, job


def choose(words: Sequence[str], run: Path | None) -> tuple[Plan, Job]:
    """`words` hold a shard or pick a cell, and may set config keys. Without `run`, the latest is taken."""
    overrides = parse_overrides(word for word in words if _is_override(word))
    picking = [word for word in words if not _is_override(word)]
    if shards := [Path(word) for word in picking if word.endswith(".parquet") and "=" not in word]:
        if len(picking) > 1:
            raise UserError("give one shard, or words that pick a cell, and not both")
        as_in_a_table = RESULTS / shards[0]
        return _from_shard(as_in_a_table if as_in_a_table.is_file() else shards[0], run, overrides)
    if "sweep" in overrides:
        if run:
            raise UserError("give --run or sweep=, and not both")
    else:
        run = run or next(iter(_runs()), None)
    planned = plan(load_config(_keys_of(run), overrides))
    if not (jobs := _kernel_jobs(planned)):
        raise UserError("no cell of this grid runs a kernel of kernels/")
    return planned, _the_one(planned.only(jobs), picking)


def baselines_of(job: Job, planned: Plan) -> list[Job] | None:
    """Those among which the tables take the fastest. None unless the job is a subject."""
    backends, sides = all_backends(), planned.sides
    if sides.role(job.cell) != "subject":
        return None

    def point(each: Job) -> list[object]:
        return [replace(each.cell, backend="", variant="", toolchain=""), each.device, each.options["timer"]]

    def launched_alike(each: Job) -> bool:
        return sides.can_divide(job.cell.backend, each.cell.backend, "external")

    rivals = [
        each
        for each in _kernel_jobs(planned)
        if sides.role(each.cell) == "baseline" and point(each) == point(job) and not each.skip
        if sides.can_divide(job.cell.backend, each.cell.backend, job.cell.timing)
    ]
    alike = {backends[each.cell.backend].family for each in rivals if launched_alike(each)}
    return [
        each for each in rivals if launched_alike(each) or backends[each.cell.backend].family not in alike
    ]


def roofs_of(job: Job, planned: Plan) -> tuple[list[Job], Plan]:
    """The cells that measure the roofs of the job's device under its timer and cores, and their plan."""
    if _ROOF_STUDY not in planned.studies:
        try:
            planned = plan(load_config(recorded_keys(planned.config), {"studies": _ROOF_STUDY}))
        except UserError:  # its grid is empty on a device that has no roofs
            return [], planned

    def point(each: Job) -> list[object]:
        return [each.device, each.options["timer"], each.cell.cores]

    roofs = [
        each
        for each in _kernel_jobs(planned)
        if (each.cell.study, each.cell.algorithm) == (_ROOF_STUDY, "roof")
        if point(each) == point(job) and not each.skip
    ]
    tensor = [each for each in roofs if each.cell.case == "tensor"]
    roofs = [each for each in roofs if each not in tensor]
    roofs = [each for each in roofs if each.cell.width == job.cell.width] or roofs
    if job.cell_details.get("matrix_product"):
        roofs += [each for each in tensor if each.dtype == job.dtype]
    return roofs, planned
