"""A Snakefile's `sweep`: what the rules ask it, and what it does around Snakemake's own steps."""

import gc
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from snakemake.workflow import Workflow

from kernelsweep.core.errors import UserError, plain_errors, say
from kernelsweep.core.files import CONFIG, HOME_VARIABLE, RESULTS, home, shipped_files
from kernelsweep.core.manifest import MANIFEST, REPORT, STALE_MARKER
from kernelsweep.core.study import Output
from kernelsweep.machine.facts import Machine
from kernelsweep.machine.locks import lock_folder
from kernelsweep.machine.node import Node
from kernelsweep.outputs.listing import CELLS_TABLE, IMPORTED_TABLE, table_files
from kernelsweep.planning.config import ARCHIVED_SWEEP
from kernelsweep.planning.registry import all_probes, all_studies
from kernelsweep.planning.typed import as_typed
from kernelsweep.workers.job_file import Header, read_header, read_jobs
from kernelsweep.workers.messages import ADDRESS_VARIABLE
from kernelsweep.workers.pool import Pool
from kernelsweep.workflow.run import Run
from kernelsweep.workflow.scheduling import TABLE_PRIORITY, Schedule
from kernelsweep.workflow.snakemake_internals import Snakemake

InputFunction = Callable[[Mapping[str, str]], list[str]]

_OBJECTS_BETWEEN_COLLECTIONS = 100_000
# Each input of each job costs Snakemake over a kilobyte.
_MOST_SHARDS_AS_INPUTS = 1000
_STORES = {"measure": "shards", "search": "searches"}  # by the rule that fills each
_RUN_OF_TARGET = re.compile(rf"(?:\./)?{RESULTS}/([^/]+)(?:/.+|\.tar\.gz)")


def _with_sweep_of_targets(keys: Mapping[str, Any]) -> Mapping[str, Any]:
    """Asking for a file in results/smoke/ needs no `sweep=smoke`."""
    runs = {found[1] for found in map(_RUN_OF_TARGET.fullmatch, sys.argv[1:]) if found}
    sweeps = {path.stem for path in (home() / CONFIG / "sweep").glob("*.yaml")}
    if len(runs & sweeps) == 1 and ARCHIVED_SWEEP not in sweeps:
        return {"sweep": (runs & sweeps).pop(), **keys}
    return keys


def _machine(snakemake: Snakemake) -> Machine:
    if request := snakemake.node_request():
        probes = f"{all_probes.__module__}:{all_probes.__name__}"
        return Node(probes, request, only_looking=snakemake.is_only_looking)
    return Machine(all_probes())


