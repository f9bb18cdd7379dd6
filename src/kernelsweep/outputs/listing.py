"""Lists the outputs of a plan: tables, figures and the report. Planning needs this, so it has no pandas."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from kernelsweep.backends.registry import all_backends
from kernelsweep.core.errors import UserError
from kernelsweep.core.figure_settings import FIGURES
from kernelsweep.core.files import digest, home, stays_inside
from kernelsweep.core.manifest import MANIFEST, REPORT, Manifest, variants_by_backend
from kernelsweep.core.study import Output, Study
from kernelsweep.machine import packages
from kernelsweep.planning.dependencies import Tracer
from kernelsweep.planning.plan import Plan
from kernelsweep.planning.registry import all_studies

_LIBRARIES = ("numpy", "pandas", "scipy", "matplotlib", "seaborn", "pillow")

CELLS_TABLE, IMPORTED_TABLE = "tables/cells.csv", "tables/imported.csv"


def _placed(output: Output, plan: Plan, study: str = "", shared_keys: Sequence[str] = ()) -> Output:
    """With its study, and with the part of the run that it may see."""
    for file in output.files:
        if not stays_inside(file):
            raise UserError(f"the study '{study}' names the file {file!r}, which is outside the run's folder")
    backends = {job.cell.backend for job in output.jobs}
    algorithms = {job.cell.algorithm for job in output.jobs}
    config = {key: plan.config[key] for key in (study, *shared_keys) if key in plan.config}
    figures = plan.config.get(FIGURES, {})
    if not output.is_figure:  # LaTeX tables use the labels, and nothing else of the section
        figures = {"labels": figures.get("labels", {}) if study else {}}
    shards = [job.shard for job in (*output.jobs, *output.context)]
    siblings = sorted({each for shard in shards for each in plan.siblings.get(shard, ())} - set(shards))
    manifest: Manifest = {
        "config": config | {FIGURES: figures},
        "studies": [study],
        "imported": plan.imported,
        "shards": shards + siblings,
        "siblings": siblings,
        "roles": {name: role for name, role in plan.roles.items() if name in backends},
        "traits": {name: traits for name, traits in plan.traits.items() if name in backends},
        "firsts": {name: firsts for name, firsts in plan.firsts.items() if name in algorithms},
    }
    if output.is_figure:
        manifest["variants"] = variants_by_backend(
            (job.cell.backend, job.cell.variant) for job in plan.of(study)
        )
    skipped = [job.shard for job in (*output.jobs, *output.context) if job.skip]
    return replace(output, study=study, manifest=manifest, skipped=skipped)


def table_files(study: Study) -> tuple[str, ...]:
    return tuple(f"tables/{name}" for name in study.tables)


def study_outputs(study: Study, plan: Plan) -> Iterator[Output]:
    """Its tables come first."""
    jobs, context = study.table_entries(plan) if study.table_entries else (plan.of(study.name), ())
    for output in (Output(table_files(study), study.write_tables, jobs, context), *study.outputs(plan)):
        yield _placed(output, plan, study.name, study.shared_keys)


def all_outputs(studies: Iterable[Study], plan: Plan) -> list[Output]:
    """Everything but the report."""
    common = (CELLS_TABLE, IMPORTED_TABLE) if plan.imported else (CELLS_TABLE,)
    outputs = [_placed(Output(common, "kernelsweep.analysis.results:write_common_tables", plan.jobs), plan)]
    for study in studies:
        outputs += study_outputs(study, plan)
    owners: dict[str, Output] = {}
    for output in outputs:
        for file in output.files:
            if owners.setdefault(file, output) is not output:
                raise UserError(f"{file} is named twice, the second time by the study '{output.study}'")
    return outputs


def report_output(plan: Plan, parts: Iterable[Output]) -> Output:
    """The page and the run's manifest, which list the files of `parts`."""
    manifest: Manifest = {
        "config": plan.config,
        "studies": plan.studies,
        "imported": plan.imported,
        "shards": [job.shard for job in plan.jobs],
        "searches": [job.shard for job in plan.searches],
        "roles": plan.roles,
        "firsts": plan.firsts,
        "code": plan.code,
        "commit": plan.jobs[0].commit,
        "commit_date": plan.jobs[0].commit_date,
    }
    return Output(
        (REPORT, MANIFEST),
        f"{__package__}.folder:finish_folder",
        plan.jobs,
        arguments={"parts": {part.files[0]: part.study for part in parts}},
        manifest=manifest,
    )


def with_code(outputs: Iterable[Output]) -> list[Output]:
    """Each with a digest of its code, so that an edit writes it again. The report must come last."""
    tracer = Tracer(home())
    versions = [packages.version(name) for name in _LIBRARIES]
    looks = [(each.name, each.label, each.colour, each.marker) for each in all_backends().values()]
    done: list[Output] = []
    for output in outputs:
        functions, shown = [output.make], []
        if output.is_figure:
            functions.append(f"{__package__}.drawing:write_figure")
        if output.files[0] == REPORT:
            studies = [all_studies()[name] for name in output.manifest["studies"]]
            functions.append(f"{__package__}.answer:answer")  # it is kept by the report's digest
            for study in studies:
                functions += filter(None, (study.findings, study.method, study.page_columns))
            wording = [(study.title, [vars(clock) for clock in study.timers]) for study in studies]
            shown = [[part.code for part in done], wording]
        code = tracer.code_digest(tuple(function.partition(":")[0] for function in functions))
        done.append(replace(output, code=digest([code, versions, looks, shown])))
    tracer.save()
    return done
