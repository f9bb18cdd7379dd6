"""All that a sweep may do: its jobs, and the tasks that write its files."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from kernelsweep.backends.registry import all_backends
from kernelsweep.core.cell import Job
from kernelsweep.core.errors import UserError
from kernelsweep.core.files import CONFIG, KERNELS, digest, home
from kernelsweep.core.manifest import MANIFEST, REPORT, Manifest, Task
from kernelsweep.core.request import Sources
from kernelsweep.core.study import Outline
from kernelsweep.machine import packages
from kernelsweep.machine.facts import Machine
from kernelsweep.outputs.tasks import all_tasks, entry_of_job, study_tasks
from kernelsweep.planning.config import load_config
from kernelsweep.planning.dependencies import Tracer
from kernelsweep.planning.grid import Grid
from kernelsweep.planning.plan import Plan, make_plan
from kernelsweep.studies.registry import all_studies
from kernelsweep.workers.job_file import Header

_LIBRARIES = ("numpy", "pandas", "scipy", "matplotlib", "seaborn", "pillow")


def _outline(plan: Plan) -> Outline:
    used = {job.cell.backend for job in plan.jobs}
    roles = {name: backend.role for name, backend in all_backends().items() if name in used}
    return Outline([entry_of_job(job) for job in plan.jobs], plan.config, plan.imported, roles)


class Agenda:
    """`jobs` go by their shards, in the order they run in, and `tasks` by their first files."""

    def __init__(self, options: Mapping[str, Any], machine: Machine) -> None:
        self._options, self._machine, self._tracer = options, machine, Tracer(home())
        self._home = str(home())
        self._libraries = [packages.version(name) for name in _LIBRARIES]
        plan = self._plan(options)
        self.run: str = plan.config["run"]
        self.studies, self.has_imports = plan.studies, bool(plan.imported)
        self.jobs: dict[str, Job] = {job.shard: job for job in plan.in_order}
        outline = _outline(plan)
        tasks = [
            self._with_code(task)
            for task in all_tasks((all_studies()[name] for name in plan.studies), outline)
        ]
        self.tasks = {task.files[0]: task for task in (*tasks, self._report(plan, outline, tasks))}
        self._tracer.save()

    def _plan(self, options: Mapping[str, Any]) -> Plan:
        config = load_config(options, all_studies(), home() / CONFIG)
        return make_plan(Grid(config, self._machine, home() / KERNELS), all_studies(), self._tracer)

    def _with_code(self, task: Task, *more: object) -> Task:
        found = self._tracer.trace(Sources(), (task.make.partition(":")[0], *task.modules))
        looks = [(each.name, each.label, each.colour, each.marker) for each in all_backends().values()]
        return replace(task, code=digest([vars(found), self._libraries, looks, *more]))

    def _report(self, plan: Plan, outline: Outline, parts: list[Task]) -> Task:
        manifest: Manifest = {
            "config": plan.config,
            "studies": plan.studies,
            "imported": plan.imported,
            "shards": [job.shard for job in plan.jobs],
            "searches": [job.shard for job in plan.searches],
            "roles": dict(outline.roles),
            "code": self._code(self.jobs.values()),
        }
        studies = [all_studies()[name] for name in plan.studies]
        texts = [
            text for study in studies for text in (study.findings, study.method, study.page_columns) if text
        ]
        task = Task(
            study="",
            files=[REPORT, MANIFEST],
            make="kernelsweep.outputs.folder:finish_folder",
            manifest=manifest,
            arguments={"parts": {part.files[0]: part.study for part in parts}},
            modules=[text.partition(":")[0] for text in texts],
        )
        wording = [(study.title, [vars(clock) for clock in study.timers]) for study in studies]
        return self._with_code(task, [part.code for part in parts], wording)

    def _code(self, jobs: Iterable[Job]) -> dict[str, dict[str, str]]:
        return {job.code: self._tracer.code[job.code] for job in jobs}

    def add_by_name(self, file: str) -> Task | None:
        """Plan for a file that the grid lacks, if its name tells some study what to measure."""
        for name, study in all_studies().items():
            if (settings := study.settings_for(file)) is not None:
                typed = " ".join(f"{name}.{key}={value}" for key, value in settings.items())
                plan = self._plan(
                    {**self._options, "hydra": f"{self._options.get('hydra') or ''} studies={name} {typed}"}
                )
                for task in study_tasks(study, _outline(plan)):
                    if task.files[0] == file:
                        self.jobs |= {job.shard: job for job in plan.in_order}
                        self.tasks[file] = replace(self._with_code(task), is_in_grid=False)
                        return self.tasks[file]
                for job in (job for job in plan.jobs if job.skip):
                    raise UserError(f"{file} cannot be measured here: {job.skip}")
        return None

    def header(self) -> Header:
        names = {name for job in self.jobs.values() for name in job.sources}
        return Header(
            run=self.run,
            home=self._home,
            boot_id=self._machine.boot_id,
            node_cores=self._machine["cpu"].details["cores"],
            files=[file for file in self._tracer.files.values() if file.is_own or file.name in names],
            code=self._code(self.jobs.values()),
        )
