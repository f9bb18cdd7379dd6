"""Finds the right answer by running a benchmark's reference, or else its first candidate, in float64."""

from bdb import BdbQuit
from dataclasses import dataclass, replace

import numpy as np

from kernelsweep.backends.function.answer import Answer, evaluate
from kernelsweep.backends.function.benchmark import UNORDERED, Benchmark, Candidate
from kernelsweep.core.dtypes import computable, float_limits, kind_of
from kernelsweep.core.errors import BadSpec, UserError, describe_error
from kernelsweep.core.spec import Arrays
from kernelsweep.measure import variation
from kernelsweep.measure.arrays import copied, same_bytes
from kernelsweep.measure.problem_data import float_arrays, plain_arrays
from kernelsweep.measure.state import default_float_mode

Source = int | None  # the candidate's place, or None for the benchmark's `reference`

_MOST_SAMPLED = 1 << 16


@dataclass(frozen=True)
class Reference:
    """`own` is the function's answer in the inputs' precision. `exact` is that in float64, if it has one."""

    source: Source
    own: Answer
    exact: Answer
    is_widened: bool
    remark: str = ""


def widened(inputs: Arrays, least: type = np.float64) -> Arrays:
    floats = float_arrays(inputs)
    return inputs | {name: copied(array, np.result_type(array, least)) for name, array in floats.items()}


def in_order(array: np.ndarray) -> np.ndarray:
    """Its elements, or else its rows."""
    if not array.ndim:
        return array
    if array.ndim < 2 or not array.size:
        return np.sort(array, axis=None)
    return array[np.lexsort(array.reshape(len(array), -1).T[::-1])]


def _function(benchmark: Benchmark, source: Source) -> Candidate:
    return benchmark.reference or benchmark.candidates[source or 0]


def answer_of(benchmark: Benchmark, source: Source, inputs: Arrays, *, is_widened: bool = False) -> Answer:
    with default_float_mode():
        answer = evaluate(_function(benchmark, source), inputs, is_widened=is_widened)
    if benchmark.check != UNORDERED:
        return answer
    return replace(answer, values={name: in_order(values) for name, values in answer.values.items()})


def _answer_if_any(benchmark: Benchmark, source: Source, inputs: Arrays, *, is_widened: bool) -> Answer:
    """Empty if the function refuses these inputs, which are not the user's own."""
    try:
        return answer_of(benchmark, source, inputs, is_widened=is_widened)
    except BdbQuit:
        raise
    except Exception:
        return Answer({}, [], [])


def _refuse_given_answer(benchmark: Benchmark, source: Source, inputs: Arrays, answer: Answer) -> None:
    """An output argument may hold the answer already, from the user's own earlier call."""
    arrays = plain_arrays(inputs)
    is_among_inputs = all(
        any(same_bytes(array, values) for array in arrays.values()) for values in answer.values.values()
    )
    if answer.changed or not is_among_inputs:
        return
    other = inputs | variation.varied(arrays, outputs=(), salt=1)
    if changed := _answer_if_any(benchmark, source, other, is_widened=False).changed:
        raise BadSpec(
            f"the argument {changed[0]} holds the answer before the call, so a function that does nothing "
            "would pass; give it other values, such as zeros"
        )


def _own_answer(benchmark: Benchmark, inputs: Arrays, *, is_timed: bool) -> tuple[Source, Answer]:
    """The reference's, or else that of the first candidate that gives one."""
    faults = []
    for source in [None] if benchmark.reference else range(len(benchmark.candidates)):
        name = _function(benchmark, source).name
        try:
            answer = answer_of(benchmark, source, inputs)
        except BdbQuit:
            raise
        except UserError as error:
            faults.append(f"{name} is refused: {error}")
        except (Exception, SystemExit) as error:
            faults.append(f"{name} raises {describe_error(error)}")
        else:
            if is_timed:
                _refuse_given_answer(benchmark, source, inputs, answer)
            if answer.values:
                return source, answer
            faults.append(f"{name} returns nothing and changes no argument")
    raise BadSpec(f"there is no reference, because {'; '.join(faults)}")


def _is_same_work(own: np.ndarray, exact: np.ndarray) -> bool:
    """A C function that takes float64 for float32 gives something quite different."""
    if own.shape != exact.shape:
        return False
    if kind_of(own.dtype) not in "fciub" or not own.size:
        return True
    part = slice(None, None, own.size // _MOST_SAMPLED | 1)
    first, second = computable(own.ravel()[part]).astype(np.complex128), exact.ravel()[part]
    if kind_of(own.dtype) in "iub":
        return bool(np.mean(first == second) > 0.5)
    is_finite = np.isfinite(first)
    with np.errstate(all="ignore"):
        return bool(np.abs(first - second)[is_finite].sum() <= np.abs(first[is_finite]).sum() / 4)


def _is_same_answer(own: Answer, exact: Answer) -> bool:
    return exact.values.keys() == own.values.keys() and all(
        _is_same_work(values, exact.values[name]) for name, values in own.values.items()
    )


def find_reference(benchmark: Benchmark, inputs: Arrays, *, is_timed: bool) -> Reference:
    source, own = _own_answer(benchmark, inputs, is_timed=is_timed)
    narrowest = min((float_limits(array.dtype).bits for array in float_arrays(inputs).values()), default=64)
    if narrowest >= 64:
        return Reference(source, own, own, is_widened=False)
    exact = _answer_if_any(benchmark, source, widened(inputs), is_widened=True)
    works = _is_same_answer(own, exact)
    if not works and narrowest < 32 and exact.values:  # a sum in a narrow type can be far off
        in_float32 = _answer_if_any(benchmark, source, widened(inputs, np.float32), is_widened=True)
        works = _is_same_answer(in_float32, exact)
    if works:
        return Reference(source, own, exact, is_widened=True)
    name = _function(benchmark, source).name
    remark = f"{name} does not work in float64, so errors are from its own result"
    return Reference(source, own, own, is_widened=False, remark=remark)
