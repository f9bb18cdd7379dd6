"""`bench` on NumPy functions of every usual form."""

import bdb
import copy
import functools
import math
import os
import subprocess
import sys
import time
import types
from fractions import Fraction

import numpy as np
import pytest
import scipy.linalg

import kernelsweep as ks
from kernelsweep.core.errors import UserError


def normal(*shape, dtype="float32"):
    return np.random.default_rng().normal(size=shape).astype(dtype)


def softmax(x):
    raised = np.exp(x - x.max(axis=-1, keepdims=True))
    return raised / raised.sum(axis=-1, keepdims=True)


def softmax_by_logs(x):
    return np.exp(x - np.logaddexp.reduce(x, axis=-1, keepdims=True))


def broken(x):
    raise ZeroDivisionError("no luck")


def test_wrong_and_raising_candidates_are_named_with_their_line_and_the_others_measured(verdicts):
    def transposed(x):
        return softmax(x.T).T

    found = verdicts([broken, softmax, transposed, softmax_by_logs], lambda: (normal(8, 50),))
    assert found["softmax"] == found["softmax_by_logs"] == "ok"
    assert found["broken"].startswith("failed ZeroDivisionError: no luck")
    assert f"test_functions.py, line {broken.__code__.co_firstlineno + 1})" in found["broken"]
    assert found["transposed"].startswith("wrong result[0, 0] is")
    assert f"test_functions.py, line {transposed.__code__.co_firstlineno})" in found["transposed"]


def test_outputs_may_be_numbers_several_complex_masked_or_of_any_length(verdicts):
    for right, wrong in (
        (lambda x: float(x.max()), lambda x: float(x.min())),
        (lambda x: (x.argmax(), x * 2), lambda x: (x.argmin(), x * 2)),
        (lambda x: {"low": x.min(), "high": x.max()}, lambda x: x.min()),
        (np.fft.fft, lambda x: np.fft.fft(x).real),
        (lambda x: np.where(x > 0, x, -np.inf), lambda x: np.where(x > 0, x, np.nan)),
        (lambda x: x[x > 0], lambda x: x[x > 0][:-1]),
        (lambda x: np.array(["low", "high"])[(x > 0) * 1], lambda x: np.array(["high", "low"])[(x > 0) * 1]),
    ):
        found = verdicts({"right": right, "again": right, "wrong": wrong}, lambda: (normal(64),))
        assert found["right"] == found["again"] == "ok" and found["wrong"].startswith("wrong"), found


def test_one_function_may_return_what_another_leaves_in_its_argument(verdicts):
    def in_place(x):
        assert (np.diff(x) < 0).any()
        x.sort()

    def in_place_and_returned(x):
        in_place(x)
        return x

    def spoiling(x):
        result = np.sort(x)
        x[0] = 0
        return result

    x = normal(100)
    before = x.copy()
    for first in (np.sort, in_place):
        candidates = {
            "first": first,
            "a": in_place,
            "b": in_place_and_returned,
            "c": np.sort,
            "idle": lambda x: None,
        }
        found = verdicts(candidates, (x,))
        assert found.pop("idle").startswith("wrong") and set(found.values()) == {"ok"}
    assert verdicts([np.sort, spoiling], (x,))["spoiling"] == "ok it overwrites its input a"
    assert np.array_equal(x, before)


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (lambda a, b, **options: np.median(a, **options), ["overwrite_input"]),
        (scipy.linalg.solve, ["overwrite_a", "overwrite_b"]),
        (lambda a, b, **options: scipy.linalg.lu_factor(a, **options), ["overwrite_a"]),
        (lambda a, b, **options: scipy.linalg.eigh(a, **options)[0], ["overwrite_a"]),
    ],
)
def test_a_function_may_use_its_input_as_scratch_whether_it_comes_first_or_not(verdicts, function, options):
    a, b = np.asfortranarray(normal(20, 20) + 20 * np.eye(20, dtype="float32")), normal(20)
    overwriting = functools.partial(function, **dict.fromkeys(options, True))
    for first in (function, overwriting):
        found = verdicts(
            {"first": first, "a": function, "b": overwriting, "c": lambda a, b: overwriting(a + 1, b)}, (a, b)
        )
        assert [verdict.split()[0] for verdict in found.values()] == ["ok", "ok", "ok", "wrong"], found


