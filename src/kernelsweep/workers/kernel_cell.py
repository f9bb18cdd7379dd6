"""Runners for plug-in kernels: a timed cell, the search over launch parameters before it, and a check."""

import math
import statistics
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, NotRequired, Protocol, TypedDict, runtime_checkable

import numpy as np

from kernelsweep.backends.session import Session
from kernelsweep.core.cell import Job, KernelOptions, Outcome, Status
from kernelsweep.core.errors import BadSpec, Skip, describe_error
from kernelsweep.core.files import RESULTS, home
from kernelsweep.core.spec import NO_COST, Call, Kernels
from kernelsweep.core.text import duration
from kernelsweep.machine.limits import free_memory
from kernelsweep.measure import sharing, turns
from kernelsweep.measure.arrays import same_bytes
from kernelsweep.measure.checking import WrongResult
from kernelsweep.measure.conditions import gpu_watches, refusal_of_times
from kernelsweep.measure.device_array import DeviceArray
from kernelsweep.measure.measurement import Measurement, Timing, cache_state
from kernelsweep.measure.problem_data import ProblemData
from kernelsweep.measure.sampling import Sampling
from kernelsweep.measure.timers import Timer, host_timer
from kernelsweep.planning.folder import KernelFolder
from kernelsweep.shard import read_shard

Tuning = dict[str, Any]

# Below this, launch gaps are a large part of a burst, and energy per call would mostly be idle power.
_SHORTEST_CALL_FOR_ENERGY_S = 1e-4
_EMPTY_CALLS = 11
# A candidate whose first samples are all this much slower than the best one's median cannot win.
_HOPELESS = 1.15
# A first call also touches fresh memory and wakes threads, so only a vast difference counts.
_FIRST_CALL_FACTOR, _FIRST_CALL_SLACK_S, _FIRST_CALL_TRIES = 30, 2e-4, 8


class Trial(TypedDict):
    """What a search keeps of a candidate."""

    tuning: Tuning
    status: Status
    reason: str
    median_s: NotRequired[float]


@runtime_checkable
class CallsElsewhere(Protocol):
    """A session whose calls another program makes. It has that program's clock, and facts for the shard."""

    def external_timer(self) -> Timer: ...

    def details(self) -> dict[str, Any]: ...


@runtime_checkable
class ReplaysGraphs(Protocol):
    def graph_timer(self) -> Timer: ...


def _require_free_memory(host_bytes: float) -> None:
    free = free_memory()
    if host_bytes > free:
        raise Skip(
            f"needs {host_bytes / 2**30:.1f} GiB of memory, {free / 2**30:.1f} GiB are free", retry=True
        )


def _have_same_values(first: object, second: object) -> bool:
    if first is not second and isinstance(
        first, np.ndarray | DeviceArray | np.generic | int | float | complex
    ):
        return np.asarray(first).dtype.hasobject or same_bytes(np.asarray(first), np.asarray(second))
    return True  # other objects cannot be compared


