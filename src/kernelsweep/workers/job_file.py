"""The current run on disk, a line for each job, so that a job finds its own without planning again."""

import json
import os
import shutil
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from kernelsweep.core.cell import Job
from kernelsweep.core.errors import UserError
from kernelsweep.core.files import CACHE, RESULTS, home, write_atomically
from kernelsweep.machine import installed, variables
from kernelsweep.planning.dependencies import TracedFile

if TYPE_CHECKING:
    from kernelsweep.core.study import Output
    from kernelsweep.planning.plan import Plan

FOLDER = CACHE / "jobs"
HEADER, TASKS, _ORDER = FOLDER / "header.json", FOLDER / "tasks.jsonl", FOLDER / "order.txt"


def _start_of_module_path() -> list[str]:
    """What `python -m` puts before the standard library."""
    folders = [".", *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
    return [os.path.abspath(folder) for folder in folders]  # noqa: PTH100


@dataclass(frozen=True)
class Workspace:
    """A working copy that need not be the pool's, with the variables that differ there.

    Its cells fork from the pool's launchers, write to its own `results`, and share builds among themselves.
    Give them the isolation "process", since a worker cannot leave it again.
    """

    folder: Path
    variables: dict[str, str]

    @property
    def results(self) -> Path:
        return self.folder / RESULTS

    def enter(self) -> None:
        left = _start_of_module_path()
        os.chdir(self.folder)
        os.environ.update(self.variables)
        sys.path[:] = [*_start_of_module_path(), *(entry for entry in sys.path if entry not in left)]


@dataclass(frozen=True, kw_only=True)
class Header:
    """What the jobs share. `code` lists kernelsweep's files behind each job's digest of them."""

    run: str
    home: str
    boot_id: str
    node_cores: int
    files: list[TracedFile]
    code: dict[str, dict[str, str]]
    # As the planner sees them, since it is the one that will check a shard's reads.
    module_path: list[str]
    variables: dict[str, str]  # their digests
    workspace: Workspace | None = None

    @staticmethod
    def of(plan: "Plan") -> "Header":
        return Header(
            run=plan.config["run"],
            home=str(home()),
            boot_id=plan.boot_id,
            node_cores=plan.node_cores,
            files=plan.files,
            code=plan.code,
            module_path=installed.module_path(),
            variables=variables.all_digests(),
        )

    def files_of(self, job: Job) -> list[TracedFile]:
        return [
            file for file in self.files if file.name in (self.code[job.code] if file.is_own else job.sources)
        ]

    def to_json(self) -> str:
        return json.dumps(self, default=vars)

    @staticmethod
    def from_json(text: str) -> "Header":
        fields = json.loads(text)
        return Header(**fields | {"files": [TracedFile(**file) for file in fields["files"]]})


def log_path(shard: str, logs: Path = RESULTS / "logs") -> Path:
    """As the rules `measure` and `search` declare it."""
    return logs / Path(shard.removeprefix("shards/").replace("/", ".")).with_suffix(".log")


def _file_of(shard: str) -> Path:
    """Jobs are spread over files by their digest's last digits, so that finding one stays quick."""
    return FOLDER / f"{Path(shard).stem[-2:]}.jsonl"


def _find_line(path: Path, start: str) -> str:
    with path.open() as lines:
        return next((line for line in lines if line.startswith(start)), "")


def write_jobs(header: Header, jobs: Sequence[Job], outputs: Iterable["Output"]) -> None:
    """`jobs` are those to measure, in their order."""
    shutil.rmtree(FOLDER, ignore_errors=True)
    by_file: dict[Path, list[Job]] = {}
    for job in jobs:
        by_file.setdefault(_file_of(job.shard), []).append(job)
    for path, own in by_file.items():
        write_atomically(path, "\n".join(job.to_json() for job in own))
    write_atomically(_ORDER, "\n".join(job.shard for job in jobs))
    write_atomically(HEADER, header.to_json())
    write_atomically(TASKS, "\n".join(output.to_json() for output in outputs))


def read_header() -> Header:
    return Header.from_json(HEADER.read_text())


def read_jobs() -> dict[str, Job]:
    lines = (line for path in FOLDER.glob("??.jsonl") for line in path.read_text().splitlines())
    jobs = {job.shard: job for job in map(Job.from_json, lines)}
    return {shard: jobs[shard] for shard in _ORDER.read_text().splitlines()}


def find_job(shard: str) -> Job:
    path = _file_of(shard)
    if path.exists() and (line := _find_line(path, json.dumps({"shard": shard})[:-1])):
        return Job.from_json(line)
    raise UserError(f"{shard} is no cell that this run has to measure")


def find_output(first_file: str) -> "Output":
    from kernelsweep.core.study import Output  # it imports pydantic, which would slow every worker's start

    if line := _find_line(TASKS, json.dumps({"files": [first_file]})[:-2]):
        return Output(**json.loads(line))
    raise UserError(f"{first_file} is no output of the current grid")
