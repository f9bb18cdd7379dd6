import numpy as np
import pytest
from support import ROOT, needs

from kernelsweep.planning.algorithms import Algorithm
from kernelsweep.plugin import Problem, Skip

spec = Algorithm(ROOT / "kernels" / "nbody").spec


def test_the_reference_in_c_agrees_with_numpy():
    needs("cc")
    bodies = spec.inputs(Problem(1301, 64))["positions"], 1e-4
    np.testing.assert_allclose(spec.pulls_in_c(*bodies), spec.pulls_in_numpy(*bodies), rtol=0, atol=1e-9)


def test_without_a_compiler_numpy_checks_every_body_or_says_why_not(no_compiler):
    assert spec.reference(Problem(1600), spec.inputs(Problem(1600)))["accelerations"].values.shape == (
        3,
        1600,
    )
    with pytest.raises(Skip, match="C compiler"):
        spec.reference(Problem(2**16), spec.inputs(Problem(2**16)))


@pytest.mark.parametrize("size", [128, 2048])
@pytest.mark.parametrize("bits", [12, 14, 24])
def test_a_reciprocal_square_root_needs_its_newton_step(judge, size, bits):
    """AVX estimates 12 bits and AVX-512 14. Sources are added one by one, the order that rounds worst."""
    problem = Problem(size)
    inputs = spec.inputs(problem)
    pulls = np.zeros_like(inputs["positions"])
    for source in inputs["positions"].T:
        offsets = source[:, None] - inputs["positions"]
        fraction, exponent = np.frexp(1 / np.sqrt((offsets**2).sum(axis=0) + inputs["softening"]))
        inverse = np.ldexp(np.rint(fraction * 2**bits), exponent - bits)
        pulls += inverse * inverse * inverse * offsets
    assert judge(spec, problem, inputs, accelerations=pulls).passed == (bits == 24)


def test_a_lost_companion_shows_at_the_largest_size():
    problem = Problem(spec.sizes["paper"][-1])
    inputs = spec.inputs(problem)
    positions = inputs["positions"].astype(np.float64)
    for body in (0, 70001, np.abs(positions - 0.5).sum(axis=0).argmax()):
        offsets = positions - positions[:, [body]]
        terms = offsets / ((offsets**2).sum(axis=0) + inputs["softening"]) ** 1.5
        allowed = spec.tolerance(problem, terms.sum(axis=1), np.abs(terms).sum(axis=1))
        assert (np.abs(terms[:, -1 - body]) > 100 * allowed).any()