class Harness:
    """One problem on one back end: builds a variant's call, and has it checked and timed.

    `prepare` starts an outcome, and the steps after it raise `WrongResult` or `Skip`.
    """

    def __init__(self, job: Job[KernelOptions], algorithm: Kernels | None = None) -> None:
        self.job, self.rule = job, Sampling(**job.sampling)
        self.algorithm = algorithm or KernelFolder(home() / job.options["folder"])
        self.spec = self.algorithm.spec
        self.problem = self.spec.problem(job.cell)
        self.cost = self.spec.cost(self.problem)
        _require_free_memory(job.options["host_bytes"])
        self.session: Session = resolve_name(job.options["session"])(job, self.algorithm, self.problem)
        self._first_call_s = 0.0  # of the latest build

    @property
    def _footprint(self) -> float:
        return self.cost.footprint or self.session.data.nbytes

    @cached_property
    def timing(self) -> Timing:
        session, wanted = self.session, self.job.options.get("cache")
        is_cold = wanted == "cold" if wanted else self.cost.memory_bound
        cache = cache_state(is_cold, self._footprint, session.cache_bytes)
        if self.job.cell.timing == "graph" and isinstance(session, ReplaysGraphs):
            return Timing(session.graph_timer())
        if self.job.cell.timing == "kernel":
            return Timing(session.kernel_timer(), True, cache, session.timer_tick_s)
        if isinstance(session, CallsElsewhere):
            return Timing(session.external_timer(), False, cache)
        return Timing(host_timer(session.synchronize), False, cache)

    def _cached_share(self) -> float:
        """The most of a call's traffic that can stay in the cache, and so is not under memory's roof."""
        session, state = self.session, self.timing.cache
        if cache_state(True, self._footprint, session.cache_bytes) == "streaming" or not self.cost.bytes:
            return 0.0
        if state == "warm":
            return min(session.cache_bytes / (self._footprint or 1), 1.0)
        # A cold call reads from memory, but ends before its last writes have left the cache.
        return min(min(session.data.output_bytes, session.cache_bytes) / self.cost.bytes, 1.0)

    def enter_wrong(self, outcome: Outcome, wrong: WrongResult) -> None:
        place = self.session.defined_at or "/".join((self.job.options["folder"], self.job.options["file"]))
        outcome.status, outcome.error = "wrong", wrong.error
        outcome.reason = f"{wrong} ({place})" if place.strip("/") else str(wrong)

    @contextmanager
    def entering_wrong(self, outcome: Outcome) -> Iterator[None]:
        """A wrong result ends the block, and becomes the outcome's verdict."""
        try:
            yield
        except WrongResult as wrong:
            self.enter_wrong(outcome, wrong)

    def _variant(self, tuning: Tuning) -> list[Any]:
        options, cell = self.job.options, self.job.cell
        side = [cell.backend, cell.variant, cell.cores, cell.toolchain]
        return [*self.session.data.key, *side, options["file"], options["function"], tuning]

    def _set_up(self, tuning: Tuning, data: ProblemData | None = None) -> Call:
        return self.session.build(self.job.options["file"], self.job.options["function"], tuning, data)

    def build(self, tuning: Tuning) -> tuple[Call, float]:
        """The call, and the seconds spent on compiling it and on its first run."""
        started = turns.clock()
        call = self._set_up(tuning)
        set_up_s = turns.clock() - started - self.session.transfer_s
        self._first_call_s = self._call_s(call)
        return call, set_up_s + self._first_call_s

    def _call_s(self, call: Call, after: Call | None = None) -> float:
        """`after` may wake the kernel's threads."""
        self.session.reset()  # some back ends have called it already
        if after:
            after()
        self.session.synchronize()
        started = turns.clock()
        call()
        self.session.synchronize()
        return turns.clock() - started

    def _refuse_kept_first_answer(self, measurement: Measurement, tuning: Tuning) -> None:
        """With no array to vary, only a new build's first call shows what the whole work takes."""
        if measurement.other_names or not self.session.has_plain_first_call:
            return
        first_s, later_s = self._first_call_s, statistics.median(measurement.sampler.samples)
        for _ in range(_FIRST_CALL_TRIES):
            if first_s < _FIRST_CALL_FACTOR * later_s + _FIRST_CALL_SLACK_S:
                return
            call = self._set_up(tuning)
            with turns.alone():
                first_s, later_s = (self._call_s(call, after=self.session.empty_call()) for _ in range(2))
        raise refusal_of_times(
            f"its first call takes {duration(first_s)} and the next {duration(later_s)}, so it keeps its "
            "answer, and its samples would not time the work"
        )

    def prepare(self, tuning: Tuning) -> tuple[Measurement, Outcome]:
        """Build the variant and check its second call."""
        session, cost = self.session, self.cost
        session.data.expected  # noqa: B018  (before the variant loads anything that the reference needs too)
        call, seconds = self.build(tuning)
        measurement = Measurement(session, call, self.timing, self.rule, self._variant(tuning))
        is_warm = self.timing.cache == "warm"
        outcome = Outcome(
            timer=self.job.options["timer"],
            # A later build of the run takes what the first has compiled.
            compile_s=sharing.once([*self._variant(tuning), "compile_s"], lambda: seconds),
            reason=session.remark,
            flops=None if cost is NO_COST else cost.flops,
            bytes=None if cost is NO_COST else cost.bytes,
            items=cost.items,
            in_cache=is_warm and self._footprint <= session.cache_bytes,
            tuning=tuning,
            details={
                **self.job.options.get("details", {}),
                # For the figures, which cannot ask the spec.
                **{name: getattr(self.spec, name) for name in ("title", "size_unit", "item_unit")},
                **(session.details() if isinstance(session, CallsElsewhere) else {}),
                "dtype": session.data.type_name,
                "cache": "warm" if is_warm else "cold",
                "cached_share": self._cached_share(),
                "checked": measurement.checked,
            },
            provenance=session.provenance(),
        )
        with self.entering_wrong(outcome):
            measurement.check_first()
        outcome.error = outcome.error or measurement.checker.error
        return measurement, outcome

    def check_other_set_up(self, measurement: Measurement, tuning: Tuning) -> None:
        """A call holds its scalars, and what it took in set-up. Only a new build can get others."""
        data, further = self.session.data, self.session.data.further()
        names = [
            name
            for name, value in data.inputs.items()
            if name not in measurement.other_names and not _have_same_values(value, further.inputs.get(name))
        ]
        if not names or further.outputs != data.outputs:
            return
        call = self._set_up(tuning, further)
        again = Measurement(self.session, call, self.timing, self.rule, self._variant(tuning))
        try:
            again.check_call(further)
        except WrongResult as wrong:
            raise WrongResult(
                f"set up with other values of {', '.join(names)}, {wrong}", wrong.error
            ) from None
        measurement.checked.append(f"another set-up with {', '.join(names)}")

    def check(self, measurement: Measurement, tuning: Tuning) -> None:
        """All the checks after `prepare`, with no samples."""
        measurement.check_other_inputs()
        measurement.check_more()
        self.check_other_set_up(measurement, tuning)

    def measure(self, tuning: Tuning) -> Outcome:
        measurement, outcome = self.prepare(tuning)
        if outcome.status != "ok":
            return outcome
        if hasattr(self.spec.module, "artifacts"):
            outcome.artifacts = self.spec.artifacts(self.problem, self.session.results())
        with self.entering_wrong(outcome):
            measurement.check_other_inputs()
            empty = self.empty_call()
            with turns.alone():
                measurement.sample()
                outcome.empty_s = self.time_empty_call(empty)
            self.finish(measurement, outcome)
        return outcome

    def empty_call(self) -> Call:
        empty = self.session.empty_call()
        empty()
        return empty

    def time_empty_call(self, empty: Call) -> float | None:
        if self.job.cell.timing == "graph":  # which is there to leave the launch out
            return None
        return statistics.median(self.timing.timer(empty) for _ in range(_EMPTY_CALLS))

    def finish(self, measurement: Measurement, outcome: Outcome) -> None:
        """The checks after the samples. Only then does the outcome get these."""
        samples, tuning = measurement.sampler.samples, outcome.tuning
        measurement.check_more()
        if self.job.options.get("energy") and statistics.median(samples) >= _SHORTEST_CALL_FOR_ENERGY_S:
            outcome.energy_j = self._joules_per_call(measurement, tuning)
            if outcome.energy_j is not None:
                outcome.details["energy_window"] = "long"
        outcome.details["peak_bytes"] = measurement.peak_bytes()
        outcome.details["error_ulp"] = measurement.checker.error_ulp
        self._refuse_kept_first_answer(measurement, tuning)
        self.check_other_set_up(measurement, tuning)
        outcome.samples_s, outcome.error = samples, measurement.checker.error

    def _joules_per_call(self, measurement: Measurement, tuning: Tuning) -> float | None:
        """Its calls are untimed, so one reading serves the variant's cells under both timers."""
        (watch,) = gpu_watches()
        key = [*self._variant(tuning), self.job.repeat, "energy_j"]
        return sharing.once(key, lambda: measurement.joules_per_call(watch.joules_per_call))

    def release(self, outcome: Outcome) -> Outcome:
        is_clean = outcome.status == "ok" and bool(self.job.worker) and self.session.release()
        return replace(outcome, is_process_clean=is_clean)


