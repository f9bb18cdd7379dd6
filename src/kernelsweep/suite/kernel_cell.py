"""Runners for plug-in kernels: a timed cell, and the search over launch parameters before it."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, NotRequired, TypedDict

import psutil

from kernelsweep.backends.session import Session
from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.errors import Skip
from kernelsweep.core.files import RESULTS, home
from kernelsweep.measure.check import Check, combine, compare
from kernelsweep.measure.conditions import watch_gpu
from kernelsweep.measure.sampling import Sampling, collect
from kernelsweep.measure.timers import Timer, host_timer
from kernelsweep.plugin import Arrays, Call, Problem
from kernelsweep.shard import read_shard
from kernelsweep.suite.folder import KernelFolder

# Data this many times the cache evicts itself, so calls can run back to back.
_SELF_EVICTING = 4
# Below this, launch gaps are a large part of a burst, and energy per call would mostly be idle power.
_SHORTEST_CALL_FOR_ENERGY_S = 1e-4


class KernelOptions(TypedDict):
    folder: str  # from the working copy
    file: str
    function: str
    session: str
    candidates: list[dict[str, Any]]
    timer: str
    host_bytes: float
    details: NotRequired[dict[str, Any]]
    energy: NotRequired[bool]


def _require_free_memory(host_bytes: float) -> None:
    free = psutil.virtual_memory().available
    if host_bytes > free:
        raise Skip(
            f"needs {host_bytes / 2**30:.1f} GiB of memory, {free / 2**30:.1f} GiB are free", retry=True
        )


class Bench:
    """One problem on one back end: builds a variant's call, checks it and times it."""

    def __init__(self, job: Job[KernelOptions]) -> None:
        cell = job.cell
        self.job = job
        self.algorithm = KernelFolder(home() / job.options["folder"])
        self.spec = self.algorithm.spec
        self.problem = Problem(cell.size, cell.width or 32, cell.case, cell.params)
        self.cost = self.spec.cost(self.problem)
        _require_free_memory(job.options["host_bytes"])
        self.session: Session = resolve_name(job.options["session"])(job, self.algorithm, self.problem)
        self.cold = self.cost.memory_bound and self.cost.footprint < _SELF_EVICTING * self.session.cache_bytes

    @cached_property
    def timer(self) -> Timer:
        if self.job.cell.timing == "kernel":
            return self.session.kernel_timer()
        return host_timer(self.session.synchronize)

    @cached_property
    def _expected(self) -> Mapping[str, Any]:
        return self.spec.reference(self.problem, self.session.inputs)

    def build(self, tuning: dict[str, Any]) -> tuple[Call, float]:
        """The call, and the seconds spent on compiling it and on its first run."""
        self.session.pause_timer()
        started = time.perf_counter()
        call = self.session.build(self.job.options["file"], self.job.options["function"], tuning)
        call()
        self.session.synchronize()
        return call, time.perf_counter() - started - self.session.transfer_s

    def check(self, call: Call) -> tuple[Check, Arrays]:
        """Check a call after the first, so that a kernel that is right only once does not pass."""
        self.session.reset()
        self.session.synchronize()
        call()
        self.session.synchronize()
        outputs = self.session.results()
        checks = [compare(name, outputs[name], expected) for name, expected in self._expected.items()]
        checks += self.spec.invariants(self.problem, self.session.inputs, outputs)
        return combine(checks), outputs

    def sampler(self, call: Call) -> Callable[[], float]:
        def sample() -> float:
            if self.cold:
                self.session.flush_cache()
            return self.timer(call)

        return sample

    def measure(self, tuning: dict[str, Any]) -> Outcome:
        call, compile_s = self.build(tuning)
        check, outputs = self.check(call)
        outcome = Outcome(
            timer=self.job.options["timer"],
            compile_s=compile_s,
            error=check.error,
            flops=self.cost.flops,
            bytes=self.cost.bytes,
            items=self.cost.items,
            in_cache=not self.cost.memory_bound and self.cost.footprint <= self.session.cache_bytes,
            tuning=tuning,
            details=self._labels() | self.job.options["details"],
            provenance=self.session.provenance(),
        )
        if not check.passed:
            return replace(outcome, status="wrong", reason=check.reason)
        outcome.artifacts = self.spec.artifacts(self.problem, outputs)
        outcome.samples_s = collect(self.sampler(call), Sampling(**self.job.sampling))
        if self.job.device_kind == "cuda":
            outcome.energy_j = self._watch_gpu(call, statistics.median(outcome.samples_s))
            outcome.details |= {} if outcome.energy_j is None else {"energy_window": "long"}
        empty = self.session.empty_call()
        empty()
        outcome.empty_s = statistics.median(self.timer(empty) for _ in range(11))
        return outcome

    def _labels(self) -> dict[str, str]:
        """For the figures, which cannot ask the spec."""
        return {name: getattr(self.spec, name) for name in ("title", "size_unit", "item_unit")}

    def _watch_gpu(self, call: Call, call_s: float) -> float | None:
        watch = watch_gpu(self.job.details["bus_id"])
        watch.look()
        if not self.job.options["energy"] or call_s < _SHORTEST_CALL_FOR_ENERGY_S:
            return None
        self.session.pause_timer()
        return watch.joules_per_call(lambda: (call(), self.session.synchronize()), call_s)


def measure(job: Job[KernelOptions], bench_type: type[Bench] = Bench) -> Outcome:
    if not job.search:
        return bench_type(job).measure(job.options["candidates"][0])
    found = read_shard(RESULTS / job.search)
    if found["status"] != "ok":
        return Outcome(
            status=found["status"], reason=found["reason"], retry=found["retry"], error=found["error"]
        )
    outcome = bench_type(job).measure(found["tuning"])
    outcome.details["search"] = found["details"]["candidates"]
    return outcome


def search(job: Job[KernelOptions]) -> Outcome:
    """Check and briefly time each candidate. Only the choice is used: the cell takes fresh samples."""
    bench = Bench(job)
    rule = Sampling(**job.sampling)
    rule = replace(rule, min_samples=5, budget_s=rule.budget_s / 2)
    trials: list[dict[str, Any]] = []
    for tuning in job.options["candidates"]:
        trial: dict[str, Any] = {"tuning": tuning}
        try:
            call, _ = bench.build(tuning)
            check, _ = bench.check(call)
            trial |= {"status": "ok" if check.passed else "wrong", "reason": check.reason}
            if check.passed:
                trial["median_s"] = statistics.median(collect(bench.sampler(call), rule))
        except Skip as skip:
            trial |= {"status": "skipped", "reason": str(skip)}
        except Exception as error:  # such as a block too large for this device
            trial |= {"status": "failed", "reason": f"{type(error).__name__}: {error}"[:500]}
        trials.append(trial)
    details = {"candidates": trials}
    timed = [trial for trial in trials if trial["status"] == "ok"]
    if not timed:
        return Outcome(status=trials[0]["status"], reason=trials[0]["reason"], details=details)
    return Outcome(tuning=min(timed, key=lambda trial: trial["median_s"])["tuning"], details=details)
