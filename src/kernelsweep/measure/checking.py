"""Judges what a call has left in its arrays."""

import time
from collections.abc import Hashable

import numpy as np

from kernelsweep.core.dtypes import kind_of
from kernelsweep.core.spec import Arrays
from kernelsweep.measure import sharing
from kernelsweep.measure.arrays import poison
from kernelsweep.measure.check import Check
from kernelsweep.measure.empty_checks import refuse_empty_checks, refuse_infinite_reference
from kernelsweep.measure.foreign import fingerprint_of
from kernelsweep.measure.problem_data import ProblemData
from kernelsweep.measure.target import Target

_STILL_AT_WORK = "its output changed after the call had returned, so a thread of it was still at work"
_KEEPS_ANSWER = "it gave the earlier inputs' result, so it works in set-up, keeps answers or skips an element"
# A thread that has not even begun to write may be further from its end.
_SETTLE_S, _SETTLE_IF_UNWRITTEN_S = 0.02, 0.25


class WrongResult(Exception):
    """`error` is as in `Check`."""

    def __init__(self, reason: str, error: float = np.inf) -> None:
        super().__init__(reason)
        self.error = error


def _is_unwritten(data: ProblemData, outputs: Arrays) -> bool:
    def is_as_before(name: str, values: np.ndarray) -> bool:
        if name in data.inputs:
            return np.array_equal(values, data.inputs[name])
        is_number = kind_of(values.dtype) in "fciu"
        return is_number and np.array_equal(
            values, np.full_like(values, poison(values.dtype)), equal_nan=True
        )

    return all(is_as_before(name, values) for name, values in outputs.items())


class Checker:
    """`variant` tells one build from every other. `error` and `error_ulp` are the largest so far."""

    def __init__(self, target: Target, variant: object) -> None:
        self._target, self._variant = target, variant
        # By set of inputs, and then by the outputs' fingerprints.
        self._verdicts: dict[ProblemData, dict[tuple[Hashable, ...], Check]] = {}
        self.error = 0.0
        self.error_ulp: float | None = None

    def _key(self, data: ProblemData, *more: object) -> list[object]:
        return [*data.key, data.tolerance and vars(data.tolerance), *more]

    def _verdict(self, data: ProblemData) -> Check:
        """Outputs that are bit for bit those of an earlier call get its verdict, and stay on the device."""
        target, verdicts = self._target, self._verdicts.setdefault(data, {})
        fingerprints = target.fingerprints()

        def judge() -> Check:
            return (
                self._judge_derived(data, fingerprints) if data.is_derived else data.judge(target.results())
            )

        if not verdicts and not data.is_derived:  # the first are likely to be other cells' too
            layout = self._variant if target.has_own_layout else None
            verdicts[fingerprints] = sharing.once(self._key(data, fingerprints, layout), judge)
        elif fingerprints not in verdicts:
            verdicts[fingerprints] = judge()
        return verdicts[fingerprints]

    def _judge_derived(self, data: ProblemData, fingerprints: tuple[Hashable, ...]) -> Check:
        """The variant never promised to be right on these inputs, but it must not ignore them."""
        if data.probe_check:
            return data.probe_check(self._target.results())
        if data.origin and fingerprints in self._verdicts.get(data.origin, ()):
            outputs = self._target.results()
            check = data.judge(outputs)
            if not check.passed and data.origin.judge(outputs).passed:
                return check
        return Check(True, 0.0)

    def _likely_cause(self, data: ProblemData) -> str:
        """Only for outputs that are wrong, so it may take its time."""
        target = self._target
        before = {name: fingerprint_of(values) for name, values in target.results().items()}
        time.sleep(_SETTLE_IF_UNWRITTEN_S if _is_unwritten(data, target.results()) else _SETTLE_S)
        target.synchronize()
        outputs = target.results()
        if (
            any(fingerprint_of(outputs[name]) != before[name] for name in outputs)
            or data.judge(outputs).passed
        ):
            return _STILL_AT_WORK
        if _is_unwritten(data, outputs):
            return "the call wrote nothing"
        others = (other for other in self._verdicts if other is not data and not other.probe_check)
        if any(other.judge(outputs).passed for other in others):
            return _KEEPS_ANSWER
        return ""

    def check(self, data: ProblemData, at_return: list[bytes]) -> None:
        """Raises `WrongResult`. `at_return` is a glimpse from as soon as the call had returned."""
        check = self._verdict(data)
        if damage := self._target.damage():
            raise WrongResult(damage)
        if not check.passed and data.probe_check:
            raise WrongResult(check.reason)
        if not check.passed:
            if not np.isfinite(check.error):
                refuse_infinite_reference(data)
            raise WrongResult(": ".join(filter(None, [self._likely_cause(data), check.reason])), check.error)
        if self._target.glimpse() != at_return:
            raise WrongResult(_STILL_AT_WORK)
        self.error = max(self.error, check.error)
        if data is self._target.data and check.error_ulp is not None:
            self.error_ulp = max(self.error_ulp or 0.0, check.error_ulp)

    def require_sound_spec(self) -> bool:
        """Raises `BadSpec`. Says whether the reference covers whole outputs, and not a part of them."""
        data = self._target.data

        def examine() -> bool:
            refuse_empty_checks(data, self._target.results() if data.has_invariants else {})
            return all(expected.at is None for expected in data.expected.values())

        return sharing.once(self._key(data, "sound"), examine)
