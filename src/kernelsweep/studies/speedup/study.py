"""The speedup study, and the figures that its cells give."""

from collections.abc import Iterator, Sequence

from kernelsweep.core.cell import Job
from kernelsweep.core.sides import SIDE_KEYS, Selector
from kernelsweep.core.spec import type_order
from kernelsweep.core.study import Output, Study, by_device, figure, grouped
from kernelsweep.planning.plan import Plan
from kernelsweep.studies.shared.launchers import AOT
from kernelsweep.studies.shared.roofs import roof_jobs
from kernelsweep.studies.shared.shown import refuse_unknown_algorithms, shown
from kernelsweep.studies.speedup.cells import expand
from kernelsweep.studies.speedup.pairing import PLAIN, has_a_ratio, why_no_ratio

_HERE = __package__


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
            yield figure(f"{algorithm}_ladder_{end}", f"{_HERE}.ladder:draw", _under_one_timer(cells), roofs)
    by_cores = grouped(main := _under_one_timer(jobs), lambda job: job.cell.cores or 0)
    if _varies(cells := by_cores[max(by_cores)], "size"):
        yield figure(f"scaling_size_{end}", f"{_HERE}.scaling:by_size", cells, roofs)
    if _varies(cells := [job for job in main if job.cell.cores], "cores"):
        yield figure(f"scaling_cores_{end}", f"{_HERE}.scaling:by_cores", cells, roofs)


def _like_for_like(end: str, jobs: list[Job], roofs: list[Job], plan: Plan) -> Iterator[Output]:
    plain = [job for job in shown(jobs, plan) if job.cell.variant == PLAIN]
    if paired := {(_work(each), each.cell.backend) for point in _paired(plain, plan) for each in point}:
        yield figure(f"like_for_like_{end}", f"{_HERE}.like_for_like_figures:draw", jobs, roofs)
        if any(each.cell.variant != PLAIN and (_work(each), each.cell.backend) in paired for each in jobs):
            yield figure(f"tuning_gain_{end}", f"{_HERE}.like_for_like_figures:draw_gains", jobs, roofs)
        if _has_sizes(jobs, plan):
            alike = (jobs[0].device, jobs[0].dtype, "external")
            pairs = [
                each for each in plan.running(AOT) if (each.device, each.dtype, each.cell.timing) == alike
            ]
            draw = f"{_HERE}.like_for_like_figures:draw_all_sizes"
            yield figure(f"all_sizes_{end}", draw, [*jobs, *pairs], roofs)


def _figures_of(dtype: str, suffix: str, of_type: list[Job], plan: Plan) -> Iterator[Output]:
    all_roofs, compared, has_sizes = roof_jobs(plan), [], False
    for device, jobs in by_device(of_type).items():
        roofs = [roof for roof in all_roofs if roof.device == jobs[0].device]
        timings = grouped(jobs, lambda job: job.cell.timing)
        paired = {timing: cells for timing, cells in timings.items() if _has_a_ratio(cells, plan)}
        # These get every algorithm, since their mean is over all.
        for timing, cells in paired.items():
            yield figure(f"speedup_{device}_{timing}_{dtype}", f"{_HERE}.figures:draw", cells, roofs)
        yield from _like_for_like(f"{device}{suffix}", jobs, roofs, plan)
        compared += [jobs] * bool(paired)
        if not (jobs := shown(jobs, plan)):
            continue
        if _has_sizes(jobs, plan):
            has_sizes = True
            yield figure(f"speedup_size_{device}{suffix}", f"{_HERE}.by_size:draw", jobs, roofs)
        yield from _curves(f"{device}{suffix}", jobs, roofs, is_first_type=not suffix)
    if len(compared) > 1:
        cells = [job for jobs in compared for job in jobs]
        yield figure(f"speedup_devices{suffix}", f"{_HERE}.figures:across_devices", cells, all_roofs)
        if has_sizes:
            yield figure(f"speedup_size_devices{suffix}", f"{_HERE}.by_size:draw", cells, all_roofs)


def _figures(plan: Plan) -> Iterator[Output]:
    """Those whose names hold no type are of the first. The other types add theirs."""
    if types := grouped(plan.running("speedup"), lambda job: job.dtype):
        refuse_unknown_algorithms(plan)
    for place, dtype in enumerate(sorted(types, key=type_order)):
        yield from _figures_of(dtype, f"_{dtype}" * (place > 0), types[dtype], plan)


def _remark(plan: Plan) -> str:
    jobs = plan.running("speedup")
    kinds = grouped(jobs, lambda each: (each.device, each.cell.algorithm, each.cell.timing, each.cell.width))
    if not kinds or any(has_a_ratio([job.cell for job in kind], plan.sides) for kind in kinds.values()):
        return ""
    built = {Selector(job.cell.backend, job.cell.variant, job.cell.toolchain) for job in jobs}
    return f"speedup.csv will be empty: {why_no_ratio(built, plan.sides)}"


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
