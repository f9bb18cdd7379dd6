"""One run of a sweep: what is out of date, and what must happen before its first job and after its last."""

import json
import sys
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.errors import UserError, say
from kernelsweep.core.files import CACHE, RESULTS, read_cache, write_atomically
from kernelsweep.core.manifest import REPORT, STALE_MARKER
from kernelsweep.core.study import Output
from kernelsweep.machine.advice import NOEXEC, NOEXEC_FIX, is_noexec
from kernelsweep.machine.facts import Machine
from kernelsweep.outputs import shard_claims, verdict
from kernelsweep.outputs.earlier_runs import holds_another_grid, keep_replaced_grid, shards_of_other_runs
from kernelsweep.outputs.listing import all_outputs, report_output, study_outputs, table_files, with_code
from kernelsweep.outputs.stamps import Stamps, origin
from kernelsweep.planning.config import load_config
from kernelsweep.planning.inventory import DAMAGED, Inventory, set_aside
from kernelsweep.planning.plan import plan
from kernelsweep.planning.registry import all_studies
from kernelsweep.shard import write_shard
from kernelsweep.workers.job_file import Header, write_jobs

_STALE_TEXT = (
    "A sweep has started and not yet finished. The other files in this folder, if any, may be from the\n"
    "run before it. Run the same command again to finish; this file then goes away.\n"
)


