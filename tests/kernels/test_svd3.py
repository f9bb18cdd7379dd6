import numpy as np
import pytest
from support import ROOT, needs

from kernelsweep.planning.algorithms import Algorithm
from kernelsweep.plugin import Problem

PROBLEM = Problem(200)


@pytest.fixture
def spec():
    return Algorithm(ROOT / "kernels" / "svd3").spec


@pytest.fixture
def factors(spec):
    """LAPACK's U, S and Vt, in the kernels' layout."""
    batch = spec.batch_first(spec.inputs(PROBLEM)["matrices"])
    return dict(zip(("u", "s", "vt"), map(spec.batch_last, np.linalg.svd(batch)), strict=True))


def failures(spec, factors):
    checks = spec.invariants(PROBLEM, spec.inputs(PROBLEM), factors)
    return [check.reason.partition(" (")[0] for check in checks if not check.passed]


def test_any_choice_of_signs_passes(spec, factors):
    factors["u"][:, 1] *= -1
    factors["vt"][1] *= -1
    assert failures(spec, factors) == []


def test_one_transposed_factor_is_named(spec, factors):
    factors["vt"][..., 150] = factors["vt"][..., 150].T.copy()
    assert failures(spec, factors) == ["matrix 150: U diag(S) Vt is not the matrix"]


def test_a_right_product_of_stretched_factors_fails(spec, factors):
    factors["u"][:, 2, 150] *= 1.0001
    factors["s"][2, 150] /= 1.0001
    assert failures(spec, factors) == ["matrix 150: U is not orthogonal"]


def test_a_negative_singular_value_fails(spec, factors):
    factors["s"][2, 150] *= -1
    factors["vt"][2, :, 150] *= -1
    assert failures(spec, factors) == ["matrix 150: S does not descend to 0 or more"]


@pytest.mark.parametrize(
    ("right", "bug", "reason"),
    [
        ("sweep < SWEEPS", "sweep < SWEEPS - 1", ""),
        ("pick(magnitude(a[column]) < (real)TINY, splat(TINY), a[column])", "a[column]", "is nan"),
        ("BATCH, 3, n - whole)", "BATCH, 3, n - whole - 1)", "is nan"),
    ],
    ids=["one sweep too few", "no care for singular matrices", "the last matrix dropped"],
)
@pytest.mark.slow
def test_a_bug_ends_wrong(project, right, bug, reason):
    needs("cc")
    project.edit("kernels/svd3/cpu.c", right, bug)
    (shard,) = project.measure(
        "studies=[speedup] algorithms=[svd3] sizes.svd3=[4099] backends=[c] timing=[kernel] cores=[1]"
    )
    assert shard["status"] == "wrong"
    assert reason in shard["reason"]
