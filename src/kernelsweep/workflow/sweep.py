"""What the Snakefile calls, and the one module that touches Snakemake.

Snakemake has no handler for a dry run, and ignores those of a workflow used as a module. So this wraps two
methods of its `Workflow`: the one that builds the graph of jobs, and the one that executes it.
"""

import gc
import io
import logging
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, redirect_stderr
from functools import cached_property
from pathlib import Path
from typing import Any

from kernelsweep.core.cell import Job
from kernelsweep.core.channel import HUB_VARIABLE
from kernelsweep.core.errors import UserError, plain_errors, say
from kernelsweep.core.files import CONFIG, HOME_VARIABLE, RESULTS, home
from kernelsweep.core.manifest import MANIFEST, REPORT
from kernelsweep.core.study import Output
from kernelsweep.machine.facts import Machine
from kernelsweep.machine.locks import lock_folder
from kernelsweep.machine.node import Node, node_request
from kernelsweep.outputs.listing import CELLS_TABLE, IMPORTED_TABLE, table_files
from kernelsweep.planning.registry import all_probes, all_studies
from kernelsweep.planning.typed import as_typed
from kernelsweep.workers.hub import Hub
from kernelsweep.workers.job_file import Header, read_header, read_jobs
from kernelsweep.workflow.grouping import MOST_IN_GROUP, group_names
from kernelsweep.workflow.run import Run

Inputs = Callable[[Any], list[str]]

_OBJECTS_BETWEEN_COLLECTIONS = 100_000
# Each input of each job costs Snakemake over a kilobyte.
_MOST_SHARDS_AS_INPUTS = 1000
# Snakemake parses the Snakefile before it tells it the targets, or what is to be done with them.
_LOOKING = re.compile(
    r"--(dag|d3dag|\w+graph|list\S*|lint|(detailed-)?summary|report|touch|unlock)(=.*)?|-[SDl]"
)
_RUN_OF_TARGET = re.compile(rf"(?:\./)?{RESULTS}/([^/]+)(?:/.+|\.tar\.gz)")
# Snakemake's `quiet` leaves these lines, two for each line of our own progress.
_CHATTER = re.compile(
    r"Select jobs to execute|Execute \d+ jobs|Complete log|Elapsed time|Missing metadata for"
)


def _with_sweep_of_targets(options: Mapping[str, Any]) -> Mapping[str, Any]:
    """Asking for a file in results/smoke/ needs no `sweep=smoke`."""
    runs = {found[1] for found in map(_RUN_OF_TARGET.fullmatch, sys.argv[1:]) if found}
    sweeps = runs & {path.stem for path in (home() / CONFIG / "sweep").glob("*.yaml")}
    is_archive = (home() / CONFIG / "sweep" / "archived.yaml").exists()
    return {"sweep": sweeps.pop(), **options} if len(sweeps) == 1 and not is_archive else options


def _command_line() -> Mapping[str, Any]:
    """The workflow is given its executor's settings only after the Snakefile is parsed."""
    from snakemake.cli import parse_args

    if "snakemake" not in Path(sys.argv[0]).parts[-2:]:  # a program of the user's, through the API
        return {}
    with redirect_stderr(io.StringIO()):  # it would name the profile again
        return vars(parse_args(sys.argv[1:])[1])


def _machine(workflow: Any) -> Machine:
    resources = workflow.resource_settings
    if request := node_request(
        resources.default_resources, resources.overwrite_resources.get("measure"), _command_line
    ):
        looking = workflow.output_settings.dryrun or any(map(_LOOKING.fullmatch, sys.argv[1:]))
        return Node(f"{all_probes.__module__}:{all_probes.__name__}", request, only_looking=looking)
    return Machine(all_probes())


