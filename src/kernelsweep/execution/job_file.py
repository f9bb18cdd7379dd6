"""The current run on disk, a line for each job, so that a job finds its own without planning again."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from kernelsweep.core.cell import Job
from kernelsweep.core.errors import UserError
from kernelsweep.core.files import CACHE, write_atomically
from kernelsweep.core.manifest import Task
from kernelsweep.suite.traced import TracedFile

_JOBS, _TASKS = CACHE / "jobs.jsonl", CACHE / "tasks.jsonl"


@dataclass(frozen=True, kw_only=True)
class Header:
    """What the jobs share. `code` lists kernelsweep's files behind each job's digest of them."""

    run: str
    boot_id: str
    node_cores: int
    files: list[TracedFile]
    code: dict[str, dict[str, str]]

    def files_of(self, job: Job) -> list[TracedFile]:
        return [
            file for file in self.files if file.name in (self.code[job.code] if file.is_own else job.sources)
        ]


def write_jobs(header: Header, jobs: Iterable[Job], tasks: Iterable[Task]) -> None:
    write_atomically(_JOBS, "\n".join([json.dumps(header, default=vars), *(job.to_json() for job in jobs)]))
    write_atomically(_TASKS, "\n".join(json.dumps({"files": task.files, **vars(task)}) for task in tasks))


def _lines(path: Path, start: str) -> Iterator[str]:
    with path.open() as lines:
        yield from (line for line in lines if line.startswith(start))


def read_header() -> Header:
    fields = json.loads(next(_lines(_JOBS, "")))
    return Header(**fields | {"files": [TracedFile(**file) for file in fields["files"]]})


def read_jobs() -> list[Job]:
    return [Job.from_json(line) for line in _lines(_JOBS, '{"shard"')]


def read_tasks() -> list[Task]:
    return [Task(**json.loads(line)) for line in _lines(_TASKS, "")]


def find_job(shard: str) -> Job:
    for line in _lines(_JOBS, json.dumps({"shard": shard})[:-1]):
        return Job.from_json(line)
    raise UserError(f"{shard} is no cell of the current grid")


def find_task(first_file: str) -> Task:
    for line in _lines(_TASKS, json.dumps({"files": [first_file]})[:-2]):
        return Task(**json.loads(line))
    raise UserError(f"{first_file} is no output of the current grid")
