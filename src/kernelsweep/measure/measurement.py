"""One call, checked and timed. It needs no folder, worker or workflow.

Every call starts alike: the inputs are put in place, the outputs are reset, and for a cold sample the caches
are flushed. Between two timed calls lies one on other inputs, so that keeping an answer gains nothing.
"""

import math
import statistics
import warnings
from bdb import BdbQuit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kernelsweep.core import read_log
from kernelsweep.core.errors import Skip
from kernelsweep.core.spec import Call
from kernelsweep.core.text import duration
from kernelsweep.measure import turns
from kernelsweep.measure.checking import Checker, WrongResult
from kernelsweep.measure.compiles import watching_compilers
from kernelsweep.measure.conditions import refusal_of_times
from kernelsweep.measure.problem_data import ProblemData
from kernelsweep.measure.sampling import Sampler, Sampling
from kernelsweep.measure.target import Target
from kernelsweep.measure.timers import Timer, host_timer

# `streaming` is cold too: the data is so large that a call evicts its own.
CacheState = Literal["warm", "cold", "streaming"]

_MOST_CHECKED_CALLS = 100
_SELF_EVICTING = 4  # times the cache's size
# torch.compile gives up on a function after eight compiles.
_CALLS_THAT_MAY_COMPILE = 5
# Noise only ever adds to the host's time, so one clear call acquits the timer.
_FEWEST_COVERAGE_TRIES, _MOST_COVERAGE_TRIES = 3, 20
# A call that is this much faster on inputs that it has seen before, this many times in a row, knows them.
_KNOWN_INPUTS_GAIN, _KNOWN_INPUTS_SLACK_S, _KNOWN_INPUTS_TRIES = 2.5, 1e-5, 4
# A sample from a coarse clock is the mean of as many calls as fill these ticks.
_FEWEST_TICKS, _MOST_CALLS_IN_SAMPLE = 5, 500


def cache_state(wants_cold: bool, footprint: float, cache_bytes: int) -> CacheState:
    if not wants_cold:
        return "warm"
    return "cold" if footprint < _SELF_EVICTING * cache_bytes else "streaming"


def _is_far_slower(first_s: float, known_s: float) -> bool:
    return first_s > _KNOWN_INPUTS_GAIN * known_s + _KNOWN_INPUTS_SLACK_S


@dataclass(frozen=True)
class Timing:
    """How a call is timed. `tick_s` is the step of a clock that is too coarse for the shortest calls."""

    timer: Timer
    is_kernel_timer: bool = False
    cache: CacheState = "warm"
    tick_s: float = 0.0


