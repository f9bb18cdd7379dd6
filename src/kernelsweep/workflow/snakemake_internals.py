"""Every use of Snakemake's internals. pyproject.toml allows only the releases that this was tested with.

Snakemake has no handler for a dry run, calls none if there is nothing to do, and ignores those of a workflow
that is used as a module. So two methods of its `Workflow` are wrapped: `execute` and `_build_dag`.
Its scheduler's `open_jobs` is replaced too, for the speed of large grids.
"""

import heapq
import io
import logging
import re
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import AbstractContextManager, redirect_stderr
from pathlib import Path
from typing import Any

from snakemake.cli import parse_args
from snakemake.io import IOFile
from snakemake.scheduling.job_scheduler import JobScheduler
from snakemake.settings.enums import Quietness

from kernelsweep.core.errors import UserError, plain_errors
from kernelsweep.core.patching import replaced
from kernelsweep.machine.node import node_request

# Snakemake parses the Snakefile before it tells it the targets, or what is to be done with them.
_LOOKING = re.compile(
    r"--(dag|d3dag|\w+graph|list\S*|lint|(detailed-)?summary|report|touch|unlock)(=.*)?|-[SDl]"
)
_FORCING = re.compile(r"--force|-[a-zA-Z]*[FR]")
# Snakemake's `quiet` leaves these lines, two for each line of our own progress.
_CHATTER = re.compile(
    r"Select jobs to execute|Execute \d+ jobs|Complete log|Elapsed time|Missing metadata for"
)
# The command of a failed job is repeated. Its list of inputs would push the cause off the screen.
_PIPED_INPUTS = re.compile(r"(?<=printf '%s\\n' ).*(?= \| .*returned non-zero exit status)")
_NO_JOB_LINES = {Quietness.RULES, Quietness.PROGRESS}


def _command_line() -> Mapping[str, Any]:
    """The workflow is given its executor's settings only after the Snakefile is parsed."""
    if "snakemake" not in Path(sys.argv[0]).parts[-2:]:  # a program of the user's, through the API
        return {}
    with redirect_stderr(io.StringIO()):  # it would name the profile again
        return vars(parse_args(sys.argv[1:])[1])


class _GroupRuntime:
    """A profile's `runtime` is for a cluster job. Snakemake would ask for it once for each of its cells."""

    def __init__(self, dag: Any) -> None:
        self._dag = dag

    def process(self) -> None:
        for group in set(self._dag._group.values()):
            if group.rules <= {"measure", "search"} and group.resources.get("runtime"):
                group._resources["runtime"] = max(job.resources["runtime"] for job in group)