class Run:
    """`jobs` go by their shards, in the order they run in, and `outputs` by their first files.

    Only `start` and `finish` change anything under results/.
    """

    def __init__(
        self, keys: Mapping[str, Any], machine: Machine, forced_stores: Collection[str] = ()
    ) -> None:
        """Snakemake will make every shard in the `forced_stores` again, which must not change another run."""
        self._keys, self._machine = keys, machine
        config = load_config(keys)
        self.plan = plan(config, machine, spared=shards_of_other_runs(config.run, forced_stores))
        self.jobs = dict(self.plan.by_shard)
        parts = all_outputs((all_studies()[name] for name in self.plan.studies), self.plan)
        outputs = with_code([*parts, report_output(self.plan, parts)])
        self.outputs = {output.files[0]: output for output in outputs}
        self._stamps, self._inventory = Stamps(self.plan.config["run"]), Inventory()
        self._marker = self._stamps.folder / STALE_MARKER
        self._cells: list[Job] = []
        self._to_measure: Collection[str] = ()
        self._files: Collection[str] = ()

    def add_by_name(self, file: str) -> Output | None:
        """Plan for a file that the grid lacks, if its name tells some study what to measure."""
        for name, study in all_studies().items():
            if (settings := study.settings_for(file)) is None:
                continue
            extra = plan(load_config(self._keys, {"studies": [name], name: settings}), self._machine)
            for output in study_outputs(study, extra):
                if output.files[0] == file:
                    self.jobs |= extra.by_shard
                    self.plan = replace(
                        self.plan, files=[*self.plan.files, *extra.files], code=self.plan.code | extra.code
                    )
                    (self.outputs[file],) = with_code([replace(output, is_in_grid=False)])
                    return self.outputs[file]
            if skip := next((job.skip for job in extra.jobs if job.skip), ""):
                raise UserError(f"{file} cannot be measured here: {skip}")
        return None

    def remarks(self, files: Collection[str]) -> list[str]:
        """What the studies have to say before their tables are written."""
        studies = [all_studies()[name] for name in self.plan.studies]
        remarks = [study.remark(self.plan) for study in studies if table_files(study)[0] in files]
        return [remark for remark in remarks if remark]

    def stale_shards(self, shards: Iterable[str]) -> list[str]:
        shards, inventory = list(shards), self._inventory
        inventory.survey(
            each for each in shards if each not in inventory.todo and each not in inventory.contents
        )
        return [shard for shard in shards if shard in inventory.todo]

    def is_stale(self, output: Output) -> bool:
        return not self._stamps.is_fresh(output, self._inventory.contents)

    def spare_context(self, asked_for: Collection[Output]) -> None:
        """Measure no cell only for its flags or its verdict. The outputs take it in once it is there."""
        needed = {job.shard for output in asked_for for job in output.jobs}
        for output in asked_for:
            spared = set(self.stale_shards(output.manifest.get("siblings", ()))) - needed
            if set(self.stale_shards(job.shard for job in output.context)) - needed:
                spared |= {job.shard for job in output.context} - {job.shard for job in output.jobs}
            shards = [shard for shard in output.manifest["shards"] if shard not in spared]
            self.outputs[output.files[0]] = replace(output, manifest=output.manifest | {"shards": shards})

    def forecast(self, shards: Collection[str], to_measure: Collection[str], files: Collection[str]) -> str:
        """`shards` and `files` are all that the targets need, whether up to date or not."""
        self._files, outputs = files, [self.outputs[file] for file in files]
        needed = {*shards, *(shard for output in outputs for shard in output.manifest["shards"])}
        jobs = [job for shard, job in self.jobs.items() if shard in needed]
        self._cells, self._to_measure = [job for job in jobs if job.cell.study != "search"], to_measure
        cells = {job.shard for job in self._cells if job.shard in to_measure}
        skipped = sum(bool(job.skip) for job in self._cells)
        text = self._inventory.forecast(
            cells, {*to_measure} - cells, len(self._cells) - len(cells) - skipped, skipped
        )
        return f"{text}; each repeat counts here" if self.plan.config["repeats"] > 1 else text

    def _take_over_folder(self) -> None:
        config = self.outputs[REPORT].manifest["config"]
        is_mixed = holds_another_grid(config, self.jobs)
        keep_replaced_grid(config, self.jobs)
        write_atomically(self._marker, _STALE_TEXT)
        self._stamps.remember_folder()
        # The report's job removes what is left of another grid. Without it, that would pass for this one's.
        if is_mixed and REPORT not in self._files:
            fresh = [name for name, output in self.outputs.items() if not self.is_stale(output)]
            # Snakemake has seen the files that it is to write again, and must still find them.
            asked_for = [file for name in self._files for file in self.outputs[name].files]
            if REPORT not in fresh and (self._stamps.folder / REPORT).exists():
                say(f"outdated files leave {self._stamps.folder}/; the target `all` writes them anew")
            self._stamps.retire_all_but(fresh, spared=asked_for)

    def start(self, *, has_jobs: bool) -> None:
        """Call `forecast` first."""
        shard_claims.claim(self.jobs)
        if not has_jobs:
            return
        if is_noexec():
            say(f"{NOEXEC}; {NOEXEC_FIX}")
        self._take_over_folder()
        # Cells that the planner already knows this machine cannot run need no process of their own.
        skips = [job for job in self._cells if job.skip and job.shard in self._inventory.todo]
        for shard in (*self._to_measure, *(job.shard for job in skips)):
            if self._inventory.todo.get(shard) == DAMAGED:
                say(f"a damaged shard is now at {set_aside(RESULTS / shard)}, and will be measured again")
        for job in skips:
            write_shard(RESULTS, job, Outcome(status="skipped", reason=job.skip))
        write_jobs(
            Header.of(self.plan),
            [job for shard, job in self.jobs.items() if shard in self._to_measure],
            self.outputs.values(),
        )

    def finish(self) -> bool:
        """Print the answer and the summary. False if a cell is wrong or failed."""
        self._marker.unlink(missing_ok=True)
        inventory = self._inventory
        inventory.survey(
            job.shard for job in self._cells if job.shard in self._to_measure or job.shard in inventory.todo
        )
        # With --until and its kin, some were never measured.
        held = inventory.held
        cells = [job for job in self._cells if job.shard in held and (RESULTS / job.shard).exists()]
        if cells:
            lines = [self._answer(cells), *verdict.whereabouts(self._stamps.folder)]
            print("", *lines, sep="\n", file=sys.stderr, flush=True)
        return not any(verdict.is_broken(held[job.shard].status) for job in cells)

    def _answer(self, cells: list[Job]) -> str:
        """It is kept, so that a run with nothing to do reads no shard and imports no pandas."""
        report, kept = self.outputs[REPORT], CACHE / "answers" / f"{self.plan.config['run']}.json"
        contents = {job.shard: self._inventory.held[job.shard].content for job in cells}
        made_from = origin(report, contents)
        if (known := read_cache(kept)).get("origin") == made_from:
            return str(known["text"])
        from kernelsweep.analysis.results import Results
        from kernelsweep.outputs.answer import answer

        text = answer(Results(report.manifest | {"shards": list(contents)}, RESULTS))
        write_atomically(kept, json.dumps({"origin": made_from, "text": text}))
        return text
