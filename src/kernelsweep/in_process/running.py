"""Measures a benchmark's candidates in turns, so that drift meets them all alike."""

import importlib.util
import itertools
import os
import time
from bdb import BdbQuit
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from kernelsweep.backends.function.benchmark import TIMINGS, Benchmark, Candidate, Functions, problem_at
from kernelsweep.backends.function.data import FunctionData
from kernelsweep.backends.function.description import ON_CPU, ON_CUDA
from kernelsweep.backends.function.session import runs_on_gpu
from kernelsweep.core.cell import Cell, Job, KernelOptions, Outcome, SamplingRule
from kernelsweep.core.dtypes import width_of
from kernelsweep.core.errors import BadSpec, Skip, UserError, describe_error
from kernelsweep.core.probe import Fact
from kernelsweep.core.spec import Call
from kernelsweep.core.text import slug
from kernelsweep.machine.probes import PROBES
from kernelsweep.measure import sharing
from kernelsweep.measure.checking import WrongResult
from kernelsweep.measure.conditions import Watch
from kernelsweep.measure.measurement import Measurement
from kernelsweep.measure.precision import set_precision
from kernelsweep.measure.processes import Family
from kernelsweep.measure.sampling import Sampling
from kernelsweep.measure.timers import detach_cupti
from kernelsweep.shard import job_digest
from kernelsweep.workers.kernel_cell import Harness

# One library's threads spin for a while after its call, which would slow every sample of the next one's.
_SAMPLES_IN_TURN = 4


@cache
def _device(kind: str) -> Fact:
    return PROBES[kind].look()


class _Named:
    """A benchmark as an algorithm, without a file."""

    def __init__(self, benchmark: Benchmark, name: str) -> None:
        self.benchmark, self.name, self.folder, self.spec = benchmark, name, Path(name), benchmark.spec(name)

    def load(self, file: str) -> ModuleType:
        raise UserError(f"{self.name} has no file {file}")


@dataclass
class Entrant:
    """One candidate under one timer. It is in for as long as nothing has gone wrong."""

    job: Job[KernelOptions]
    outcome: Outcome = field(default_factory=Outcome)
    harness: Harness = field(init=False)
    measurement: Measurement = field(init=False)
    empty: Call = field(init=False)

    @property
    def is_in(self) -> bool:
        return self.outcome.status == "ok"

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Whatever its function does, the other candidates are still measured."""
        try:
            yield
        except WrongResult as wrong:
            self.harness.enter_wrong(self.outcome, wrong)
        except (BadSpec, BdbQuit):
            raise
        except Skip as skip:
            self.outcome = Outcome(status="skipped", reason=str(skip))
        except (Exception, SystemExit) as error:
            self.outcome = Outcome(status="failed", reason=describe_error(error))


def _job(functions: Functions, each: Candidate, cell: Cell, data: FunctionData, rule: Sampling) -> Job:
    backend = ON_CUDA if cell.backend == ON_CUDA.name else ON_CPU
    device, benchmark = _device(backend.device), functions.benchmark
    options = KernelOptions(
        folder="",
        file="",
        function=each.name,
        session=backend.session,
        candidates=[{}],
        timer=backend.clock(cell.timing).name,
        host_bytes=0,
        # The time makes each measurement a shard of its own.
        details={"in_turns": True, "dtype": data.type_name, "started_ns": time.time_ns()},
    )
    if tolerance := benchmark.tolerance_of(each):
        options["tolerance"] = tolerance
    if benchmark.cache:
        options["cache"] = benchmark.cache
    job = Job(
        cell=cell,
        repeat=0,
        shard="",
        runner=__name__,
        options=options,
        device=device.name,
        device_kind=backend.device,
        details=device.details,
        environment={kind: _device(kind).identity for kind in ("cpu", backend.device)},
        sources={},
        code="",
        sampling=SamplingRule(**asdict(rule)),  # type: ignore[typeddict-item]
        timeout_s=0,
        commit="",
    )
    name = f"{slug(f'{each.name}-{cell.timing}')[:150]}-{job_digest(job)}.parquet"
    return replace(job, shard=f"shards/speedup/{slug(functions.name)}/{name}")


def _timings(benchmark: Benchmark, *, on_gpu: bool) -> list[str]:
    """The host's clock is the one that every candidate has."""
    if not on_gpu:
        return ["external"]
    return benchmark.timings or ["external", "kernel"]


