"""Arguments and results that are more than plain arrays."""

import collections
import dataclasses
import types

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import kernelsweep as ks
from kernelsweep.core.errors import UserError

Pair = collections.namedtuple("Pair", "place speed")


@dataclasses.dataclass
class Record:
    place: np.ndarray
    speed: np.ndarray


class Plain:
    def __init__(self, place, speed):
        self.place, self.speed, self.owner = place, speed, self


def normal(*shape):
    return np.random.default_rng().normal(size=shape).astype("float32")


def statuses(found):
    return [verdict.split()[0] for verdict in found.values()]


def namespace(place, speed):
    return types.SimpleNamespace(place=place, speed=speed)


@pytest.mark.parametrize("kind", [Pair, Record, Plain, namespace])
def test_the_arrays_in_an_object_are_arguments_and_results(verdicts, kind):
    def move(state, sign=1):
        state.place[...] += sign * state.speed
        return 1

    def replace(state):
        state.place = state.place + state.speed
        return 1

    given = kind(normal(50), normal(50))
    before = given.place.copy()
    candidates = [move, move if kind is Pair else replace, lambda state: move(state, -1), lambda state: 1]
    assert statuses(verdicts(candidates, (given,))) == ["ok", "ok", "wrong", "wrong"]
    assert np.array_equal(given.place, before)
    candidates = [lambda x: kind(x, 2 * x), lambda x: kind(x, x + x), lambda x: kind(x, x)]
    found = verdicts(candidates, (before,))
    assert statuses(found) == ["ok", "ok", "wrong"] and "result.speed[" in found["lambda_3"]


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        (lambda x: {"a": x, "b": -x}, lambda x: {"a": x, "c": -x}),
        (lambda x: dict(enumerate(x.tolist())), lambda x: dict(enumerate(x.tolist(), 1))),
        (lambda x: x.tobytes() + b"\0", lambda x: x.tobytes()),
        (lambda x: [[1], x.tolist()], lambda x: [[2], x.tolist()]),
        (lambda x: [1, x * 2], lambda x: [1, x]),
        (lambda x: np.ma.masked_less(x, 0), lambda x: np.ma.masked_less(x, 1)),
        (lambda x: pd.DataFrame({"x": x / (x > 0), "y": "a"}), lambda x: pd.DataFrame({"x": x, "y": "a"})),
        (lambda x: scipy.sparse.eye(10**5) * x[0], lambda x: scipy.sparse.eye(10**5, k=1) * x[0]),
        (lambda x: x.sort() or x[::-1], lambda x: x.sort() or x),
    ],
    ids=["keys", "many keys", "bytes", "ragged", "list", "mask", "frame", "large sparse", "view"],
)
@pytest.mark.filterwarnings("ignore:divide by zero")
def test_every_part_of_a_result_is_compared(verdicts, right, wrong):
    assert statuses(verdicts([right, wrong], (normal(64),))) == ["ok", "wrong"]


def test_an_object_that_is_changed_in_place_is_a_result(verdicts):
    candidates = [sorted, lambda words: words.sort(), lambda words: words.reverse(), lambda words: None]
    assert statuses(verdicts(candidates, (["b", "c", "a"],))) == ["ok", "ok", "wrong", "wrong"]


def test_texts_may_come_in_any_order(verdicts):
    candidates = [lambda w: {"words": w}, lambda w: {"words": w[::-1]}, lambda w: {"words": w[[0, 0, 1]]}]
    found = verdicts(candidates, (np.array(["b", "c", "a"]),), check="unordered")
    assert statuses(found) == ["ok", "ok", "wrong"]


def test_lists_of_lists_may_be_a_matrix_or_ragged(verdicts):
    candidates = [lambda rows, step=step: [sum(row[::step]) for row in rows] for step in (1, -1, 2)]
    for rows in (normal(20, 30).tolist(), [list(range(length)) for length in range(50)]):
        assert statuses(verdicts(candidates, (rows,))) == ["ok", "ok", "wrong"]


def test_arguments_share_memory_as_the_users_do(verdicts):
    def shift(source, target):
        target[:] = source

    def smear(source, target):
        for place, value in enumerate(source):
            target[place] = value

    x = normal(20)
    assert statuses(verdicts([shift, smear], (x[:-1], x[1:]))) == ["ok", "wrong"]
    assert statuses(verdicts([lambda a, b: a + b, lambda a, b: a + b * (a is b)], (x, x))) == ["ok", "ok"]


def test_an_argument_gets_its_shape_back_and_stays_read_only(verdicts):
    def flattening(x):
        assert x.ndim == 2 and not x.flags.writeable
        x.shape = (-1,)
        return 2 * x

    x = normal(4, 5)
    x.flags.writeable = False
    assert verdicts([flattening], (x,)) == {"flattening": "ok"}


def test_lazy_work_gets_no_time(verdicts):
    found = verdicts([lambda x: [2 * v for v in x], lambda x: (2 * v for v in x)], (normal(9),))
    assert found["lambda_2"].startswith("failed it returns a lazy generator")
    with pytest.raises(UserError, match="one call would use up"):
        ks.bench([sum], ((number for number in range(9)),))


def test_an_output_that_holds_the_answer_already_is_refused():
    x = normal(9)
    for square in (lambda x, out: np.square(x, out=out), lambda x, out: np.copyto(out, x * x)):
        with pytest.raises(UserError, match="out holds the answer before the call"):
            ks.bench([square], (x, x * x))


@pytest.mark.slow
def test_gradients_are_outputs_and_start_afresh(verdicts):
    torch = pytest.importorskip("torch")

    def loss(x, weight=1):
        value = (x * x).sum()
        (weight * value).backward()
        return value

    x = torch.randn(50, requires_grad=True)
    candidates = [loss, lambda x: (loss(x), x.grad.clone()), lambda x: loss(x, 2), lambda x: (x * x).sum()]
    assert statuses(verdicts(candidates, (x,))) == ["ok", "ok", "wrong", "wrong"] and x.grad is None
    assert statuses(verdicts([lambda x: loss(x.requires_grad_())], (x.detach(),))) == ["ok"]
    assert statuses(verdicts([torch.mm], (torch.eye(4).to_sparse(), torch.randn(4, 4)))) == ["ok"]


@pytest.mark.slow
def test_jaxs_random_keys(verdicts):
    jax = pytest.importorskip("jax")
    assert statuses(verdicts([jax.random.split], (jax.random.key(0),))) == ["ok"]
