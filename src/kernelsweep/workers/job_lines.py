"""Finds a line of the run's job files without parsing it, for the small process that starts each job."""

import json
from pathlib import Path

from kernelsweep.core.errors import UserError
from kernelsweep.core.files import CACHE

FOLDER = CACHE / "jobs"
HEADER, TASKS = FOLDER / "header.json", FOLDER / "tasks.jsonl"


def file_of(shard: str) -> Path:
    """Jobs are spread over files by their digest's last digits, so that finding one stays quick."""
    return FOLDER / f"{Path(shard).stem[-2:]}.jsonl"


def find_line(path: Path, start: str) -> str:
    with path.open() as lines:
        return next((line for line in lines if line.startswith(start)), "")


def header_line() -> str:
    return HEADER.read_text()


def job_line(shard: str) -> str:
    if file_of(shard).exists() and (line := find_line(file_of(shard), json.dumps({"shard": shard})[:-1])):
        return line
    raise UserError(f"{shard} is no cell that this run has to measure")