def _describe(trial: Trial) -> str:
    return f"{trial['reason']} ({trial['tuning']})" if trial["tuning"] else trial["reason"]


@turns.takes_turns
def measure(job: Job[KernelOptions], harness_type: type[Harness] = Harness) -> Outcome:
    tuning, details, remark = job.options["candidates"][0], {}, ""
    if job.search:
        found = read_shard(RESULTS / job.search)
        if found["status"] != "ok":
            return Outcome(
                status=found["status"], reason=found["reason"], retry=found["retry"], error=found["error"]
            )
        tuning, details, remark = found["tuning"], {"search": found["details"]["candidates"]}, found["reason"]
    harness = harness_type(job)
    outcome = harness.measure(tuning)
    outcome.details |= details
    outcome.reason = outcome.reason or remark
    return harness.release(outcome)


def _try_each(harness: Harness, attempt: Callable[[Measurement, Outcome], None]) -> list[Trial]:
    trials: list[Trial] = []
    for tuning in harness.job.options["candidates"]:
        try:
            measurement, outcome = harness.prepare(tuning)
            if outcome.status == "ok":
                with harness.entering_wrong(outcome):
                    attempt(measurement, outcome)
        except BadSpec:
            raise
        except Skip as skip:
            outcome = Outcome(status="skipped", reason=str(skip))
        except Exception as error:  # such as a block too large for this device
            outcome = Outcome(status="failed", reason=describe_error(error))
        trials.append(Trial(tuning=tuning, status=outcome.status, reason=outcome.reason))
        if outcome.samples_s:
            trials[-1]["median_s"] = statistics.median(outcome.samples_s)
    return trials


