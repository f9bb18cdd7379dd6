"""The speedup study, and the figures that its cells give."""

from collections.abc import Iterator, Sequence

from kernelsweep.core.cell import Job, axis_values
from kernelsweep.core.dtypes import type_order
from kernelsweep.core.errors import UserError, unknown_name
from kernelsweep.core.figure_settings import FigureSettings
from kernelsweep.core.sides import PLAIN, SIDE_KEYS
from kernelsweep.core.study import Output, Study, by_device, figure, grouped
from kernelsweep.planning.plan import Plan
from kernelsweep.studies.shared.planning import refuse_unknown_algorithms, roof_jobs, shown
from kernelsweep.studies.speedup.cells import expand
from kernelsweep.studies.speedup.question import has_a_ratio, why_no_ratio

_HERE = __package__
_BARS, _CURVES = f"{_HERE}.bar_figures", f"{_HERE}.curve_figures"


def _work(job: Job) -> tuple[str, ...]:
    return job.cell.algorithm, job.cell.case, str(job.cell.params or "")


def _paired(jobs: list[Job], plan: Plan) -> Iterator[list[Job]]:
    """The points of one device and type that have a ratio."""
    points = grouped(jobs, lambda job: (_work(job), job.cell.timing, job.cell.size, job.cell.cores))
    return (point for point in points.values() if has_a_ratio([job.cell for job in point], plan.sides))


def _has_a_ratio(jobs: list[Job], plan: Plan) -> bool:
    return any(_paired(shown(jobs, plan), plan))


def _varies(jobs: list[Job], axis: str) -> bool:
    return any(len({getattr(job.cell, axis) for job in work}) > 1 for work in grouped(jobs, _work).values())


def _under_one_timer(jobs: list[Job]) -> list[Job]:
    return [job for job in jobs if job.cell.timing == "kernel"] or jobs


def _has_sizes(jobs: list[Job], plan: Plan) -> bool:
    """Whether some work has a ratio at two sizes."""
    paired = [point[0] for point in _paired(shown(jobs, plan), plan)]
    return _varies(_under_one_timer(paired), "size")


def _curves(end: str, jobs: list[Job], roofs: list[Job], *, is_first_type: bool) -> Iterator[Output]:
    for algorithm, cells in grouped(jobs, lambda job: job.cell.algorithm).items():
        if any("rung" in job.cell_details for job in cells) and (is_first_type or _varies(cells, "size")):
            yield figure(f"{algorithm}_ladder_{end}", f"{_CURVES}:ladder", _under_one_timer(cells), roofs)
    by_cores = grouped(main := _under_one_timer(jobs), lambda job: job.cell.cores or 0)
    if _varies(cells := by_cores[max(by_cores)], "size"):
        yield figure(f"scaling_size_{end}", f"{_CURVES}:scaling_with_size", cells, roofs)
    if _varies(cells := [job for job in main if job.cell.cores], "cores"):
        yield figure(f"scaling_cores_{end}", f"{_CURVES}:scaling_with_cores", cells, roofs)


def _like_for_like(end: str, jobs: list[Job], roofs: list[Job], plan: Plan) -> Iterator[Output]:
    plain = [job for job in shown(jobs, plan) if job.cell.variant == PLAIN]
    if paired := {(_work(each), each.cell.backend) for point in _paired(plain, plan) for each in point}:
        yield figure(f"like_for_like_{end}", f"{_BARS}:like_for_like", jobs, roofs)
        if any(each.cell.variant != PLAIN and (_work(each), each.cell.backend) in paired for each in jobs):
            yield figure(f"tuning_gain_{end}", f"{_BARS}:tuning_gain", jobs, roofs)
        if _has_sizes(jobs, plan):
            yield figure(f"all_sizes_{end}", f"{_BARS}:all_sizes", jobs, roofs)