def test_scratch_hides_neither_a_stale_answer_nor_a_missing_update(verdicts):
    x = normal(101)
    answer = np.median(x)

    def step(x):
        x += 1
        return x.max()

    found = verdicts([lambda x: np.median(x, overwrite_input=True), lambda x: x.sort() or answer], (x,))
    assert found["lambda_1"] == "ok it overwrites its input x" and "earlier inputs" in found["lambda_2"]
    found = verdicts([step, lambda x: (x + 1).max()], (x,))
    assert found["lambda"].startswith("wrong") and "if x is only scratch" in found["lambda"]


def test_lists_and_other_objects_are_fresh_for_every_call(verdicts):
    def sort(numbers):
        assert numbers[0] == 3
        numbers.sort()

    assert set(verdicts([sorted, sort], ([3, 1, 2],)).values()) == {"ok"}
    assert verdicts([lambda items: items.pop() * 1.0], ({5},)) == {"lambda": "ok"}


def test_an_array_keeps_its_strides_and_may_lie_in_a_container(verdicts):
    x = normal(6, 8)
    for view in (x.T, x[::-2, 1::3], np.broadcast_to(x[0], (3, 8))):

        def total(arrays, view=view):
            assert arrays["x"].dtype == np.float64 or arrays["x"].strides == view.strides
            return arrays["x"] * 2

        assert verdicts([total], ({"x": view},)) == {"total": "ok"}


def test_check_takes_outputs_in_any_order(verdicts):
    candidates = {
        "forward": lambda x: x[x > 0],
        "backward": lambda x: x[x > 0][::-1],
        "short": lambda x: x[x > 0][1:],
    }

    def same_elements(result, expected, inputs):
        assert len(result) == (inputs[0] > 0).sum()
        np.testing.assert_allclose(np.sort(result), np.sort(expected))

    for check in ("unordered", same_elements):
        found = verdicts(candidates, lambda: (normal(50),), check=check)
        assert found["forward"] == found["backward"] == "ok" and found["short"].startswith("wrong")
    assert verdicts(candidates, lambda: (normal(50),))["backward"].startswith("wrong")
    with pytest.raises(UserError, match="nothing checks the output"):
        verdicts(candidates, lambda: (normal(50),), check=lambda result, expected: True)


def test_a_tolerance_is_one_candidates_own_and_the_error_shows_in_ulps():
    def rough(x):
        return np.exp(x) * np.where(x < -3, np.float32(1.09), np.float32(1))

    candidates = [np.exp, rough, ks.candidate(rough, name="declared", rtol=0.1)]
    cells = ks.bench(candidates, (np.linspace(-20, 20, 99, dtype="float32"),), budget_s=0.002).cells
    cells = cells.set_index("variant")
    assert list(cells["status"][["exp", "rough", "declared"]]) == ["ok", "wrong", "ok"]
    assert cells["error_ulp"]["exp"] < 4 and cells["error_ulp"]["declared"] > 7e5
    with pytest.raises(UserError, match="zeros would pass"):
        ks.bench([softmax], (normal(2, 9000),), atol=0.1)


def seeded():
    return (np.random.default_rng(0).normal(size=9),)


@pytest.mark.parametrize("inputs", [seeded, seeded(), (np.arange(40) % 7,), (list(range(40)),)])
def test_a_cached_answer_gets_no_time_even_if_an_earlier_bench_has_filled_the_cache(inputs):
    @functools.cache
    def of_bytes(content, dtype):
        time.sleep(0.02)
        return np.frombuffer(content, dtype) * 2

    def cached(x):
        return of_bytes(np.array(x).tobytes(), np.array(x).dtype)

    for _ in range(2):
        (shard,) = ks.bench([cached], inputs, reference=lambda x: np.array(x) * 2, budget_s=0.002).shards
        assert shard["status"] == "skipped" and "keeps answers" in shard["reason"]


