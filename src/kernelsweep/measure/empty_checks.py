"""Refuses a spec whose checks a kernel could pass without doing the work."""

import numpy as np

from kernelsweep.core.dtypes import kind_of
from kernelsweep.core.errors import BadSpec
from kernelsweep.core.spec import Arrays
from kernelsweep.measure.arrays import poison
from kernelsweep.measure.check import Expected, compare, last_place
from kernelsweep.measure.problem_data import ProblemData
from kernelsweep.measure.state import default_float_mode


def _idle_results(data: ProblemData, name: str) -> dict[str, np.ndarray]:
    """What an output can hold after no work at all."""
    shape, dtype = data.outputs[name]
    results = {"zeros": np.zeros(shape, dtype)}
    if name in data.inputs:
        results["the untouched input"] = np.reshape(data.inputs[name], shape)
    return results


def _passes_invariants(data: ProblemData, outputs: Arrays) -> bool:
    try:
        with np.errstate(all="ignore"):
            return all(check.passed for check in data.invariants(outputs))
    except BadSpec:
        raise
    except Exception:  # such as a singular matrix: it has noticed
        return False


def _is_the_answer(values: np.ndarray, expected: Expected) -> bool:
    """Whether the reference rounds to these values."""
    reference = expected.values

    def half_place(magnitudes: np.ndarray) -> np.ndarray:
        return last_place(np.abs(magnitudes), values.dtype) / 2

    rounding = (lambda part: half_place(reference(part))) if callable(reference) else half_place(reference)
    with default_float_mode():
        return compare("", values, Expected(reference, rounding, expected.at)).passed


def _refuse_loose_tolerance(data: ProblemData, name: str, outputs: Arrays) -> None:
    for label, values in _idle_results(data, name).items():
        if (
            data.compare(name, values).passed
            and not _is_the_answer(values, data.expected[name])
            and _passes_invariants(data, outputs | {name: values})
        ):
            raise BadSpec(
                f"{label} would pass for the output {name}. Tighten its tolerance, for example to a multiple "
                "of the reference's magnitude, or choose inputs whose result is larger"
            )


def _refuse_blind_invariants(data: ProblemData, name: str, outputs: Arrays) -> None:
    remedy = f"Return an Expected for {name} from `reference`, or check it in `invariants`"
    shape, dtype = data.outputs[name]
    if kind_of(dtype) not in "fciub":  # texts and objects have no zeros
        return
    if _passes_invariants(data, outputs | {name: np.full(shape, poison(dtype), dtype)}):
        raise BadSpec(f"nothing checks the output {name}. {remedy}")
    for label, values in _idle_results(data, name).items():
        # Without a reference, the answer is what a variant gave. An update that changes nothing is none.
        is_the_answer = np.array_equal(values, outputs[name]) and list(data.outputs) != [name]
        if not is_the_answer and _passes_invariants(data, outputs | {name: values}):
            raise BadSpec(f"{label} would pass for the output {name}. {remedy}")


def refuse_infinite_reference(data: ProblemData) -> None:
    """No output could pass, and the variant would get the blame."""
    for name, expected in data.expected.items():
        if not np.isfinite(compare(name, np.zeros(*data.outputs[name]), expected).error):
            raise BadSpec(
                f"the reference has a NaN or an infinity for the output {name}, which never passes. Use a "
                "large number in its place, or check that output in `invariants`"
            )


def refuse_empty_checks(data: ProblemData, outputs: Arrays) -> None:
    """`outputs` have passed. Only a spec with invariants needs them, to spoil one output at a time."""
    if not data.outputs:
        raise BadSpec("`outputs` names nothing, so nothing can be checked")
    for name in data.outputs:
        if name not in data.expected:
            _refuse_blind_invariants(data, name, outputs)
        elif not data.has_derived_tolerance:
            _refuse_loose_tolerance(data, name, outputs)
