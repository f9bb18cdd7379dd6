"""The last job of `all`: brings `results/<run>/` in line with the current grid's shards.

Usage: python -m kernelsweep.execution.publish
"""

import json
import shutil
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from kernelsweep.cell import Job, Outcome
from kernelsweep.execution.inventory import Inventory
from kernelsweep.execution.job_file import read_jobs
from kernelsweep.execution.locks import lock_machine
from kernelsweep.execution.supervisor import log_path
from kernelsweep.execution.sweep import STALE_MARKER, VERDICT, plain_errors
from kernelsweep.files import (
    CACHE,
    RESULTS,
    digest,
    file_digest,
    package_digest,
    read_cache,
    write_atomically,
)
from kernelsweep.shard import Shard, write_shard
from kernelsweep.text import plural

_ANALYSIS_CODE = (
    "analysis/**/*.py",
    "figures/**/*.py",
    "report/**/*.*[!c]",
    "listings/*.py",
    "outputs.py",
    "text.py",
)
_MOST_NAMED = 20


def _write_skipped(jobs: list[Job], inventory: Inventory) -> None:
    """Cells that the planner already knows this machine cannot run need no process of their own."""
    inventory.survey(job for job in jobs if job.skip)
    inventory.clear_the_way()
    for job in jobs:
        if job.shard in inventory.todo:
            write_shard(RESULTS, job, Outcome(status="skipped", reason=job.skip))


def _summary(folder: Path, shards: list[Shard], jobs: dict[str, Job]) -> dict[str, Any]:
    counts = Counter(shard["status"] for shard in shards)
    statuses = ", ".join(f"{counts[status]:,} {status}" for status in ("ok", "skipped", "wrong", "failed"))
    lines = [f"{plural(len(shards), 'cell')}: {statuses}"]
    skips = Counter(shard["reason"] for shard in shards if shard["status"] == "skipped")
    lines += [f"  {count:,} skipped: {reason}" for reason, count in skips.most_common(4)]
    broken = [shard for shard in shards if shard["status"] in ("wrong", "failed")]
    for shard in broken[:_MOST_NAMED]:
        log = log_path(shard["shard"])
        pointer = f" (log: {log})" if log.exists() and log.stat().st_size else ""
        lines.append(f"  {shard['status']}: {jobs[shard['shard']].cell.label()}: {shard['reason']}{pointer}")
    if len(broken) > _MOST_NAMED:
        lines.append(f"  and {len(broken) - _MOST_NAMED:,} more in tables/cells.csv")
    if broken:
        lines.append("The same command retries just the wrong and failed cells.")
    contents = ", ".join(
        path.name + "/" * path.is_dir() for path in sorted(folder.iterdir()) if path.name != STALE_MARKER
    )
    lines.append(f"Results are in {folder}/: {contents}")
    return {"summary": "\n".join(lines), "broken": bool(broken)}


def _is_current(folder: Path, record: dict[str, Any], wanted: str) -> bool:
    return record.get("digest") == wanted and all(
        (folder / name).is_file() and file_digest(folder / name) == content
        for name, content in record["files"].items()
    )


def _replace_outputs(folder: Path, fresh: Path) -> None:
    """Whole entries are replaced, so nothing of an earlier grid stays; a user's own files do."""
    from kernelsweep.outputs import OUTPUT_NAMES

    folder.mkdir(exist_ok=True)
    for name in {*OUTPUT_NAMES, *(path.name for path in fresh.iterdir())}:
        if (folder / name).is_dir():
            shutil.rmtree(folder / name)
        (folder / name).unlink(missing_ok=True)
        if (fresh / name).exists():
            shutil.move(fresh / name, folder / name)


def publish() -> None:
    header, every_job = read_jobs()
    jobs = {job.shard: job for job in every_job if job.cell.study != "search"}
    inventory = Inventory()
    _write_skipped(list(jobs.values()), inventory)
    contents = {shard: file_digest(RESULTS / shard) for shard in jobs}
    manifest = {name: header[name] for name in ("config", "studies", "imported")}
    manifest |= {"shards": list(jobs), "searches": [job.shard for job in every_job if job.shard not in jobs]}
    folder = RESULTS / manifest["config"]["run"]
    wanted = digest([manifest, contents, package_digest(*_ANALYSIS_CODE)])
    record_path = CACHE / f"outputs-{folder.name}.json"
    record = read_cache(record_path)
    if not _is_current(folder, record, wanted):
        from kernelsweep.analysis.results import Results
        from kernelsweep.outputs import write_outputs

        lock_machine()  # drawing would disturb a measurement from another folder
        results, fresh = Results(manifest, RESULTS), CACHE / "fresh"
        shutil.rmtree(fresh, ignore_errors=True)
        write_outputs(results, fresh)
        files = {
            str(path.relative_to(fresh)): file_digest(path) for path in fresh.rglob("*") if path.is_file()
        }
        _replace_outputs(folder, fresh)
        for shard in results.shards:
            inventory.remember(shard, contents[shard["shard"]])
        inventory.save()
        record = {"digest": wanted, "files": files, "verdict": _summary(folder, results.shards, jobs)}
        write_atomically(record_path, json.dumps(record))
    write_atomically(VERDICT, json.dumps(record["verdict"]))
    (folder / STALE_MARKER).unlink(missing_ok=True)


if __name__ == "__main__":
    try:
        with plain_errors():
            publish()
    except KeyboardInterrupt:
        sys.exit(130)
