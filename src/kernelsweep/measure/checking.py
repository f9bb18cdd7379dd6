"""Checks a variant's calls: before they are timed, after, and once more on inputs that it has never seen."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from kernelsweep.backends.session import Session, poison
from kernelsweep.core.spec import Arrays
from kernelsweep.measure import sharing
from kernelsweep.measure.arrays import in_chunks, same_bytes
from kernelsweep.measure.check import Check
from kernelsweep.measure.problem_data import ProblemData

_STILL_AT_WORK = "its output changed after the call had returned, so a thread of it was still at work"
_TIME_TO_SETTLE_S, _TIME_TO_REPLAY_S = 0.25, 10


def _failed(reason: str) -> Check:
    return Check(False, np.inf, reason)


def _form(value: object) -> tuple[object, ...]:
    return np.asarray(value).shape, np.asarray(value).dtype


def _is_finite(array: np.ndarray) -> bool:
    flat = array.reshape(-1)
    return all(in_chunks(lambda part: bool(np.isfinite(flat[part]).all()), flat.size))


def _is_poison(array: np.ndarray) -> bool:
    return np.array_equal(array, np.full_like(array, poison(array.dtype)), equal_nan=True)


class Checker:
    """`checked` lists what has been checked, for the shard. `variant` tells one build from every other."""

    def __init__(self, session: Session, variant: object) -> None:
        self._session, self._variant = session, variant
        self._in_place = [name for name in session.outputs if name in session.inputs]
        self.checked: list[str] = []
        self.flags: list[str] = []

    def _judge(self, data: ProblemData) -> Check:
        """Outputs that are bit for bit those of an earlier check get its verdict, and stay on the device."""
        session = self._session
        if not (fingerprints := session.fingerprints()):
            return data.judge(session.results())
        key = [*data.key, fingerprints, self._variant if session.has_own_layout else None]
        return sharing.once(key, lambda: data.judge(session.results()))

    def _likely_cause(self, data: ProblemData) -> str:
        """Only for outputs that are wrong, so it may take its time."""
        before = {name: values.copy() for name, values in self._session.results().items()}
        time.sleep(_TIME_TO_SETTLE_S)
        self._session.synchronize()
        outputs = self._session.results()
        if not all(same_bytes(before[name], outputs[name]) for name in outputs) or data.judge(outputs).passed:
            return _STILL_AT_WORK
        if all(
            np.array_equal(values, data.inputs[name]) if name in data.inputs else _is_poison(values)
            for name, values in outputs.items()
        ):
            return "the call wrote nothing"
        if data is not self._session.data and self._session.data.judge(outputs).passed:
            return "it gave the earlier inputs' result, so it works in set-up or keeps an earlier answer"
        return ""

    def _check_call(self, call: Callable[[], object], data: ProblemData) -> Check:
        session = self._session
        session.reset()
        session.synchronize()
        session.glimpse()  # so that the one that counts is quick
        call()
        at_return = session.glimpse()
        session.pause_timer()
        check = self._judge(data)
        if damage := session.damage():
            return _failed(damage)
        if not check.passed:
            return replace(check, reason=": ".join(filter(None, [self._likely_cause(data), check.reason])))
        return check if session.glimpse() == at_return else _failed(_STILL_AT_WORK)

    def second_call(self, call_and_wait: Callable[[], object]) -> Check:
        """Not the first, so that a kernel that is right only once does not pass."""
        check = self._check_call(call_and_wait, self._session.data)
        data = self._session.data
        is_whole = sharing.once(
            [*data.key, "whole"], lambda: all(each.at is None for each in data.expected.values())
        )
        self.checked += ["whole outputs" if is_whole else "part of the outputs", "inputs unchanged"]
        self.checked += ["guard bytes"] * self._session.has_guards
        return check

    def _reference_overflows(self, calls: int) -> bool:
        """Whether the spec's own update, repeated, may leave its type's range."""
        data, deadline = self._session.data, time.perf_counter() + _TIME_TO_REPLAY_S
        state: Arrays = dict(data.inputs)
        for _ in range(calls):
            with np.errstate(all="ignore"):
                expected = data.reference_for(state)
                if time.perf_counter() > deadline or any(
                    name not in expected or expected[name].at is not None for name in self._in_place
                ):
                    return True
                for name in self._in_place:
                    values, old = expected[name].values, state[name]
                    values = values(slice(0, old.size)).reshape(old.shape) if callable(values) else values
                    state[name] = np.broadcast_to(values, old.shape).astype(old.dtype)
            if not all(_is_finite(state[name]) for name in self._in_place):
                return True
        return False

    def last_timed_call(self, calls: int) -> Check:
        """What the timed calls left. An update in place has run `calls` times, so it need only be finite."""
        session = self._session
        session.pause_timer()
        self.checked.append("last timed call" + " finite" * bool(self._in_place))
        if damage := session.damage():
            return _failed(f"during the timed calls {damage}")
        if not self._in_place:
            check = self._judge(session.data)
            return check if check.passed else replace(check, reason=f"after the timed calls, {check.reason}")
        if broken := [name for name, values in session.results().items() if not _is_finite(values)]:
            if not self._reference_overflows(calls):
                return _failed(f"after the timed calls, {broken[0]} is not finite")
            self.flags.append("overflowed")
        return Check(True, 0.0)

    def _renewable(self, unseen: ProblemData) -> list[str]:
        """The arrays that may take other values. A variant keeps those that it read for itself in set-up."""
        old, new = self._session.data.inputs, unseen.inputs
        arrays = [
            name for name, value in old.items() if isinstance(value, np.ndarray) and not value.dtype.hasobject
        ]
        differing = [name for name in arrays if not same_bytes(old[name], np.asarray(new.get(name)))]
        alike = [name for name in differing if _form(new.get(name)) == _form(old[name])]
        names = [name for name in alike if self._session.is_bound(name)] or alike
        # Whole numbers may be indices into each other, so they change all together or not at all.
        all_whole = all(name in names for name in differing if old[name].dtype.kind in "iub")
        return [name for name in names if all_whole or old[name].dtype.kind not in "iub"]

    def unseen_inputs(self, timed_call: Callable[[], object]) -> Check:
        """Where the spec has no other inputs to give, the call must still write its outputs anew."""
        session = self._session
        unseen = session.data.unseen(session.algorithm)
        names = self._renewable(unseen)
        data = unseen.mixed_with(session.data, names)
        if not (names and session.renew(data.inputs, names)):
            names, data = [], session.data
        self.checked.append(f"unseen inputs {', '.join(names)}" if names else "outputs written anew")
        check = self._check_call(timed_call, data)
        when = "on inputs that it had not seen" if names else "in a call after the timed ones"
        return check if check.passed else replace(check, reason=f"{when}, {check.reason}")
