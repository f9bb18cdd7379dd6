"""Made-up runs: real shards with seeded samples, so that nothing has to be measured."""

from dataclasses import replace

import numpy as np

from kernelsweep.analysis.results import Results
from kernelsweep.core.cell import Cell, Job, Outcome
from kernelsweep.core.files import digest, file_digest
from kernelsweep.shard import key_digest, write_shard
from support import ROOT, configure

MARKUP = (
    "</script><script>window.hit=1</script><img src=x.png onerror='window.hit=1'><!-- "
    '"GPU" &amp; {{ 7*7 }} $x^2$ 50% #1 a_b \\input{x} ~ [1] ®™ é'
)
SOURCE = "kernels/saxpy/spec.py"


def samples(median_s, count=25, spread=0.01, seed=0):
    return list(median_s * np.random.default_rng(seed).lognormal(0, spread, count))


class RunMaker:
    def __init__(self, root, device=MARKUP, hydra=""):
        self.root, self.device, self.shards = root, device, []
        self.config = configure(hydra).model_dump()
        self.environment = {"cpu": f"{device} (model 1)", "taichi": "taichi 0.0.7"}

    def add(self, backend, size, outcome, *, repeat=0, **axes):
        usual = {"study": "speedup", "algorithm": "saxpy", "variant": "tuned", "width": 32, "cores": 1}
        cell = Cell(backend=backend, size=size, **usual | axes)
        job = Job(
            cell=cell,
            repeat=repeat,
            shard="",
            runner="",
            options={},
            device=self.device,
            device_kind="cpu",
            details={},
            environment=self.environment,
            sources={SOURCE: file_digest(ROOT / SOURCE)},
            code=digest({}),
            sampling=self.config["sampling"],
            timeout_s=1,
            commit="c0ffee",
        )
        key = key_digest(vars(cell), repeat, job.device, job.key)
        name = f"{backend}-{cell.variant}-n{size}-r{repeat}-{key}"
        job = replace(job, shard=f"shards/{cell.study}/{cell.algorithm}/{name}.parquet")
        write_shard(self.root, job, outcome)
        self.shards.append(job.shard)

    def timed(self, backend, size, times, flags=(), **axes):
        work = {"flops": 2 * size, "bytes": 12 * size, "items": size, "in_cache": False}
        outcome = Outcome(timer="host", samples_s=times, flags=list(flags), error=1e-7, **work)
        outcome.details["title"] = axes.get("algorithm", "saxpy")
        self.add(backend, size, outcome, **axes)

    def results(self, studies=("speedup",), imported=()):
        manifest = {"config": self.config, "studies": list(studies), "imported": list(imported)}
        return Results(
            manifest | {"shards": self.shards, "searches": [], "roles": {}, "code": {digest({}): {}}},
            self.root,
        )


def small_run(root):
    """24 timed cells, of which one is noisy and one has two repeats; a wrong, a failed and a skipped one."""
    maker = RunMaker(root)
    for power in range(1, 13):
        size = 3**power
        maker.timed("taichi_cpu", size, samples(2e-6 * size, spread=1.0 if power == 2 else 0.01))
        maker.timed("c", size, samples(1e-6 * size, count=15, seed=1))
    maker.timed("c", 3, samples(3e-6, count=15, seed=2), repeat=1)
    maker.add("numpy", 3, Outcome(status="wrong", reason=f"=y[0] is off\nby {MARKUP}"))
    maker.add("numpy", 9, Outcome(status="failed", reason="segmentation fault"))
    maker.add("cuda", 3, Outcome(status="skipped", reason="no NVIDIA GPU"))
    return maker.results()


def varied_run(root, device="Chip 9", slower=1):
    """At the largest size the best variants have 80% and 20%, so the headline is 40%. Fill is plain."""
    maker = RunMaker(root, device)
    speeds = {
        ("saxpy", 2**14): {"plain": 0.4, "tuned": 0.1},
        ("saxpy", 2**24): {"plain": 0.05, "tuned": 0.8},
        ("fill", 2**24): {"plain": 0.2},
    }
    for (algorithm, size), variants in speeds.items():
        maker.timed("c", size, [9.7551e-4] * 9, algorithm=algorithm)
        for variant, speed in variants.items():
            times = [slower * 9.7551e-4 / speed * step for step in (0.97, 0.99, 1, 1.01, 1.03)]
            maker.timed("taichi_cpu", size, times, algorithm=algorithm, variant=variant)
    return maker.results()