class Sweep:
    """On a cluster node it reads the submitting host's jobs and plans nothing."""

    # Snakemake's scheduler takes the highest first: cells, then tables, so that a failing figure leaves them.
    FIGURE_PRIORITY, TABLE_PRIORITY = 0, 1

    def __init__(
        self, workflow: Any, config: Mapping[str, Any] | None = None, working_copy: Path = Path()
    ) -> None:
        # A graph is millions of objects that all stay, and the usual threshold has them searched too often.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        self._workflow = workflow
        self._is_module = workflow.modifier.parent_modifier is not None  # then `all` is someone else's rule
        self._run: Run | None = None
        self._is_executing, self._until_the_end = False, ExitStack()
        if not (CONFIG / "config.yaml").exists():
            os.environ[HOME_VARIABLE] = str(working_copy.absolute())
        with plain_errors():
            if workflow.modifier.path_modifier.prefix or "execute" in vars(workflow):
                raise UserError("a workflow can use kernelsweep as one module, and without a prefix")
            if workflow.is_main_process:
                words = workflow.config_settings.config_args or ()
                given = workflow.config if config is None else config
                options = _with_sweep_of_targets(as_typed(given, map(Path, workflow.configfiles), words))
                self._run = Run(options, _machine(workflow))
                self._wrap(workflow)
            header = Header.of(self._run.plan) if self._run else read_header()
            self._jobs = self._run.jobs if self._run else read_jobs()
        if workflow.remote_exec:  # it ends with this process
            self._hub = Hub()
            os.environ[HUB_VARIABLE] = self._hub.address
        self._tasks: dict[str, Output] = self._run.outputs if self._run else {}
        self._order = {shard: place for place, shard in enumerate(self._jobs)}
        self.run, self.node_cores, self.studies = header.run, header.node_cores, all_studies()
        self.folder, self.archive = f"{RESULTS}/{self.run}", f"{RESULTS}/{self.run}.tar.gz"

    # What the rules ask.

    def _paths(self, files: Iterable[str]) -> list[str]:
        return [f"{self.folder}/{file}" for file in files]

    def _measured(self, shards: Iterable[str]) -> list[str]:
        return [f"{RESULTS}/{shard}" for shard in shards if not self._jobs[shard].skip]

    @property
    def shards(self) -> list[str]:
        """Every shard and search that this machine can measure."""
        return self._measured(self._jobs)

    @property
    def common_tables(self) -> list[str]:
        return self._paths([CELLS_TABLE, *[IMPORTED_TABLE] * bool(self._run and self._run.plan.imported)])

    @property
    def report(self) -> list[str]:
        return self._paths([REPORT, MANIFEST])

    def tables(self, study: str) -> list[str]:
        return self._paths(table_files(self.studies[study]))

    def figure_names(self, study: str) -> str:
        """A pattern for a wildcard."""
        names = [task.name for task in self._tasks.values() if task.study == study and task.is_figure]
        return "|".join(map(re.escape, names)) or "(?!)"

    def further_files(self, study: str) -> list[list[str]]:
        """Those of each job that writes neither the study's tables nor a figure."""
        tasks = [task for task in self._tasks.values() if task.study == study and not task.is_figure]
        return [self._paths(task.files) for task in tasks[1:]]

    def _task(self, file: str) -> Output:
        with plain_errors():
            task = self._tasks.get(file) or (self._run and self._run.add_by_name(file))
            if not task:
                raise UserError(
                    f"{self.folder}/{file} is no output of this sweep: its study is not among `studies`"
                )
            if not task.is_in_grid:
                self._force_stale(task.manifest["shards"], [task])
        return task

    def shards_of(self, pattern: str) -> Inputs:
        """The shards behind the job whose first output is `pattern`, or tables that stand for many."""

        def inputs(wildcards: Any) -> list[str]:
            file = pattern.format(**dict(wildcards.items())).removeprefix(f"{self.folder}/")
            task = self._task(file)
            shards = task.manifest["shards"]
            tables = self._tables_before(task) if len(shards) > _MOST_SHARDS_AS_INPUTS else []
            held = {shard for each in tables for shard in each.manifest["shards"]}
            rest = self._measured(shard for shard in shards if shard not in held)
            return self._paths(each.files[0] for each in tables) + rest

        return inputs

    def _tables_before(self, task: Output) -> list[Output]:
        """Those of the task's study, or for `cells.csv` of all, if the targets surely need them anyway."""
        targets = {*self._workflow.dag_settings.targets} or {self._workflow.default_target}
        if self._is_module or not targets & {"all", "archive", task.study}:
            return []
        studies = [self.studies[task.study]] if task.study else self.studies.values()
        tables = (self._tasks.get(table_files(study)[0]) for study in studies)
        return [each for each in tables if each and each is not task]

    def files_of(self, study: str) -> Inputs:
        def inputs(_: Any) -> list[str]:
            self._task(table_files(self.studies[study])[0])
            return self._paths(
                file for task in self._tasks.values() if task.study == study for file in task.files
            )

        return inputs

    def report_inputs(self, _: Any) -> list[str]:
        """Every table and figure, and the searches, which no table reads."""
        report = self._tasks[REPORT]
        files = (file for part in report.arguments["parts"] for file in self._tasks[part].files)
        return [*self._paths(files), *self._measured(report.manifest["searches"])]

    def job(self, path: str) -> Job:
        with plain_errors():
            if path not in self._jobs:
                raise UserError(f"{path} is no cell of the current grid")
        return self._jobs[path]

    def search_before(self, path: str) -> list[str]:
        search = self.job(path).search
        return [str(RESULTS / search)] if search else []

    def priority(self, path: str) -> int:
        """It keeps the plan's order."""
        return self.TABLE_PRIORITY + 1 + len(self._order) - self._order.get(path, len(self._order))

    @cached_property
    def _groups(self) -> dict[str, str]:
        return group_names(job for job in self._jobs.values() if not job.skip)

    def group(self, path: str) -> str | None:
        """None off a cluster, where groups would only slow a dry run."""
        if self._workflow.local_exec:
            return None
        name = self._groups.get(path, "by-name")
        # Snakemake joins a group's unconnected jobs only when told to.
        self._workflow.group_settings.group_components.setdefault(name, MOST_IN_GROUP)
        return name

    # What happens around Snakemake's own steps.

    def _wrap(self, workflow: Any) -> None:
        build_dag, execute = workflow._build_dag, workflow.execute

        def build_with_stale_files() -> None:
            with plain_errors():
                self._before_graph()
            build_dag()
            if self._is_executing:
                with plain_errors():
                    self._after_graph()

        def execute_with_verdict(*arguments: Any, **options: Any) -> Any:
            self._is_executing = True
            with self._until_the_end:
                executed = execute(*arguments, **options)
            if self._changes_files:
                assert self._run
                with plain_errors():
                    if not self._run.finish():
                        raise SystemExit(1)
            return executed

        workflow._build_dag, workflow.execute = build_with_stale_files, execute_with_verdict
        logging.getLogger("snakemake.logging").addFilter(lambda record: not _CHATTER.match(str(record.msg)))

    @property
    def _changes_files(self) -> bool:
        return self._is_executing and not (self._workflow.dryrun or self._workflow.touch)

    def _tasks_asked_for(self) -> list[Output] | None:
        """None if a target is anything but a study's rule or an output, since that may need any file."""
        by_path = {path: task for task in self._tasks.values() for path in self._paths(task.files)}
        asked: list[Output] = []
        for target in self._workflow.dag_settings.targets or [""]:
            if target in self.studies:
                asked += [task for task in self._tasks.values() if task.study == target]
            elif task := by_path.get(os.path.normpath(target)):
                asked.append(task)
            else:
                return None
        return asked

    def _force_stale(self, shards: Iterable[str], tasks: Iterable[Output]) -> None:
        if self._run and not (self._is_executing and self._workflow.touch):
            stale = self._measured(self._run.stale_shards(shards))
            stale += self._paths(task.files[0] for task in tasks if self._run.is_stale(task))
            self._workflow.dag.forcefiles.update(stale)

    def _before_graph(self) -> None:
        assert self._run
        if self._changes_files:
            lock_folder()
            if self._workflow.local_exec:
                # For each job that has run, this limit wakes the scheduler once a second for good,
                # which soon takes a whole core from the measurements. It has no off switch.
                self._workflow.scheduling_settings.max_jobs_per_timespan = None
        self._workflow.dag.forcefiles.add(self.archive)  # it holds sources too, so it is always packed afresh
        self._run.spare_context(self._tasks_asked_for() or [])
        self._force_stale(self._jobs, self._tasks.values())
        self._trust_finished_files(self._workflow.persistence)
        self._limit_time_of_groups(self._workflow.dag)

    def _trust_finished_files(self, persistence: Any) -> None:
        """Checksums and stamps say whether a file is whole, so one finished after Ctrl-C is kept."""
        incomplete = persistence.incomplete

        async def incomplete_unless_ours(job: Any) -> list[Any]:
            path = str(job.output[0]) if job.output else ""
            is_ours = (
                path.removeprefix(f"{RESULTS}/") in self._jobs
                or path.removeprefix(f"{self.folder}/") in self._tasks
            )
            return [] if is_ours else await incomplete(job)

        persistence.incomplete = incomplete_unless_ours

    def _limit_time_of_groups(self, dag: Any) -> None:
        """The profile's `runtime` is for a cluster job. Snakemake would ask for it once for each cell."""
        update_groups = dag.update_groups

        def update_and_limit() -> None:
            update_groups()
            for group in set(dag._group.values()):
                if group.rules <= {"measure", "search"} and group.resources.get("runtime"):
                    group._resources["runtime"] = max(job.resources["runtime"] for job in group)

        dag.update_groups = update_and_limit

    def _after_graph(self) -> None:
        assert self._run
        dag, start = self._workflow.dag, f"{RESULTS}/"
        outputs = {str(job.output[0]): dag.needrun(job) for job in dag.jobs if job.output}
        shards = {
            shard: runs for path, runs in outputs.items() if (shard := path.removeprefix(start)) in self._jobs
        }
        files = [file for path in outputs if (file := path.removeprefix(f"{self.folder}/")) in self._tasks]
        forecast = self._run.forecast(shards, {shard for shard, runs in shards.items() if runs}, files)
        if not self._workflow.touch:
            for line in [*self._run.remarks(files), forecast]:
                say(line)
        if self._changes_files:
            self._run.start(has_jobs=(has_jobs := bool(files or shards) and bool(len(dag))))
            if has_jobs:
                os.environ[HUB_VARIABLE] = self._until_the_end.enter_context(Hub()).address
