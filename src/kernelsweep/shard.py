"""The shard: one parquet row with a cell's axes, raw samples, check and provenance."""

import builtins
import hashlib
import json
import sys
import time
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypedDict, cast

from kernelsweep.core.cell import AXES, Job, Key, Outcome, Status
from kernelsweep.core.errors import UserError
from kernelsweep.core.files import canonical_json, digest, write_atomically
from kernelsweep.core.local_names import local_names, without_local_paths
from kernelsweep.core.upgrade import upgrade

SCHEMA_VERSION = 1

_TEXT = (
    *("study", "algorithm", "case", "backend", "variant", "timing", "device", "status", "reason", "timer"),
    "toolchain",
)
_INTEGERS = ("size", "width", "cores", "repeat")
_REALS = ("compile_s", "empty_s", "energy_j", "error", "flops", "bytes", "items", "wall_s")
_JSON = ("params", "tuning", "details", "provenance", "reads")

Reads = dict[str, dict[str, str]]
"""What a cell read: by kind and name, what it found. machine/reads.py has the kinds."""


Row = dict[str, Any]  # a shard as it is stored


class Shard(TypedDict):
    """docs/outputs.md explains each column."""

    schema_version: int
    shard: str
    study: str
    algorithm: str
    case: str
    backend: str
    variant: str
    size: int
    timing: str
    width: int | None
    cores: int | None
    params: dict[str, Any]
    toolchain: str
    repeat: int
    device: str
    status: Status
    reason: str
    retry: bool
    timer: str
    samples_s: Sequence[float]
    compile_s: float | None
    empty_s: float | None
    wall_s: float
    energy_j: float | None
    error: float | None
    flops: float | None
    bytes: float | None
    items: float | None
    in_cache: bool | None
    flags: list[str]
    tuning: dict[str, Any]
    details: dict[str, Any]
    provenance: dict[str, Any]
    reads: Reads
    artifacts: dict[str, builtins.bytes]
    checksum: str


def columns(shard: Shard, *names: str) -> dict[str, Any]:
    return {name: cast(Mapping[str, Any], shard)[name] for name in names}


class DamagedShard(UserError):
    """The file is truncated, edited or no shard at all."""


class NewerShard(UserError):
    """A later kernelsweep wrote the file."""


def _schema() -> Any:
    import pyarrow as pa

    artifact = pa.struct([("name", pa.string()), ("content", pa.binary())])
    return pa.schema(
        [("schema_version", pa.int64()), ("shard", pa.string())]
        + [(name, pa.string()) for name in _TEXT]
        + [(name, pa.int64()) for name in _INTEGERS]
        + [("samples_s", pa.list_(pa.float64()))]
        + [(name, pa.float64()) for name in _REALS]
        + [("in_cache", pa.bool_()), ("retry", pa.bool_()), ("flags", pa.list_(pa.string()))]
        + [(name, pa.string()) for name in _JSON]
        + [("artifacts", pa.list_(artifact)), ("checksum", pa.string())]
    )


def _checksum(row: dict[str, Any]) -> str:
    content = {name: value for name, value in row.items() if name != "checksum"}
    content["artifacts"] = [
        [artifact["name"], hashlib.sha256(artifact["content"]).hexdigest()] for artifact in row["artifacts"]
    ]
    return hashlib.sha256(canonical_json(content).encode()).hexdigest()


def key_digest(cell: Mapping[str, Any], repeat: int, device: str, key: Mapping[str, Any]) -> str:
    """The end of a shard's name. A shard's own row and provenance give it again."""
    axes = [cell[axis] for axis in (*AXES, "params")]
    if cell.get("toolchain"):  # without one, the digest is that of shards older than this column
        axes.append(cell["toolchain"])
    return digest([axes, repeat, device, {part: key[part] for part in Key.__annotations__}])


def _stored_key(job: Job) -> dict[str, Any]:
    key = job.key
    return {**key, "job": without_local_paths(key["job"])}


def job_digest(job: Job) -> str:
    return key_digest(vars(job.cell), job.repeat, job.device, _stored_key(job))


def _scrubbed(artifact: bytes) -> bytes:
    """A listing may name its source file. A picture is left as it is."""
    try:
        return without_local_paths(artifact.decode()).encode()
    except UnicodeDecodeError:
        return artifact


def make_row(job: Job, outcome: Outcome, wall_s: float = 0.0) -> Row:
    provenance = {
        "commit": job.commit,
        "commit_date": job.commit_date,
        "threads": job.cell.cores,
        "python": sys.version.split()[0],
        "measured_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
    }
    row = {**vars(job.cell), **vars(outcome)}
    del row["is_process_clean"], row["dtype"]
    row |= {"schema_version": SCHEMA_VERSION, "shard": job.shard, "device": job.device, "repeat": job.repeat}
    row |= {"wall_s": wall_s, "provenance": provenance | outcome.provenance}
    names = local_names()
    row["reason"] = names.scrub_message(outcome.reason)
    row["samples_s"] = [float(sample) for sample in outcome.samples_s]
    row["in_cache"] = None if outcome.in_cache is None else bool(outcome.in_cache)
    row["artifacts"] = [
        {"name": name, "content": _scrubbed(content)} for name, content in outcome.artifacts.items()
    ]
    row |= {name: None if row[name] is None else float(row[name]) for name in _REALS}
    row |= {name: without_local_paths(row[name]) for name in ("tuning", "details", "provenance")}
    for trial in row["details"].get("candidates", []) if job.cell.study == "search" else ():
        trial["reason"] = names.scrub_message(trial["reason"])
    row["provenance"] |= _stored_key(job)
    row |= {name: canonical_json(row[name]) for name in _JSON}
    row["checksum"] = _checksum(row)
    return row


def write_row(results: Path, row: Row) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    sink = pa.BufferOutputStream()
    table = pa.Table.from_pylist([row], schema=_schema())
    # Shards repeat each other far more than themselves, which an archive can use only if they are plain.
    pq.write_table(
        table, sink, compression="none", write_statistics=False, use_dictionary=False, store_schema=False
    )
    write_atomically(results / row["shard"], sink.getvalue().to_pybytes())


def write_shard(results: Path, job: Job, outcome: Outcome, wall_s: float = 0.0) -> None:
    write_row(results, make_row(job, outcome, wall_s))


@lru_cache(maxsize=1024)
def _parse_reads(text: str) -> Reads:
    """The lists are long, and a variant's shards have the same one."""
    return dict(json.loads(text))


def parse_row(row: Row) -> Shard:
    parsed = {
        name: (_parse_reads if name == "reads" else json.loads)(row[name]) for name in row.keys() & _JSON
    }
    artifacts = {artifact["name"]: artifact["content"] for artifact in row["artifacts"]}
    return cast(Shard, upgrade(row | parsed | {"artifacts": artifacts}))


def read_shard(path: Path) -> Shard:
    """The shard's row, checked, with its JSON columns parsed and `artifacts` as a name -> bytes dict."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    content = path.read_bytes()
    try:
        (row,) = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False).to_pylist()
        if row["schema_version"] > SCHEMA_VERSION:
            raise NewerShard(
                f"{path} has shard schema {row['schema_version']}, and this kernelsweep reads up to "
                f"{SCHEMA_VERSION}. The file is left as it is; upgrade kernelsweep, or move the file away."
            )
        intact = row["checksum"] == _checksum(row) and Path(row["shard"]).name == path.name
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise DamagedShard(f"{path} is truncated or not a shard") from error
    if not intact:
        raise DamagedShard(f"{path} was changed after it was written")
    return parse_row(row)
