"""Runners for plug-in kernels: a timed cell, and the search over launch parameters before it."""

import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, NotRequired, Protocol, TypedDict, runtime_checkable

from kernelsweep.backends.session import Session
from kernelsweep.core.cell import Job, Outcome
from kernelsweep.core.errors import Skip
from kernelsweep.core.files import RESULTS, home
from kernelsweep.machine.limits import free_memory
from kernelsweep.measure import sharing
from kernelsweep.measure.check import Check
from kernelsweep.measure.checking import Checker
from kernelsweep.measure.conditions import gpu_watches, look_at_gpus
from kernelsweep.measure.sampling import Sampling, collect
from kernelsweep.measure.timers import Timer, host_timer
from kernelsweep.planning.folder import KernelFolder
from kernelsweep.plugin import Call
from kernelsweep.shard import read_shard
from kernelsweep.toolchain.c_compiler import Toolchain

# Data this many times the cache evicts itself, so calls can run back to back.
_SELF_EVICTING = 4
# Below this, launch gaps are a large part of a burst, and energy per call would mostly be idle power.
_SHORTEST_CALL_FOR_ENERGY_S = 1e-4
# The call on unseen inputs comes after a pause, with cold caches and sleeping threads, so it gets some slack.
_FAR_LONGER, _HOST_HICCUP_S, _HICCUP_S = 5, 1e-3, {"cupti": 2e-5}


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
    toolchain: NotRequired[Toolchain]


@runtime_checkable
class CallsElsewhere(Protocol):
    """A session whose calls another program makes. It has that program's clock, and facts for the shard."""

    def external_timer(self) -> Timer: ...

    def details(self) -> dict[str, Any]: ...


def _require_free_memory(host_bytes: float) -> None:
    free = free_memory()
    if host_bytes > free:
        raise Skip(
            f"needs {host_bytes / 2**30:.1f} GiB of memory, {free / 2**30:.1f} GiB are free", retry=True
        )


def _passes(outcome: Outcome, check: Check) -> bool:
    """Enter the check's verdict in `outcome`."""
    outcome.error = max(outcome.error or 0.0, check.error)
    if not check.passed:
        outcome.status, outcome.reason = "wrong", check.reason
    return check.passed


class Bench:
    """One problem on one back end: builds a variant's call, checks it and times it."""

    def __init__(self, job: Job[KernelOptions]) -> None:
        cell = job.cell
        self.job = job
        self.algorithm = KernelFolder(home() / job.options["folder"])
        self.spec = self.algorithm.spec
        self.problem = self.spec.problem(cell)
        self.cost = self.spec.cost(self.problem)
        _require_free_memory(job.options["host_bytes"])
        self.session: Session = resolve_name(job.options["session"])(job, self.algorithm, self.problem)
        self.cold = self.cost.memory_bound and self.cost.footprint < _SELF_EVICTING * self.session.cache_bytes

    @cached_property
    def timer(self) -> Timer:
        if self.job.cell.timing == "kernel":
            return self.session.kernel_timer()
        if isinstance(self.session, CallsElsewhere):
            return self.session.external_timer()
        return host_timer(self.session.synchronize)

    def _variant(self, tuning: dict[str, Any]) -> list[Any]:
        options, cell = self.job.options, self.job.cell
        return [
            *self.session.data.key,
            cell.backend,
            cell.variant,
            cell.cores,
            cell.toolchain,
            options["file"],
            options["function"],
            tuning,
        ]

    def build(self, tuning: dict[str, Any]) -> tuple[Call, float]:
        """The call, and the seconds spent on compiling it and on its first run."""
        self.session.pause_timer()
        started = time.perf_counter()
        call = self.session.build(self.job.options["file"], self.job.options["function"], tuning)
        call()
        self.session.synchronize()
        return call, time.perf_counter() - started - self.session.transfer_s

    def prepare(self, tuning: dict[str, Any]) -> tuple[Call, Checker, Outcome]:
        """Build the variant and check its second call."""
        call, seconds = self.build(tuning)
        checker = Checker(self.session, self._variant(tuning))
        outcome = Outcome(
            timer=self.job.options["timer"],
            # A later build of the run takes what the first has compiled.
            compile_s=sharing.once([*self._variant(tuning), "compile_s"], lambda: seconds),
            flops=self.cost.flops,
            bytes=self.cost.bytes,
            items=self.cost.items,
            in_cache=not self.cost.memory_bound and self.cost.footprint <= self.session.cache_bytes,
            tuning=tuning,
            details={
                **self.job.options.get("details", {}),
                **self._labels(),
                **(self.session.details() if isinstance(self.session, CallsElsewhere) else {}),
                "checked": checker.checked,
            },
            provenance=self.session.provenance(),
            flags=checker.flags,
        )
        _passes(outcome, checker.second_call(lambda: host_timer(self.session.synchronize)(call)))
        return call, checker, outcome

    def sampler(self, call: Call, seconds: list[float]) -> Callable[[], float]:
        """It also notes each call's time, those of the warm-up too, in `seconds`."""

        def sample() -> float:
            if self.cold:
                self.session.flush_cache()
            seconds.append(self.timer(call))
            return seconds[-1]

        return sample

    def measure(self, tuning: dict[str, Any]) -> Outcome:
        call, checker, outcome = self.prepare(tuning)
        if outcome.status != "ok":
            return outcome
        if hasattr(self.spec.module, "artifacts"):
            outcome.artifacts = self.spec.artifacts(self.problem, self.session.results())
        seconds: list[float] = []
        sample = self.sampler(call, seconds)
        samples = collect(sample, Sampling(**self.job.sampling))
        look_at_gpus()
        if not (
            _passes(outcome, checker.last_timed_call(len(seconds) + 1))
            and _passes(outcome, checker.unseen_inputs(sample))
        ):
            return outcome
        outcome.samples_s, median_s = samples, statistics.median(samples)
        outcome.details["unseen_call_s"] = seconds[-1]
        if seconds[-1] > _FAR_LONGER * median_s + _HICCUP_S.get(outcome.timer, _HOST_HICCUP_S):
            outcome.flags.append("slow_on_unseen_inputs")
        if self.job.options["energy"] and median_s >= _SHORTEST_CALL_FOR_ENERGY_S:
            outcome.energy_j = self._joules_per_call(call, tuning, median_s)
            outcome.details |= {} if outcome.energy_j is None else {"energy_window": "long"}
        empty = self.session.empty_call()
        empty()
        outcome.empty_s = statistics.median(self.timer(empty) for _ in range(11))
        return outcome

    def _joules_per_call(self, call: Call, tuning: dict[str, Any], call_s: float) -> float | None:
        """Its calls are untimed, so one reading serves the variant's cells under both timers."""
        (watch,) = gpu_watches()
        return sharing.once(
            [*self._variant(tuning), self.job.repeat, "energy_j"],
            lambda: watch.joules_per_call(lambda: (call(), self.session.synchronize()), call_s),
        )

    def _labels(self) -> dict[str, str]:
        """For the figures, which cannot ask the spec."""
        labels = {name: getattr(self.spec, name) for name in ("title", "size_unit", "item_unit")}
        return labels | {"dtype": self.session.data.type_name}

    def release(self, outcome: Outcome) -> Outcome:
        return replace(
            outcome,
            is_process_clean=outcome.status == "ok" and bool(self.job.worker) and self.session.release(),
        )