@turns.takes_turns
def search(job: Job[KernelOptions]) -> Outcome:
    """Check and briefly time each candidate. Only the choice is used: the cell takes fresh samples."""
    harness, best_s = Harness(job), math.inf
    harness.rule = replace(harness.rule, min_samples=5, budget_s=harness.rule.budget_s / 2)

    def attempt(measurement: Measurement, outcome: Outcome) -> None:
        nonlocal best_s
        measurement.check_other_inputs()
        samples = measurement.sample(hopeless_s=_HOPELESS * best_s)
        if statistics.median(samples) < best_s:  # it may win, so it gets every check that its cell will
            measurement.check_more(job.sampling["budget_s"])
            harness.check_other_set_up(measurement, outcome.tuning)
            best_s = statistics.median(samples)
        outcome.samples_s = samples

    trials = _try_each(harness, attempt)
    timed = [trial for trial in trials if trial["status"] == "ok"]
    wrong = [trial for trial in trials if trial["status"] == "wrong"]
    if not timed:
        first = (wrong or trials)[0]
        return Outcome(status=first["status"], reason=first["reason"], details={"candidates": trials})
    outcome = Outcome(
        tuning=min(timed, key=lambda trial: trial["median_s"])["tuning"],
        reason="; ".join(f"the candidate {trial['tuning']} is wrong: {trial['reason']}" for trial in wrong),
        details={"candidates": trials},
    )
    return (
        outcome
        if any(trial["status"] in ("wrong", "failed") for trial in trials)
        else harness.release(outcome)
    )


def check_only(job: Job[KernelOptions]) -> Outcome:
    """Every check of each candidate, with no timing. One that this device cannot run is no fault."""
    harness = Harness(job)
    trials = _try_each(harness, lambda measurement, outcome: harness.check(measurement, outcome.tuning))
    statuses = [trial["status"] for trial in trials]
    if "wrong" in statuses:
        return Outcome(status="wrong", reason=_describe(trials[statuses.index("wrong")]))
    if "ok" not in statuses:
        return Outcome(status=statuses[0], reason=trials[0]["reason"])
    return harness.release(Outcome()) if set(statuses) == {"ok"} else Outcome()
