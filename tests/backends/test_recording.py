"""From several recorded calls to the one list of steps that replays them."""

import numpy as np
import pytest

from kernelsweep.backends.native.recording import (
    CannotReplay,
    Clear,
    Launch,
    RemoteArray,
    Span,
    Value,
    common_steps,
)


def calls(*values):
    return [[Clear(Span(0, 0, 4)), Launch("module", "kernel", (Value.of(value),))] for value in values]


def test_a_counter_becomes_its_first_value_and_its_step():
    clear, launch = common_steps(calls(*np.int32([1, -1, -3, -5])))
    assert clear == Clear(Span(0, 0, 4))
    assert launch.arguments == (Value(np.int32(1).tobytes(), True, -2),)


@pytest.mark.parametrize(
    "recorded",
    [
        calls(*np.int32([0, 1, 0, 1])),
        calls(*np.float32([4, 5, 6, 7])),  # whose bits do grow by a fixed step
        [*calls(np.int32(1)), []],
    ],
)
def test_calls_that_differ_otherwise_are_refused(recorded):
    with pytest.raises(CannotReplay, match="from call to call"):
        common_steps(recorded)


def test_a_part_of_an_array_is_a_span_of_its_buffer():
    steps = []
    first, second = RemoteArray(3, 64, np.empty((2, 5), np.float32), steps.append)
    first.fill(0)
    second[1:].data.memset_async(255, 8)
    assert steps == [Clear(Span(3, 64, 20)), Clear(Span(3, 88, 8), 255)]


@pytest.mark.parametrize(
    "work",
    [
        np.sum,
        np.asarray,
        lambda x: x[0, 0],
        lambda x: x[:, 1],
        lambda x: x[[0]],
        lambda x: x.fill(1),
        lambda x: x + 1,
    ],
)
def test_work_on_elements_is_refused(work):
    with pytest.raises(CannotReplay, match="outside its kernels"):
        work(RemoteArray(0, 0, np.empty((2, 5), np.float32), [].append))