def test_a_candidates_own_functools_cache_is_emptied_before_each_call():
    calls = []
    (shard,) = ks.bench([functools.cache(lambda n: calls.append(n) or n)], (3,), budget_s=0.002).shards
    assert len(calls) > len(shard["samples_s"]) > 0


ANSWERS = {}


def in_a_global(work):
    def memoised(*arguments):
        if (work, arguments) not in ANSWERS:
            ANSWERS[work, arguments] = work(*arguments)
        return ANSWERS[work, arguments]

    return memoised


def in_a_default(work):
    def memoised(argument, known={}):  # noqa: B006
        if argument not in known:
            known[argument] = work(argument)
        return copy.copy(known[argument])

    return lambda argument: memoised(argument)


class InAnAttribute:
    def __init__(self, work):
        self.work, self.known = work, {}

    def __call__(self, argument):
        try:
            return self.known[repr(argument)]
        except KeyError:
            return self.known.setdefault(repr(argument), self.work(argument))


@pytest.mark.parametrize("memoised", [in_a_global, in_a_default, InAnAttribute])
def test_a_dict_of_answers_for_numbers_or_texts_gets_no_time(verdicts, memoised):
    for work, argument in ((math.factorial, 3), (np.hanning, 9), (str.split, "a b"), (Fraction, 0.3)):
        function = memoised(work)
        function(argument)
        found = verdicts({"plain": work, "memoised": function}, (argument,))
        assert found["plain"] == "ok" and found["memoised"].startswith("skipped it keeps answers in the dict")
        assert np.array_equal(function(argument), work(argument))


def test_a_table_a_plan_a_log_and_a_buffer_are_no_kept_answers(verdicts):
    table, plans, log, buffers = {4: np.arange(4.0) * 2, 5: None}, {}, {}, {}

    def planned(n):
        if n not in plans:
            time.sleep(0.01)
            plans[n] = np.arange(float(n))
        return plans[n] * 2

    def logged(n):
        log[n] = np.arange(n) * 2.0
        return log[n]

    def buffered(n):
        return np.multiply(np.arange(n), 2, out=buffers.setdefault(n, np.empty(n)))

    assert set(verdicts([lambda n: table[n], planned, logged, buffered], (4,)).values()) == {"ok"}
    assert list(table) == [4, 5]


@pytest.mark.parametrize("cached", [functools.cache, functools.lru_cache(8)])
def test_a_functools_cache_further_in_is_emptied_only_if_it_holds_the_answer(cached):
    plans, calls = [], []
    plan = cached(lambda n: plans.append(n) or n + 1)
    package = types.SimpleNamespace(work=cached(lambda n: calls.append(n) or 2.5 * plan(n)))
    (shard,) = ks.bench([lambda n: plan(n) and package.work(n)], (3,), budget_s=0.002).shards
    assert len(calls) > len(shard["samples_s"]) > len(plans) == 1


def test_a_function_may_seed_its_own_random_numbers_and_is_told_if_it_does_not(verdicts):
    def noisy(x, seed=0):
        return x + np.random.default_rng(seed).normal(size=x.shape)

    assert verdicts([noisy], lambda: (normal(9),)) == {"noisy": "ok"}
    assert (
        "varies from call to call" in verdicts([functools.partial(noisy, seed=None)], (normal(9),))["noisy"]
    )


@pytest.mark.filterwarnings("ignore:overflow")
def test_a_result_that_is_too_large_for_its_type_is_infinite(verdicts):
    found = verdicts({"exp": np.exp, "capped": lambda x: np.exp(x.clip(max=88))}, (np.float32([1, 100]),))
    assert found["exp"] == "ok" and found["capped"].startswith("wrong")


def test_candidates_of_one_name_are_numbered(verdicts):
    found = verdicts([lambda x: x + x, lambda x: 2 * x, ks.candidate(np.negative, "lambda_1")], (normal(9),))
    assert found["lambda_2"] == found["lambda_3"] == "ok" and found["lambda_1"].startswith("wrong")


def test_a_function_that_normalises_its_input_is_not_taken_for_a_stale_one(verdicts):
    def entropy(p):
        return -(p * np.log(p)).sum()

    weights = np.random.default_rng(0).uniform(1, 2, 5000)
    found = verdicts([entropy, lambda p: entropy(p / p.sum())], (weights / weights.sum(),))
    assert set(found.values()) == {"ok"}


