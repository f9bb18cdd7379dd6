"""The current run's jobs on disk, a line each, so that a cell finds its own without planning again."""

import json
from collections.abc import Iterable
from typing import Any

from kernelsweep.cell import Job
from kernelsweep.errors import UserError
from kernelsweep.files import CACHE, write_atomically

_PATH = CACHE / "jobs.jsonl"


def write_jobs(header: dict[str, Any], jobs: Iterable[Job]) -> None:
    write_atomically(_PATH, "\n".join([json.dumps(header), *(job.to_json() for job in jobs)]))


def read_jobs() -> tuple[dict[str, Any], list[Job]]:
    with _PATH.open() as lines:
        return json.loads(next(lines)), [Job.from_json(line) for line in lines]


def find_job(shard: str) -> tuple[dict[str, Any], Job]:
    start = json.dumps({"shard": shard})[:-1]
    with _PATH.open() as lines:
        header = json.loads(next(lines))
        for line in lines:
            if line.startswith(start):
                return header, Job.from_json(line)
    raise UserError(f"{shard} is no cell of the current grid")