def _jobs(functions: Functions, params: dict[str, Any], rule: Sampling) -> Iterator[Job]:
    data = FunctionData(functions, problem_at(params))
    for each in functions.benchmark.candidates:
        on_gpu = runs_on_gpu(each, data.inputs)
        for timing in _timings(functions.benchmark, on_gpu=on_gpu):
            cell = Cell(
                study="speedup",
                algorithm=functions.name,
                backend=(ON_CUDA if on_gpu else ON_CPU).name,
                variant=each.name,
                timing=timing,
                width=width_of(data.type_name),
                dtype=data.type_name,
                cores=None if on_gpu else len(os.sched_getaffinity(0)),
                params=params,
            )
            yield _job(functions, each, cell, data, rule)


def _prepare(entrant: Entrant, functions: Functions) -> None:
    with entrant.attempt():
        if entrant.job.cell.timing == "kernel" and not importlib.util.find_spec("cupti"):
            raise Skip("the device's time needs CUPTI; install the extra cuda13 or cuda12")
        entrant.harness = Harness(entrant.job, functions)
        entrant.measurement, entrant.outcome = entrant.harness.prepare({})
    if entrant.is_in:
        with entrant.attempt():
            entrant.measurement.check_other_inputs()
            entrant.empty = entrant.harness.empty_call()


def _sample_in_turns(entrants: list[Entrant]) -> None:
    """One that has enough samples goes on while another lacks some, unless its time is used up."""
    for entrant in entrants:
        with entrant.attempt():
            entrant.measurement.warm_up()
    while any(each.is_in and not each.measurement.sampler.is_done for each in entrants):
        for entrant in entrants:
            if entrant.is_in and not entrant.measurement.sampler.is_out_of_time:
                with entrant.attempt():
                    entrant.measurement.take_turn(_SAMPLES_IN_TURN)


def _measure_together(entrants: list[Entrant], functions: Functions, watch: Watch) -> None:
    for entrant in entrants:
        _prepare(entrant, functions)
    with watch.turn():
        _sample_in_turns([each for each in entrants if each.is_in])
    for entrant in entrants:
        if entrant.is_in:
            with entrant.attempt():
                entrant.outcome.empty_s = entrant.harness.time_empty_call(entrant.empty)
                entrant.harness.finish(entrant.measurement, entrant.outcome)
                watch.note(entrant.outcome)


def _measure_point(functions: Functions, params: dict[str, Any], rule: Sampling) -> list[tuple[Job, Outcome]]:
    jobs, watch = list(_jobs(functions, params, rule)), Watch(Family(os.getpid()))
    if on_gpu := [job for job in jobs if job.device_kind == "cuda"]:
        watch.watch_gpus(on_gpu[0].device, on_gpu[0].details["bus_id"])
    outcomes: dict[str, Outcome] = {}
    broken: set[str] = set()
    for timing in TIMINGS:
        entrants = [
            Entrant(job) for job in jobs if job.cell.timing == timing and job.cell.variant not in broken
        ]
        if entrants:
            with set_precision(entrants[0].job.dtype) if on_gpu else nullcontext():
                _measure_together(entrants, functions, watch)
        outcomes |= {each.job.shard: each.outcome for each in entrants}
        broken |= {each.job.cell.variant for each in entrants if each.outcome.status in ("wrong", "failed")}
    return [(job, outcomes[job.shard]) for job in jobs if job.shard in outcomes]


def measure(benchmark: Benchmark, name: str, rule: Sampling) -> list[tuple[Job, Outcome]]:
    """Each cell with what came of it, in the candidates' order for each point of the axes."""
    functions, measured = _Named(benchmark, name), []
    try:
        for values in itertools.product(*benchmark.axes.values()):
            with sharing.within_process():
                measured += _measure_point(functions, dict(zip(benchmark.axes, values, strict=True)), rule)
    finally:
        detach_cupti()  # it would slow the caller's launches, and keep a profiler out
    return measured
