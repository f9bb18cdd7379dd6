import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernelsweep.measure.check import combine
from kernelsweep.measure.sampling import Sampling, collect
from kernelsweep.measure.timers import union_length
from kernelsweep.plugin import Expected, compare, edge_subset, uniform


@given(st.integers(1, 600_000), st.floats(0, 1), st.sampled_from([np.nan, np.inf, -np.inf, 3.0]))
def test_one_bad_element_anywhere_fails_and_is_named(count, where, bad):
    actual, index = np.ones(count, np.float32), int(where * (count - 1))
    assert compare("x", actual, Expected(1.0, 0.0)).passed
    actual[index] = bad
    check = compare("x", actual, Expected(lambda part: np.ones(part.stop - part.start), 0.5))
    assert not check.passed and f"x[{index}]" in check.reason and check.error >= 2


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_nan_and_inf_pass_under_no_reference_or_tolerance(bad):
    actual = np.array([1.0, bad])
    assert not compare("x", actual, Expected(actual, np.inf)).passed
    assert not compare("x", actual, Expected(1.0, np.inf)).passed
    assert not compare("x", actual, Expected(1.0, 0.0, at=[0])).passed


def test_checking_nothing_fails():
    assert not combine([]).passed


@given(st.integers(1, 10**7))
def test_a_subset_has_the_ends_and_tile_edges(count):
    subset = set(edge_subset(count, 5).tolist())
    assert {
        index for index in (0, 31, 32, 255, 256, count - 1, (count - 1) // 128 * 128) if index < count
    } <= subset
    assert max(subset) < count and min(subset) == 0


def test_inputs_are_seeded_and_aligned():
    first, again, other = (uniform(700_000, 1, 2, np.float32, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    assert first.min() >= 1 and first.max() <= 2 and first.ctypes.data % 64 == 0


def test_sampling_stops_when_tight_and_goes_on_while_noisy():
    rule, random = Sampling(min_samples=10, max_samples=200, budget_s=60), np.random.default_rng(0)
    assert len(collect(lambda: 1.0, rule)) == 20
    assert len(collect(lambda: random.uniform(1, 9), rule)) == 200


def test_zero_time_is_a_failure():
    with pytest.raises(RuntimeError, match="timer reported 0"):
        collect(lambda: 0.0, Sampling())


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_large_whole_numbers_are_compared_exactly(dtype):
    right = np.array([np.iinfo(dtype).max - 1, 3], dtype)
    assert compare("y", right, Expected(right, 0)).passed
    assert f"is {right[0] - 1}, expected {right[0]}" in compare("y", right - 1, Expected(right, 0)).reason
    assert not compare("y", right[:1] - 1, Expected(right[:1], 0)).passed


def test_a_tolerance_for_each_place_in_a_record_holds_across_chunks():
    tolerance, actual = np.arange(9.0).reshape(3, 3), np.zeros((70_000, 3, 3))
    assert compare("y", actual + tolerance, Expected(0.0, tolerance)).passed
    actual[69_000, 1, 2] = 5.5
    assert compare("y", actual, Expected(0.0, tolerance)).reason.startswith("y[69000, 1, 2] is 5.5")


def test_both_parts_of_a_complex_output_are_compared():
    right = np.array([1 + 2j, -3j])
    assert compare("w", right.astype(np.complex64), Expected(right, 1e-6)).passed
    for wrong in (right.real, right.real + 0j, right.conj(), right * np.array([1, np.nan])):
        assert not compare("w", wrong, Expected(right, 1e-6)).passed


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_the_error_in_ulps_is_that_of_the_worst_element_however_small(dtype):
    right = np.array([1000, 0.003], dtype)
    actual = right + np.spacing(right) * np.array([1, 5], dtype)
    assert compare("y", actual, Expected(right, 1.0)).error_ulp == 5


@given(st.lists(st.tuples(st.integers(1, 50), st.integers(1, 20))))
def test_overlapping_activities_count_once(spans):
    intervals = [(start, start + length) for start, length in spans]
    assert union_length(intervals) == len({tick for span in intervals for tick in range(*span)})