def measure(job: Job[KernelOptions], bench_type: type[Bench] = Bench) -> Outcome:
    tuning, details = job.options["candidates"][0], {}
    if job.search:
        found = read_shard(RESULTS / job.search)
        if found["status"] != "ok":
            return Outcome(
                status=found["status"], reason=found["reason"], retry=found["retry"], error=found["error"]
            )
        tuning, details = found["tuning"], {"search": found["details"]["candidates"]}
    bench = bench_type(job)
    outcome = bench.measure(tuning)
    outcome.details |= details
    return bench.release(outcome)


def _trials(
    job: Job[KernelOptions], attempt: Callable[[dict[str, Any]], Outcome]
) -> Iterator[dict[str, Any]]:
    for tuning in job.options["candidates"]:
        try:
            outcome = attempt(tuning)
        except Skip as skip:
            outcome = Outcome(status="skipped", reason=str(skip))
        except Exception as error:  # such as a block too large for this device
            outcome = Outcome(status="failed", reason=f"{type(error).__name__}: {error}"[:500])
        median = {"median_s": statistics.median(outcome.samples_s)} if outcome.samples_s else {}
        yield {"tuning": tuning, "status": outcome.status, "reason": outcome.reason, **median}


def search(job: Job[KernelOptions]) -> Outcome:
    """Check and briefly time each candidate. Only the choice is used: the cell takes fresh samples."""
    bench, rule = Bench(job), Sampling(**job.sampling)
    rule = replace(rule, min_samples=5, budget_s=rule.budget_s / 2)

    def attempt(tuning: dict[str, Any]) -> Outcome:
        call, _, outcome = bench.prepare(tuning)
        if outcome.status == "ok":
            outcome.samples_s = collect(bench.sampler(call, []), rule)
        return outcome

    trials = list(_trials(job, attempt))
    details = {"candidates": trials}
    timed = [trial for trial in trials if trial["status"] == "ok"]
    if not timed:
        return Outcome(status=trials[0]["status"], reason=trials[0]["reason"], details=details)
    outcome = Outcome(tuning=min(timed, key=lambda trial: trial["median_s"])["tuning"], details=details)
    return outcome if any(trial["status"] == "failed" for trial in trials) else bench.release(outcome)


def check_only(job: Job[KernelOptions]) -> Outcome:
    """Every check of each candidate, with no timing. One that this device cannot run is no fault."""
    bench = Bench(job)

    def attempt(tuning: dict[str, Any]) -> Outcome:
        call, checker, outcome = bench.prepare(tuning)
        if outcome.status == "ok":
            _passes(outcome, checker.unseen_inputs(lambda: bench.timer(call)))
        return outcome

    trials = list(_trials(job, attempt))
    for trial in (trial for trial in trials if trial["status"] == "wrong"):
        return Outcome(
            status="wrong",
            reason=f"{trial['reason']} ({trial['tuning']})" if trial["tuning"] else trial["reason"],
        )
    if any(trial["status"] == "ok" for trial in trials):
        return bench.release(Outcome()) if all(trial["status"] == "ok" for trial in trials) else Outcome()
    return Outcome(status=trials[0]["status"], reason=trials[0]["reason"])
