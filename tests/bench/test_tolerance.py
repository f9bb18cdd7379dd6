"""A derived tolerance passes honest reorderings, and rejects zeros, a lost element and a stale output."""

import numpy as np
import pytest
import scipy.linalg
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

import kernelsweep as ks

DRAWS = {
    "normal": lambda random, count: random.normal(size=count),
    "positive": lambda random, count: random.uniform(0.5, 1, count),
    "tiny": lambda random, count: 1e-12 * random.normal(size=count),
    "squares": lambda random, count: random.normal(size=count) ** 2,
}


def in_sequence(x):
    return x.cumsum(axis=-1)[..., -1]


def stale(function):
    kept = []
    return lambda *arguments: (kept or kept.append(function(*arguments)) or kept)[0]


@settings(max_examples=10, phases=[Phase.explicit, Phase.generate])
@given(
    st.integers(2, 30_000),
    st.sampled_from(list(DRAWS)),
    st.sampled_from(["float32", "float64"]),
    st.booleans(),
    st.integers(0, 2**32),
)
@example(200_000, "positive", "float32", True, 1)
@example(200_000, "squares", "float32", False, 2)
@example(200_000, "normal", "float32", False, 3)
@pytest.mark.slow
def test_a_sum(verdicts, count, draw, dtype, is_fixed, seed):
    def inputs():
        return (DRAWS[draw](np.random.default_rng(seed), count).astype(dtype),)

    order = np.random.default_rng(seed).permutation(count)
    honest = {
        "pairwise": np.sum,
        "in sequence": in_sequence,
        "backwards": lambda x: in_sequence(x[::-1]),
        "shuffled": lambda x: in_sequence(x[order]),
        "in lanes": lambda x: in_sequence(np.array([x[lane::8].sum() for lane in range(8)])),
    }
    faulty = {
        "zero": lambda x: x.dtype.type(0),
        "without the last": lambda x: x[:-1].sum(),
        "without the first": lambda x: x[1:].sum(),
        "without one between": lambda x: np.delete(x, count // 2).sum(),
        "stale": stale(np.sum),
    }
    found = verdicts(honest | faulty, inputs() if is_fixed else inputs)
    assert {name: found[name] for name in honest} == dict.fromkeys(honest, "ok")
    assert {name: found[name].split()[0] for name in faulty} == dict.fromkeys(faulty, "wrong")


@settings(max_examples=10, phases=[Phase.explicit, Phase.generate])
@given(
    st.integers(2, 2000), st.integers(2, 40), st.sampled_from(["normal", "positive"]), st.integers(0, 2**32)
)
@pytest.mark.slow
def test_a_product(verdicts, depth, side, draw, seed):
    def inputs():
        a, b = DRAWS[draw](np.random.default_rng(seed), (2, side, depth)).astype("float32")
        return a, b.T.copy()

    def one_element_lost(a, b):
        product = a @ b
        product[-1, -1] = 0
        return product

    middle = np.arange(depth) != depth // 2
    honest = {"blas": np.matmul, "in sequence": lambda a, b: in_sequence(a[:, None] * b.T)}
    faulty = {
        "zeros": lambda a, b: a @ b * 0,
        "a term lost": lambda a, b: a[:, middle] @ b[middle],
        "an element lost": one_element_lost,
        "stale": stale(np.matmul),
    }
    if draw == "normal":  # a sum of positive terms averages the inputs' rounding away
        faulty["half precision"] = lambda a, b: a.astype("float16").astype("float32") @ b
    found = verdicts(honest | faulty, inputs)
    assert {name: found[name] for name in honest} == dict.fromkeys(honest, "ok")
    assert {name: found[name].split()[0] for name in faulty} == dict.fromkeys(faulty, "wrong")


@pytest.mark.parametrize("count", [100, 200_000])
def test_an_elementwise_function_gets_no_room_for_a_sum(verdicts, count):
    candidates = {
        "tanh": np.tanh,
        "by exp": lambda x: 1 - 2 / (np.exp(2 * x) + 1),
        "rough": lambda x: np.tanh(x) * np.float32(1 + 2e-5),
    }
    found = verdicts(candidates, (np.random.default_rng(0).normal(size=count).astype("float32"),))
    assert found["by exp"] == "ok" and found["rough"].startswith("wrong")


@pytest.mark.parametrize("count", [1, 50])
def test_a_long_reduction_may_break_ties_its_own_way(verdicts, count):
    x, y = np.random.default_rng(0).normal(size=(2, 5000)).astype("float32")
    candidates = [
        lambda x, y: x[y.argsort(kind="stable")[:count]].sum(),
        lambda x, y: x[(-y).argsort(kind="stable")[-count:]].sum(),
    ]
    assert set(verdicts(candidates, (x, y)).values()) == {"ok"}


def test_a_lost_term_is_named_as_such(verdicts):
    x = np.random.default_rng(0).uniform(1, 2, 300_000).astype("float32")
    found = verdicts({"sum": np.sum, "short": lambda x: np.delete(x, 777).sum()}, (x,))
    assert "loses a term" in found["short"] and "thread" not in found["short"]


@pytest.mark.parametrize(
    ("function", "reordered"),
    [
        (lambda x, y: x.mean(), lambda x, y: in_sequence(x / len(x))),
        (lambda x, y: np.linalg.norm(x), lambda x, y: np.sqrt(in_sequence(x * x))),
        (lambda x, y: np.sqrt(np.mean(x * x)), lambda x, y: np.linalg.norm(x / len(x) ** 0.5)),
        (lambda x, y: float(np.mean((x - y) ** 2)), lambda x, y: (x - y) @ (x - y) / len(x)),
    ],
    ids=["mean", "norm", "root mean square", "squared error"],
)
@pytest.mark.slow
def test_a_long_mean_or_norm_loses_no_term(verdicts, function, reordered):
    x, y = np.random.default_rng(0).uniform(0, 1, (2, 130_007)).astype("float32")
    candidates = {
        "right": function,
        "reordered": reordered,
        "short": lambda x, y: function(np.delete(x, 123_456), np.delete(y, 123_456)),
    }
    found = verdicts(candidates, (x, y))
    assert found["right"] == found["reordered"] == "ok" and "only element 123456" in found["short"]


def test_a_moving_average_by_a_running_sum_is_told_how_to_allow_its_rounding(verdicts):
    def by_running_sum(x):
        sums = np.cumsum(np.insert(x, 0, 0))
        return (sums[8:] - sums[:-8]) / 8

    candidates = [
        lambda x: np.convolve(x, np.full(8, 1 / 8, x.dtype), "valid"),
        by_running_sum,
        ks.candidate(by_running_sum, "declared", atol=0.01),
    ]
    found = verdicts(candidates, (np.random.default_rng(0).uniform(0, 1, 50_000).astype("float32"),))
    assert found["declared"] == "ok" and "give it `rtol` or `atol`" in found["by_running_sum"]


@pytest.mark.parametrize(("dtype", "condition"), [("float32", 1e3), ("float64", 1e12)])
def test_stable_factorisations_agree_as_far_as_the_condition_allows(verdicts, dtype, condition):
    random = np.random.default_rng(0)
    turn = np.linalg.qr(random.normal(size=(60, 60)))[0]
    a = turn * np.geomspace(1, condition, 60) @ turn.T
    a, b = (a + a.T).astype(dtype), random.normal(size=60).astype(dtype)
    solvers = {
        "lu": np.linalg.solve,
        "cholesky": lambda a, b: scipy.linalg.cho_solve(scipy.linalg.cho_factor(a), b),
        "faulty": lambda a, b: 1.1 * np.linalg.solve(a, b),
    }
    spectra = {
        "symmetric": np.linalg.eigvalsh,
        "general": lambda a: np.sort(scipy.linalg.eigvals(a).real),
        "faulty": lambda a: 1.0001 * np.linalg.eigvalsh(a),
    }
    for found in (verdicts(solvers, (a, b)), verdicts(spectra, (a,))):
        assert [verdict.split()[0] for verdict in found.values()] == ["ok", "ok", "wrong"]


def test_float16_must_be_added_up_in_more_bits(verdicts):
    x = np.random.default_rng(0).uniform(0, 1, (8, 3000)).astype("float16")
    candidates = {
        "wide": lambda x: x.sum(axis=1, dtype=np.result_type(x, "float32")).astype(x.dtype),
        "narrow": in_sequence,
    }
    found = verdicts(candidates, (x,))
    assert found["wide"] == "ok" and found["narrow"].startswith("wrong")
