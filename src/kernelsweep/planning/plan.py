"""The cells of a config: `plan(config).select(words)` is how every command chooses what to run."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from kernelsweep.backends.registry import all_backends
from kernelsweep.core.backend import Role
from kernelsweep.core.cell import Job
from kernelsweep.core.errors import UserError
from kernelsweep.core.files import KERNELS, home
from kernelsweep.core.local_names import without_local_paths
from kernelsweep.core.manifest import Manifest
from kernelsweep.core.sides import Firsts, Sides, Traits, first_implementations, traits_of
from kernelsweep.core.study import grouped
from kernelsweep.machine.facts import Machine
from kernelsweep.planning.dependencies import TracedFile, Tracer
from kernelsweep.planning.grid import Grid
from kernelsweep.planning.jobs import make_jobs
from kernelsweep.planning.registry import all_probes, chosen_studies
from kernelsweep.planning.schema import Config
from kernelsweep.planning.selection import cell_of, select
from kernelsweep.planning.siblings import sibling_key
from kernelsweep.shard import Shard


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A run's jobs, before they are measured. A study names its figures from this."""

    config: dict[str, Any]
    studies: list[str]
    in_order: list[Job]  # cells and their searches, as they run
    imported: list[dict[str, Any]]  # the readings of the config's `imports`
    roles: dict[str, Role]  # by back end, as are the traits
    traits: dict[str, Traits]
    firsts: Firsts = field(default_factory=dict)
    # What it takes to run the jobs. The plan of a finished run has none of it.
    boot_id: str = ""
    node_cores: int = 0
    files: list[TracedFile] = field(default_factory=list)
    code: dict[str, dict[str, str]] = field(default_factory=dict)

    @cached_property
    def jobs(self) -> list[Job]:
        """One for each cell and repeat."""
        return [job for job in self.in_order if job.cell.study != "search"]

    @cached_property
    def searches(self) -> list[Job]:
        return [job for job in self.in_order if job.cell.study == "search"]

    @cached_property
    def by_shard(self) -> dict[str, Job]:
        return {job.shard: job for job in self.in_order}

    @cached_property
    def sides(self) -> Sides:
        return Sides(self.config, self.roles, self.traits, self.firsts)

    @cached_property
    def siblings(self) -> dict[str, list[str]]:
        """By its shard, those of each job's siblings, its own among them."""
        groups = grouped(self.jobs, lambda job: (sibling_key(job.cell, job.device), job.dtype)).values()
        return {
            job.shard: [each.shard for each in group if not each.skip] for group in groups for job in group
        }

    def of(self, *studies: str) -> list[Job]:
        return [job for job in self.jobs if job.cell.study in studies]

    def running(self, *studies: str) -> list[Job]:
        """Without those that are sure to be skipped."""
        return [job for job in self.of(*studies) if job.device and not job.skip]

    def only(self, jobs: Sequence[Job]) -> "Plan":
        """These of its jobs, with the searches that they need."""
        shards = {job.shard for job in jobs} | {job.search for job in jobs if not job.skip}
        return replace(self, in_order=[job for job in self.in_order if job.shard in shards])

    def select(self, words: Sequence[str]) -> "Plan":
        """The cells that fit every word, such as `saxpy c/tuned n=2^20`. A word that fits none is refused."""
        cells = {id(cell) for cell in select((job.cell for job in self.jobs), words)}
        return self.only([job for job in self.jobs if id(job.cell) in cells])


def _imported(paths: list[str]) -> list[dict[str, Any]]:
    if not paths:
        return []
    from kernelsweep.importers import read_log

    names = [Path(path).name for path in paths]
    readings = []
    for index, (path, name) in enumerate(zip(paths, names, strict=True)):
        label = name if names.count(name) == 1 else f"{name} ({names[: index + 1].count(name)})"
        try:
            readings += [{"file": label, **vars(reading)} for reading in read_log(Path(path).expanduser())]
        except OSError as error:
            raise UserError(f"config key imports: cannot read {path}: {error.strerror}") from error
    return readings


def plan(
    config: Config,
    machine: Machine | None = None,
    working_copy: Path | None = None,
    spared: Container[str] = (),
) -> Plan:
    """Left out, the machine is this one, and the working copy the current one.

    A job whose shard is among the `spared` gets a new one.
    """
    machine = Machine(all_probes()) if machine is None else machine
    working_copy = working_copy or home()
    studies = chosen_studies(config.studies, working_copy / KERNELS)
    tracer = Tracer(working_copy)
    jobs = make_jobs(Grid(config, machine, working_copy / KERNELS), studies, tracer, spared)
    tracer.save()
    backends = {job.cell.backend for job in jobs}
    sources = {name for job in jobs for name in job.sources}
    planned = Plan(
        config=without_local_paths(config.model_dump())
        | {"imports": [Path(path).name for path in config.imports]},
        studies=[study.name for study in studies],
        in_order=jobs,
        imported=_imported(config.imports),
        roles={name: backend.role for name, backend in all_backends().items() if name in backends},
        traits=traits_of(all_backends()),
        boot_id=machine.boot_id,
        node_cores=machine["cpu"].details["cores"],
        files=[file for file in tracer.files.values() if file.is_own or file.name in sources],
        code={job.code: tracer.code[job.code] for job in jobs},
    )
    if config.subjects or config.baselines:
        return planned
    return replace(planned, firsts=first_implementations(planned.running("speedup"), planned.traits))


def _recorded_job(shard: Shard) -> Job:
    """As far as the shard tells."""
    provenance, job = shard["provenance"], shard["provenance"]["job"]
    return Job(
        cell=cell_of(shard),
        repeat=shard["repeat"],
        shard=shard["shard"],
        runner=job["runner"],
        options=job["options"],
        device=shard["device"],
        device_kind="",
        details={},
        environment=provenance.get("environment", {}),
        sources=provenance.get("sources", {}),
        code=provenance.get("measuring_code", ""),
        sampling=provenance.get("sampling", {}),
        timeout_s=0,
        commit=provenance.get("commit", ""),
        skip=job["skip"],
    )


def recorded_plan(manifest: Manifest, shards: Sequence[Shard]) -> Plan:
    """The plan of a finished run, to choose among its cells or to name its files. It cannot be run."""
    return Plan(
        config=manifest["config"],
        studies=manifest["studies"],
        in_order=[_recorded_job(shard) for shard in shards],
        imported=manifest["imported"],
        roles={name: backend.role for name, backend in all_backends().items()} | manifest.get("roles", {}),
        traits=traits_of(all_backends()) | manifest.get("traits", {}),
        firsts=manifest.get("firsts", {}),
    )