class Sweep:
    """On a cluster node it reads the submitting host's jobs and plans nothing."""

    FIGURE_PRIORITY, TABLE_PRIORITY = 0, TABLE_PRIORITY

    def __init__(self, workflow: Workflow, config: Mapping[str, Any]) -> None:
        # A graph is millions of objects that all stay, and the usual threshold has them searched too often.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        self._snakemake = snakemake = Snakemake(workflow)
        self._until_the_end = ExitStack()
        if not (CONFIG / "config.yaml").exists():
            os.environ[HOME_VARIABLE] = str(snakemake.working_copy.absolute())
        self._outputs: dict[str, Output] = {}
        if snakemake.is_main_process:
            keys = as_typed(config, snakemake.config_files, snakemake.config_words)
            forced = [store for rule, store in _STORES.items() if snakemake.forces(rule)]
            self._run = Run(_with_sweep_of_targets(keys), _machine(snakemake), forced)
            header, self._jobs, self._outputs = Header.of(self._run.plan), self._run.jobs, self._run.outputs
            snakemake.hook(self._before_graph, self._after_graph, self._execution)
        else:
            header, self._jobs = read_header(), read_jobs()
        if snakemake.is_on_node:  # it ends with this process
            self._pool = Pool()
            os.environ[ADDRESS_VARIABLE] = self._pool.address
        self.schedule = Schedule(self._jobs, snakemake)
        self.run, self.node_cores, self.studies = header.run, header.node_cores, all_studies()
        self.folder, self.archive = f"{RESULTS}/{self.run}", f"{RESULTS}/{self.run}.tar.gz"
        self.working_copy = snakemake.working_copy
        self.rules = str(shipped_files() / "workflow/rules/all.smk")

    # What the rules of tables and figures ask. A `file` is relative to the run's folder.

    def _paths(self, files: Iterable[str]) -> list[str]:
        return [f"{self.folder}/{file}" for file in files]

    def _measured(self, shards: Iterable[str]) -> list[str]:
        return [f"{RESULTS}/{shard}" for shard in shards if not self._jobs[shard].skip]

    def _outputs_of(self, study: str) -> list[Output]:
        return [output for output in self._outputs.values() if output.study == study]

    @property
    def shards(self) -> list[str]:
        """Every shard and search that this machine can measure."""
        return self._measured(self._jobs)

    @property
    def has_imports(self) -> bool:
        return CELLS_TABLE in self._outputs and IMPORTED_TABLE in self._outputs[CELLS_TABLE].files

    @property
    def report(self) -> list[str]:
        return self._paths([REPORT, MANIFEST])

    def tables(self, study: str) -> list[str]:
        return self._paths(table_files(self.studies[study]))

    def figure_names(self, study: str, after: str = "") -> str:
        """A wildcard's constraint to the study's figures in this grid, each without the start `after`."""
        names = [output.name for output in self._outputs_of(study) if output.is_figure]
        return "|".join(re.escape(name.removeprefix(after)) for name in names) or "(?!)"

    def further_files(self, study: str) -> list[list[str]]:
        """Those of each job that writes neither the study's tables nor a figure."""
        return [self._paths(output.files) for output in self._outputs_of(study)[1:] if not output.is_figure]

    def _output(self, file: str) -> Output:
        with plain_errors():
            output = self._outputs.get(file) or self._run.add_by_name(file)
            if not output:
                raise UserError(
                    f"{self.folder}/{file} is no output of this sweep: its study is not among `studies`"
                )
            if not output.is_in_grid:
                self._force_stale(output.manifest["shards"], [output])
        return output

    def shards_of(self, pattern: str) -> InputFunction:
        """The shards behind the job whose first output is `pattern`, or tables that stand for many."""

        def inputs(wildcards: Mapping[str, str]) -> list[str]:
            output = self._output(pattern.format(**dict(wildcards.items())).removeprefix(f"{self.folder}/"))
            shards = output.manifest["shards"]
            tables = self._tables_before(output) if len(shards) > _MOST_SHARDS_AS_INPUTS else []
            in_tables = {shard for table in tables for shard in table.manifest["shards"]}
            rest = self._measured(shard for shard in shards if shard not in in_tables)
            return self._paths(table.files[0] for table in tables) + rest

        return inputs

    def _tables_before(self, output: Output) -> list[Output]:
        """Those of the output's study, or for `cells.csv` of all, if the targets surely need them anyway."""
        # In a module, `all` is someone else's rule.
        if self._snakemake.is_module or not self._snakemake.targets & {"all", "archive", output.study}:
            return []
        studies = [self.studies[output.study]] if output.study else self.studies.values()
        tables = (self._outputs.get(table_files(study)[0]) for study in studies)
        return [table for table in tables if table and table is not output]

    def files_of(self, study: str) -> InputFunction:
        def inputs(_: Mapping[str, str]) -> list[str]:
            self._output(table_files(self.studies[study])[0])  # refuses a study that the sweep lacks
            return self._paths(file for output in self._outputs_of(study) for file in output.files)

        return inputs

    def tables_and_figures(self, _: Mapping[str, str]) -> list[str]:
        """All that the report shows."""
        parts = self._outputs[REPORT].arguments["parts"]
        return self._paths(file for part in parts for file in self._outputs[part].files)

    def searches(self, _: Mapping[str, str]) -> list[str]:
        return self._measured(self._outputs[REPORT].manifest["searches"])

    # What happens around Snakemake's own steps.

    def _outputs_asked_for(self) -> list[Output]:
        """Empty if a target is anything but a study's rule or an output, since that may need any file."""
        by_path = {path: output for output in self._outputs.values() for path in self._paths(output.files)}
        asked: list[Output] = []
        for target in self._snakemake.targets:
            if target in self.studies:
                asked += self._outputs_of(target)
            elif output := by_path.get(os.path.normpath(target)):
                asked.append(output)
            else:
                return []
        return asked

    def _force_stale(self, shards: Iterable[str], outputs: Iterable[Output]) -> None:
        if not self._snakemake.is_touching:
            self._snakemake.force(self._measured(self._run.stale_shards(shards)))
            self._snakemake.force(self._paths(each.files[0] for each in outputs if self._run.is_stale(each)))

    def _before_graph(self) -> None:
        if self._snakemake.changes_files:
            lock_folder()
        self._snakemake.force([self.archive])  # it holds sources too, so it is always packed afresh
        self._run.spare_context(self._outputs_asked_for())
        self._force_stale(self._jobs, self._outputs.values())
        # Checksums and stamps say whether a file is whole, so one that was finished after Ctrl-C is kept.
        if any(RESULTS.glob(f"*/{STALE_MARKER}")):
            files = self._paths(file for output in self._outputs.values() for file in output.files)
            self._snakemake.forget_interruption([*self.shards, *files])

    def _after_graph(self) -> None:
        shards, to_measure, files = set(), set(), []
        for path, has_to_run in self._snakemake.jobs().items():
            if (shard := path.removeprefix(f"{RESULTS}/")) in self._jobs:
                shards.add(shard)
                if has_to_run:
                    to_measure.add(shard)
            elif (file := path.removeprefix(f"{self.folder}/")) in self._outputs:
                files.append(file)
        forecast = self._run.forecast(shards, to_measure, files)
        if not self._snakemake.is_touching:
            for line in (*self._run.remarks(files), forecast):
                say(line)
        if self._snakemake.changes_files:
            has_jobs = bool(files or shards) and self._snakemake.has_work
            self._run.start(has_jobs=has_jobs)
            if has_jobs:
                pool = self._until_the_end.enter_context(Pool(self.schedule.at_once, total=len(to_measure)))
                os.environ[ADDRESS_VARIABLE] = pool.address
            if self._snakemake.is_local:
                paths = {f"{RESULTS}/{shard}" for shard in to_measure}
                self._until_the_end.enter_context(self._snakemake.offering_first_of(paths))

    @contextmanager
    def _execution(self) -> Iterator[None]:
        with self._until_the_end:
            yield
        if self._snakemake.changes_files:
            with plain_errors():
                is_sound = self._run.finish()
            if not is_sound:
                raise SystemExit(1)
