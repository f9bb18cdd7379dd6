"""Has a keeper do a job, or does it here where there is none. Every job starts this, so it imports little."""

import json
import os
import re
import sys

from kernelsweep.core import channel

_OWN = "kernelsweep."
_OUT_OF_MEMORY = re.compile(r"failed: .*(out.of.(device.)?memory|lack of memory|MemoryError)", re.IGNORECASE)


def is_out_of_memory(said: str) -> bool:
    return bool(_OUT_OF_MEMORY.match(said))


def _run_here(files: list[int]) -> str:
    from kernelsweep.workers.supervision import Supervisor

    os.environ.pop(channel.HUB_VARIABLE, None)
    supervisor = Supervisor()
    try:
        return supervisor.run(files)
    finally:
        supervisor.close()


def run_cell(header: str, job: str, hub: str = "", lock: int | None = None) -> str:
    """Both are JSON. Leaves the job's shard, and returns its outcome in a few words.

    Without a hub this process supervises, which ends all its children.
    """
    fields, files = json.loads(job), [channel.as_file(header), channel.as_file(job)]
    cores = fields["cell"]["cores"] if fields["device_kind"] == "cpu" else None
    modules = [name.partition(":")[0] for name in (fields["runner"], fields["options"].get("session", ""))]
    try:
        if fields["needs_room"] or fields["details"].get("compute_mode"):
            channel.ask(hub, {"clear": True})
        if fields["isolation"] == "process" or not (line := channel.connect(hub)):
            return _run_here(files)
        line.close()
        # Another package's modules may open a device when imported, and a fork would lose it.
        own = [module for module in modules if module.startswith(_OWN)]
        kind = fields["options"].get("session") or modules[0].rpartition(".")[0]
        message = {"keeper": f"{kind} {cores}", "cores": cores, "modules": own}
        # The keeper holds the lock too, until the cell's process has ended.
        passed = [*files, *([] if lock is None else [lock])]
        answer, _ = channel.ask(hub, message, passed)
        if is_out_of_memory(answer.get("said", "")) and not fields["needs_room"]:
            channel.ask(hub, {"clear": True})  # idle workers and shared values may be what it lacked
            answer, _ = channel.ask(hub, message, passed)
        if "error" in answer:
            raise OSError(answer["error"])
        return str(answer["said"]) if answer else _record_lost_keeper(job)
    finally:
        channel.close_all(files)


def _record_lost_keeper(text: str) -> str:
    import time

    from kernelsweep.core.cell import Job, Outcome
    from kernelsweep.workers.cell_process import finish

    outcome = Outcome(
        status="failed", reason="its supervising process was killed, most likely for lack of memory"
    )
    return finish(Job.from_json(text), outcome, time.perf_counter())


def write_output(output: str, log: str) -> int:
    """`output` is the first of a job's files. Returns the exit status."""
    drawing = ["kernelsweep.outputs.drawing"] * output.endswith(".png")
    message = {
        "keeper": "outputs",
        "output": output,
        "log": log,
        "modules": ["kernelsweep.outputs.producing", "pyarrow.parquet", *drawing],
    }
    try:
        if answer := channel.ask(os.environ.get(channel.HUB_VARIABLE, ""), message, [sys.stderr.fileno()])[0]:
            return int(answer["status"])
    except KeyboardInterrupt:
        return 130
    from pathlib import Path

    from kernelsweep.outputs import producing

    producing.write_output(Path(output), Path(log))
    return 0