class Snakemake:
    """Made while the working copy's Snakefile is parsed."""

    def __init__(self, workflow: Any) -> None:
        if workflow.modifier.path_modifier.prefix or "execute" in vars(workflow):
            raise UserError("a workflow can use kernelsweep as one module, and without a prefix")
        self._workflow = workflow
        self.working_copy = Path(str(workflow.current_basedir))
        self.is_module: bool = workflow.modifier.parent_modifier is not None
        self.is_main_process: bool = workflow.is_main_process
        self.is_on_node: bool = workflow.remote_exec
        self.config_files = [Path(path) for path in workflow.configfiles]
        self.config_words: Collection[str] = workflow.config_settings.config_args or ()
        self.is_executing = False  # else it only looks at the workflow, as for --dag

    @property
    def is_touching(self) -> bool:
        return self.is_executing and self._workflow.touch

    @property
    def changes_files(self) -> bool:
        return self.is_executing and not (self._workflow.dryrun or self._workflow.touch)

    @property
    def is_local(self) -> bool:
        return self._workflow.local_exec

    @property
    def cores(self) -> int:
        return self._workflow.cores

    @property
    def is_only_looking(self) -> bool:
        """Known already while the Snakefile is parsed."""
        return self._workflow.output_settings.dryrun or any(map(_LOOKING.fullmatch, sys.argv[1:]))

    @property
    def targets(self) -> set[str]:
        """Names of rules and paths of files."""
        return set(self._workflow.dag_settings.targets) or {self._workflow.default_target}

    def forces(self, rule: str) -> bool:
        """Whether all jobs of this rule will run again. Known already while the Snakefile is parsed."""
        if not any(map(_FORCING.match, sys.argv[1:])):
            return False
        given = _command_line()
        return bool(given.get("forceall")) or rule in (given.get("forcerun") or ())

    def node_request(self) -> list[str]:
        """What the rule `measure` asks of a cluster. Empty if there is none."""
        resources = self._workflow.resource_settings
        own = resources.overwrite_resources.get("measure")
        return node_request(resources.default_resources, own, _command_line)

    def force(self, paths: Iterable[str]) -> None:
        """Have these files made again, if a target needs them."""
        self._workflow.dag.forcefiles.update(paths)

    def forget_interruption(self, paths: Iterable[str]) -> None:
        """Snakemake distrusts the file of a job whose end it did not see."""
        for path in paths:
            self._workflow.persistence.cleanup_metadata(IOFile(path))

    def join_group(self, name: str, most_jobs: int) -> None:
        """Snakemake joins a group's unconnected jobs only when told to."""
        self._workflow.group_settings.group_components.setdefault(name, most_jobs)

    def jobs(self) -> dict[str, bool]:
        """The first output of each job that the targets need, and whether that job has to run."""
        dag = self._workflow.dag
        return {str(job.output[0]): dag.needrun(job) for job in dag.jobs if job.output}

    def offering_first_of(self, paths: Collection[str]) -> AbstractContextManager[None]:
        """Of the jobs that make these files, the scheduler sees only as many as could start, by priority.

        It weighs every ready job anew whenever one ends, so that cost grows with the square of the grid.
        """
        dag = self._workflow.dag
        alike = {job for job in dag.jobs if job.output and str(job.output[0]) in paths}

        def open_jobs(_scheduler: JobScheduler) -> list[Any]:
            first = heapq.nlargest(self.cores, dag.ready_jobs & alike, key=dag.priority)
            return [*first, *dag.ready_jobs - alike]

        return replaced(JobScheduler, "open_jobs", property(open_jobs))

    @property
    def has_work(self) -> bool:
        return len(self._workflow.dag) > 0

    def hook(
        self,
        before_graph: Callable[[], None],
        after_graph: Callable[[], None],
        around_execution: Callable[[], AbstractContextManager[None]],
    ) -> None:
        """The graph is built within the execution, if there is one. `after_graph` is called only then."""
        workflow = self._workflow
        build_dag, execute = workflow._build_dag, workflow.execute

        def build_dag_with_hooks() -> None:
            with plain_errors():
                before_graph()
            build_dag()
            workflow.dag.dag_processors.append(_GroupRuntime(workflow.dag))
            if self.is_executing:
                self._spare_the_scheduler()
                with plain_errors():
                    after_graph()

        def execute_with_hooks(*arguments: Any, **options: Any) -> Any:
            self.is_executing = True
            with around_execution():
                return execute(*arguments, **options)

        workflow._build_dag, workflow.execute = build_dag_with_hooks, execute_with_hooks
        self._quieten()

    def _spare_the_scheduler(self) -> None:
        if self.is_local:
            # For each job that has run, this limit wakes the scheduler once a second for good,
            # which soon takes a whole core from the measurements. It has no off switch.
            self._workflow.scheduling_settings.max_jobs_per_timespan = None

    def _quieten(self) -> None:
        settings = self._workflow.output_settings
        quiet = set(settings.quiet or ())
        is_silent = Quietness.ALL in quiet  # Snakemake ignores this in a dry run
        if settings.dryrun and (is_silent or quiet >= _NO_JOB_LINES):
            settings.quiet = _NO_JOB_LINES  # with just these, it does not walk through jobs to print nothing

        def is_shown(record: logging.LogRecord) -> bool:
            if is_silent and record.levelno < logging.WARNING:
                return False
            if record.levelno >= logging.ERROR:
                record.msg = _PIPED_INPUTS.sub("...", str(record.msg))
            return not _CHATTER.match(str(record.msg))

        logging.getLogger("snakemake.logging").addFilter(is_shown)
