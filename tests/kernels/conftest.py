import numpy as np
import pytest

from kernelsweep.measure.check import combine
from kernelsweep.plugin import compare


@pytest.fixture(scope="session")
def judge():
    """The spec's verdict on these outputs, as a cell would form it."""

    def verdict(spec, problem, inputs, **outputs):
        outputs = {name: np.asarray(values, problem.dtype) for name, values in outputs.items()}
        expected = spec.reference(problem, inputs)
        checks = [compare(name, outputs[name], each) for name, each in expected.items()]
        return combine([*checks, *(spec.invariants(problem, inputs, outputs) if spec.invariants else ())])

    return verdict


@pytest.fixture
def no_compiler(monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
