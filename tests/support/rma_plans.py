"""Plans for a made-up machine, and runs whose round times a test chooses."""

from functools import cache

from kernelsweep.analysis.results import Results
from kernelsweep.core.cell import Outcome
from kernelsweep.core.probe import Fact
from kernelsweep.shard import write_shard
from kernelsweep.studies.rma.transports.build import Built
from kernelsweep.studies.rma.transports.protocol import outcome_of, summarise
from support import configure as configure_sweep
from support import plan_for

CACHE_BYTES = 32 << 20


class MadeUpMachine(dict):
    boot_id = ""

    def __init__(self, cpus=4, gpus=0, major=9):
        sizes = {"cache_bytes": CACHE_BYTES, "memory_bytes": 16 << 30}
        gpu = Fact("Some GPU", "gpu", sizes | {"count": gpus, "multiprocessors": 100, "major": major})
        cpu = Fact("Some CPU", "cpu", sizes | {"cores": cpus})
        super().__init__(cpu=cpu, cuda=gpu if gpus else Fact(missing="no NVIDIA GPU"))

    def __missing__(self, name):
        return Fact(name, name)


@cache
def configure(hydra):
    return configure_sweep(f"studies=[rma] {hydra}")


def plan(hydra="", **machine):
    return plan_for(f"studies=[rma] {hydra}", on=MadeUpMachine(**machine))


def made_up_run(folder, hydra, rounds_us, **machine):
    """`rounds_us(job)` gives each core's round times, or None for a cell that fails its check."""
    planned = plan(hydra, **machine)
    for job in planned.jobs:
        if job.skip:
            outcome = Outcome(status="skipped", reason=job.skip)
        elif cores := rounds_us(job):
            report = summarise([time / 1e6 for time in core] for core in cores)
            outcome = outcome_of(job, [report], Built(folder, 0.0, {}), "made up", CACHE_BYTES)
        else:
            outcome = Outcome(status="wrong", reason="made up")
        write_shard(folder, job, outcome)
    manifest = {"config": planned.config, "studies": planned.studies, "imported": planned.imported}
    return Results(manifest | {"shards": [job.shard for job in planned.jobs]}, folder)