def _figures_of(dtype: str, suffix: str, of_type: list[Job], plan: Plan) -> Iterator[Output]:
    all_roofs, compared, has_sizes = roof_jobs(plan), [], False
    for device, jobs in by_device(of_type).items():
        roofs = [roof for roof in all_roofs if roof.device == jobs[0].device]
        timings = grouped(jobs, lambda job: job.cell.timing)
        paired = {timing: cells for timing, cells in timings.items() if _has_a_ratio(cells, plan)}
        # These get every algorithm, since their mean is over all.
        for timing, cells in paired.items():
            yield figure(f"speedup_{device}_{timing}_{dtype}", f"{_BARS}:speedup", cells, roofs)
        yield from _like_for_like(f"{device}{suffix}", jobs, roofs, plan)
        if paired:
            compared.append(jobs)
        if not (jobs := shown(jobs, plan)):
            continue
        if _has_sizes(jobs, plan):
            has_sizes = True
            yield figure(f"speedup_size_{device}{suffix}", f"{_CURVES}:speed_with_size", jobs, roofs)
        yield from _curves(f"{device}{suffix}", jobs, roofs, is_first_type=not suffix)
    if len(compared) > 1:
        cells = [job for jobs in compared for job in jobs]
        yield figure(f"speedup_devices{suffix}", f"{_BARS}:across_devices", cells, all_roofs)
        if has_sizes:
            yield figure(f"speedup_size_devices{suffix}", f"{_CURVES}:speed_with_size", cells, all_roofs)


def _times(plan: Plan) -> Iterator[Output]:
    """For each device and type, on the most cores. The axis along x is shown whole."""
    x, jobs = FigureSettings.of(plan.config).x, shown(plan.running("speedup"), plan)
    if (
        x
        and jobs
        and x not in (valid := {"error", *(axis for job in jobs for axis in axis_values(job.cell, ""))})
    ):
        raise UserError(f"config key figures.x: {unknown_name('axis', x, valid)}")
    for device, own in by_device(jobs).items():
        roofs = [roof for roof in roof_jobs(plan) if roof.device == own[0].device]
        if x != "cores":
            by_cores = grouped(own, lambda job: job.cell.cores or 0)
            own = by_cores[max(by_cores)]
        types = {"": own} if x == "dtype" else grouped(own, lambda job: job.dtype)
        for place, dtype in enumerate(sorted(types, key=type_order)):
            name = f"time_{device}_{dtype}" if place else f"time_{device}"
            yield figure(name, f"{_CURVES}:times", types[dtype], roofs)


def _figures(plan: Plan) -> Iterator[Output]:
    """Those whose names hold no type are of the first. The other types add theirs."""
    if types := grouped(plan.running("speedup"), lambda job: job.dtype):
        refuse_unknown_algorithms(plan)
    for place, dtype in enumerate(sorted(types, key=type_order)):
        yield from _figures_of(dtype, f"_{dtype}" if place else "", types[dtype], plan)
    yield from _times(plan)


def _remark(plan: Plan) -> str:
    jobs = plan.running("speedup")
    kinds = grouped(jobs, lambda each: (each.device, each.cell.algorithm, each.cell.timing, each.dtype))
    if not kinds or any(has_a_ratio([job.cell for job in kind], plan.sides) for kind in kinds.values()):
        return ""
    return f"speedup.csv will be empty: {why_no_ratio([job.cell for job in jobs], plan.sides)}"


def _table_jobs(plan: Plan) -> tuple[Sequence[Job], Sequence[Job]]:
    return plan.of("speedup"), roof_jobs(plan)


STUDY = Study(
    name="speedup",
    title="Speedup",
    order=10,
    cells=expand,
    shared_keys=SIDE_KEYS,
    tables=(
        *("speedup.csv", "speedup_summary.csv", "speedup_summary.md", "speedup_summary.tex"),
        *("speedup_headline.csv", "speedup_headline.tex", "speedup_macros.tex", "speedup_by_case.csv"),
        *("like_for_like.csv", "like_for_like.tex", "tuning_gain.csv"),
    ),
    write_tables=f"{_HERE}.paper:write_tables",
    table_entries=_table_jobs,
    outputs=_figures,
    remark=_remark,
    findings=f"{_HERE}.findings:findings",
    page_columns=f"{_HERE}.findings:page_columns",
    method=f"{_HERE}.method:sentences",
)