class Measurement:
    """Call `check_first`, `check_other_inputs`, `sample` and `check_more`, in this order.

    Each raises `WrongResult` for a wrong call, and `Skip` for one whose time would not be its work's.
    `checked` lists what has been checked. `variant` tells one build from every other.
    """

    def __init__(self, target: Target, call: Call, timing: Timing, rule: Sampling, variant: object) -> None:
        self._target, self.call, self._timing, self._rule = target, call, timing, rule
        self._data = target.data
        self._other: ProblemData | None = None
        self.other_names: list[str] = []
        self._other_seconds: list[float] = []
        self._unchecked: tuple[ProblemData, list[bytes]] | None = None  # the last call, with its glimpse
        self._checking_s, self._quickest_check_s = 0.0, math.inf
        self.checker, self.checked_calls = Checker(target, variant), 0
        self.checked: list[str] = []
        # The budget for samples does not run during the checks.
        self.sampler = Sampler(self._sample, rule, lambda: turns.clock() - self._checking_s)

    def start_call(self, data: ProblemData, cache: CacheState = "warm") -> None:
        target = self._target
        target.load(data)
        if cache == "streaming":
            # The outputs come last here. They leave the cache as the previous call of a long series would,
            # and the call pays for as many dirty lines as it leaves.
            target.flush_cache()
        target.reset()
        if cache == "cold":
            target.flush_cache()
        target.synchronize()

    def _run(self, data: ProblemData, timer: Timer, cache: CacheState = "warm") -> float:
        self.start_call(data, cache)
        with read_log.paused():
            seconds = timer(self.call)
            self._unchecked = data, self._target.glimpse()
        return seconds

    def _call_untimed(self, data: ProblemData) -> None:
        self.call()
        self._target.synchronize()
        self._unchecked = data, self._target.glimpse()

    def _check_last_call(self) -> None:
        if not self._unchecked:
            return
        (data, at_return), started = self._unchecked, turns.clock()
        self._unchecked = None
        try:
            self.checker.check(data, at_return)
        except WrongResult as wrong:
            if not self.checked_calls:
                raise
            inputs = "the timed inputs" if data is self._data else data.description
            when = (
                f"after {self.checked_calls} right calls" if self.checked_calls > 1 else "after a right call"
            )
            raise WrongResult(f"on {inputs}, {when}, {wrong}", wrong.error) from None
        self.checked_calls += 1
        seconds = turns.clock() - started
        self._checking_s += seconds
        self._quickest_check_s = min(self._quickest_check_s, seconds)

    def _may_check(self, budget_s: float) -> bool:
        return self._checking_s < budget_s and self.checked_calls < _MOST_CHECKED_CALLS

    def check_call(self, data: ProblemData) -> None:
        self.start_call(data)
        self._call_untimed(data)
        self._check_last_call()

    def check_first(self) -> None:
        """The variant has been called already, so that a kernel that is right only once does not pass."""
        has_invariants = self._data.has_invariants
        if not has_invariants:
            is_whole = self.checker.require_sound_spec()
        for _ in range(_CALLS_THAT_MAY_COMPILE):
            self.start_call(self._data)
            with watching_compilers() as compilers:
                self._call_untimed(self._data)
            self._check_last_call()
            if not compilers:
                break
        else:
            raise Skip(
                f"it compiles in every call ({', '.join(sorted(compilers))}), so its time would be the "
                "compiler's; define the kernel once, and keep its compile-time arguments the same"
            )
        if has_invariants:
            is_whole = self.checker.require_sound_spec()
        self.checked += ["whole outputs" if is_whole else "part of the outputs", "inputs unchanged"]
        if self._target.has_guards:
            self.checked.append("guard bytes")

    def _in_place_of_timed(self, other: ProblemData) -> tuple[ProblemData, list[str]]:
        names = self._target.replaceable(other)
        return other.mixed_with(self._data, names), names

    def _try_other(self, other: ProblemData) -> None:
        other, names = self._in_place_of_timed(other)
        if names:
            self._other_seconds = [self._run(other, self._timing.timer)]
            self._check_last_call()
            self._other, self.other_names = other, names

    @contextmanager
    def _allowing_refusal(self) -> Iterator[None]:
        """A variant or a reference may take only the spec's own values, and may warn of others."""
        try:
            with warnings.catch_warnings(action="ignore"):
                yield
        except (WrongResult, BdbQuit):
            raise
        except Exception:
            self._unchecked = None

    def _check_on_zeros(self) -> None:
        """A kernel that never writes a `True`, or the largest whole number, would find it there."""
        self.start_call(self._data)
        if not self._target.zero_whole_outputs():
            return
        self._target.synchronize()
        self._call_untimed(self._data)
        try:
            self._check_last_call()
        except WrongResult as wrong:
            raise WrongResult(f"with outputs that start as zeros, {wrong}", wrong.error) from None

    def check_other_inputs(self) -> None:
        """Those that the spec gives for `seed` 1, or else a variation of the timed ones."""
        if any(np.dtype(dtype).kind in "iub" for _, dtype in self._data.outputs.values()):
            self._check_on_zeros()
        self._try_other(self._data.further())
        if self._other:
            self.checked.append(f"unseen inputs {', '.join(self.other_names)}")
        else:
            with self._allowing_refusal():
                self._try_other(self._data.varied())
            self.checked.append("outputs written anew")
        if not self._other:
            self._target.refuse_kept_answer()
        for probe in self._data.probes():
            with self._allowing_refusal():
                self.check_call(probe)
        self._checking_s = 0.0

    def _require_coverage(self) -> None:
        """A kernel timer that misses most of a call's work would report a fraction of its time."""
        started = turns.clock()
        for tries in range(1, _MOST_COVERAGE_TRIES + 1):
            self.start_call(self._data)
            with read_log.paused():
                coverage = self._target.coverage(self.call)
            if not coverage or coverage.missed_s <= coverage.seen_s:
                return
            if tries >= _FEWEST_COVERAGE_TRIES and turns.clock() - started > self._rule.budget_s:
                break
        assert coverage
        raise refusal_of_times(
            f"the kernel timer covers {duration(coverage.seen_s)} of a call, and misses "
            f"{duration(coverage.missed_s)} of work outside the kernels; time it with timing=[external]"
        )

    def _check_between_samples(self) -> None:
        """Other cells stand still meanwhile, so beside them a long check is left to `check_more`."""
        budget_s = self._rule.budget_s / 2
        if self._may_check(budget_s) and not (turns.has_company() and self._quickest_check_s > budget_s):
            self._check_last_call()

    def _timed_call(self) -> float:
        timing = self._timing
        if self._other:
            self._other_seconds.append(self._run(self._other, timing.timer))
            self._check_between_samples()
        seconds = self._run(self._data, timing.timer, timing.cache)
        self._check_between_samples()
        return seconds

    def _sample(self) -> float:
        calls = [self._timed_call()]
        while sum(calls) < _FEWEST_TICKS * self._timing.tick_s and len(calls) < _MOST_CALLS_IN_SAMPLE:
            calls.append(self._timed_call())
        return statistics.fmean(calls)

    def warm_up(self) -> None:
        """With the machine alone, before `sampler` takes its samples."""
        if self._timing.is_kernel_timer:
            self._require_coverage()
        self.sampler.warm_up()

    def sample(self, hopeless_s: float = math.inf) -> list[float]:
        """A call that is slower than `hopeless_s` gets only a few samples."""
        with turns.alone():
            self.warm_up()
            while not (self.sampler.is_done or self.sampler.is_slower_than(hopeless_s)):
                self.sampler.take()
        return self.sampler.samples

    def take_turn(self, count: int) -> None:
        """Take a few samples after other kernels have run."""
        if not self._other:  # else the call on those warms the caches
            self._run(self._data, self._timing.timer)
        for _ in range(count):
            if not self.sampler.is_out_of_time:
                self.sampler.take()

    def _is_faster_on_known_inputs(self, salt: int, usual_s: float) -> bool:
        assert self._other
        source = self._data.varied(salt) if self._other.is_derived else self._data.further(salt)
        fresh, names = self._in_place_of_timed(source)
        if not names:
            return False
        timer = self._timing.timer
        self.start_call(fresh)  # the first upload takes long enough for a kernel's threads to fall asleep
        is_faster = False
        with turns.alone(), self._allowing_refusal():
            self.sampler.warm_up()
            first_s = self._run(fresh, timer)
            if _is_far_slower(first_s, usual_s):  # mostly it is not, and the suspicion came from other cells
                known_s = max(self._run(data, timer) for _ in range(3) for data in (self._data, fresh))
                is_faster = _is_far_slower(first_s, known_s)
        self._unchecked = None
        return is_faster

    def _refuse_kept_answers(self) -> None:
        """Two sets of inputs defeat a kernel that keeps its last answer, but not one that keeps all."""
        if len(self._other_seconds) < 2:
            return
        first_s, usual_s = self._other_seconds[0], statistics.median(self._other_seconds[1:])
        if _is_far_slower(first_s, usual_s) and all(
            self._is_faster_on_known_inputs(salt, usual_s) for salt in range(2, 2 + _KNOWN_INPUTS_TRIES)
        ):
            raise refusal_of_times(
                f"it takes {duration(first_s)} on new inputs and {duration(usual_s)} on those that it has "
                "seen, so it keeps answers or compiles for them, and its samples would not time the work"
            )

    def check_more(self, budget_s: float | None = None) -> None:
        """The last timed call, and then further ones, for faults that show only now and then."""
        self._check_last_call()
        self._refuse_kept_answers()
        sets = [self._other or self._data, self._data]
        while self._may_check(budget_s or self._rule.budget_s):
            started, spent_s = turns.clock(), self._checking_s
            self.check_call(sets[0])
            sets.reverse()
            self._checking_s = spent_s + turns.clock() - started
        self.checked.append(f"{self.checked_calls} calls")

    def peak_bytes(self) -> int | None:
        """Ask after the samples: the allocator hands its free memory back, which slows the next calls."""
        self.start_call(self._data)
        return self._target.peak_bytes(self.call)

    def joules_per_call(self, read: Callable[[Call, float], float | None]) -> float | None:
        """`read` takes a function and its rough seconds, and repeats it back to back."""
        target, call_s = self._target, statistics.median(self.sampler.samples)

        def reset() -> None:
            target.reset()
            target.synchronize()

        def call() -> None:
            self.call()
            target.synchronize()

        def reset_and_call() -> None:
            reset()
            call()

        self.start_call(self._data)
        with turns.alone():
            if self._data.inputs.keys() & self._data.outputs.keys():  # each call needs its input back
                both, resetting = read(reset_and_call, 2 * call_s), read(reset, call_s)
                return both - resetting if both and resetting and both > resetting else None
            call()
            is_skipping = host_timer(target.synchronize)(self.call) < call_s / 2
            return None if is_skipping else read(call, call_s)