def test_the_debuggers_quit_ends_the_whole_measurement(monkeypatch):
    def stopping(x):
        breakpoint()

    def quit_at_once():
        assert sys._getframe(1).f_code is stopping.__code__
        raise bdb.BdbQuit

    monkeypatch.setattr(sys, "breakpointhook", quit_at_once)
    with pytest.raises(bdb.BdbQuit):
        ks.bench([softmax, stopping], (normal(4),))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"candidates": []}, "is empty"),
        ({"candidates": [3]}, "must be a function"),
        ({"candidates": [broken]}, "no reference, because broken raises"),
        ({"axes": {"n": [1]}}, "must be a function of them"),
        ({"axes": {"n": [1]}, "inputs": lambda m: ()}, "function of the axes"),
        ({"axes": {"n": 5}}, "`axes` must be"),
        ({"timing": "grph"}, "did you mean 'graph'"),
        ({"cache": "hot"}, "unknown cache"),
        ({"rtol": -1}, "from 0 up"),
        ({"budget_s": 0}, "above 0"),
    ],
)
def test_a_mistake_gets_one_message(options, message):
    with pytest.raises(UserError, match=message):
        ks.bench(**{"candidates": [softmax], "inputs": (normal(4),)} | options)


@pytest.fixture(scope="module")
def result():
    def slow(x):
        time.sleep(0.002)
        return softmax(x)

    return ks.bench(
        [slow, softmax, broken],
        lambda columns: (normal(100, columns),),
        axes={"columns": [16, 256]},
        cost=lambda columns: ks.Cost(flops=500 * columns, bytes=800 * columns),
        budget_s=0.05,
    )


def test_the_result_is_a_ranked_table_a_frame_and_a_figure(result):
    text = str(result)
    assert text.index("softmax") < text.index("slow") and "warm cache" in text and "ULP" in text
    assert "<table" in result._repr_html_()
    cells = result.cells.set_index(["variant", "columns"])
    assert cells["speedup_pct"]["slow", 16] == 100 and cells["speedup_pct"]["softmax", 16] > 100
    assert cells["peak_bytes"]["softmax", 256] >= 2 * 4 * 100 * 256 and cells["gflops"]["softmax", 256] > 0
    assert result.plot().axes[0].get_xlabel().startswith("columns") and result.plot("error").axes


def test_an_axis_with_a_columns_name_costs_no_column():
    cells = ks.bench(
        {"abs": np.abs}, lambda variant: (np.ones(variant),), {"variant": [3]}, budget_s=0.001
    ).cells
    assert cells[["variant", "cell_variant"]].to_numpy().tolist() == [[3, "abs"]]


@pytest.mark.slow
def test_a_saved_result_is_a_run(result, tmp_path, project):
    folder = result.save(project.folder / "saved").rename(project.folder / "moved")
    assert sorted(ks.load(folder).cells["median_s"].dropna()) == sorted(result.cells["median_s"].dropna())
    assert "softmax" in project.run("-m", "kernelsweep", "show", "moved")
    assert "the best other candidate reaches" in (folder / "report.html").read_text()
    project.run("-m", "kernelsweep", "compare", "moved", "moved", status=0)
    project.run("-m", "kernelsweep", "redraw", "moved", "--out", "redrawn")
    assert list((project.folder / "redrawn/figures").glob("*.png"))
    with pytest.raises(UserError, match="saved over nothing"):
        result.save(folder)


def test_it_writes_no_file_and_imports_no_heavy_library(tmp_path):
    program = (
        "import sys, numpy as np, kernelsweep as ks\n"
        "print(ks.bench([np.sort, np.sort], (np.arange(9.0)[::-1],), budget_s=0.002))\n"
        "assert not {'pandas', 'matplotlib', 'scipy', 'snakemake', 'pyarrow'} & sys.modules.keys()"
    )
    places = dict.fromkeys(("HOME", "TMPDIR"), str(tmp_path)) | {"KERNELSWEEP_LOCK": str(tmp_path / "lock")}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=os.environ | places, check=True)
    assert not list(tmp_path.iterdir())
