"""A mistake in a spec or a variant gets one message that names the file."""

import re

import pytest
from support import plan_for

from kernelsweep.core.errors import UserError

GRID = "studies=[speedup] algorithms=[fill] backends=[c,numpy]"


def append(project, file, text):
    with (project.folder / "kernels/fill" / file).open("a") as source:
        source.write(f"\n{text}\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def invariant(problem, inputs, outputs): return []", "did you mean `invariants`"),
        ("def invariants(outputs): return []", "must be a function of (problem, inputs, outputs)"),
        ("depends = ['x']", "did you mean `DEPENDS`"),
        ("DEPENDS = 'data.npy'", "DEPENDS must be a list of texts"),
        ("DEPENDS = ['data.npy']", "matches no file"),
        ("SIZES = [8, 16]", "SIZES must be whole numbers for each preset"),
        ("SIZES = {'smoke': [1e6]}", "SIZES must be"),
        ("SIZES = {'paper': [8]}", "SIZES has no 'smoke'"),
        ("MIN_SIZE = 2**40", "below the smallest size"),
        ("FAST_MATH = 'no'", "True or False"),
        ("del reference", "lacks the function `reference`"),
        ("def cost(problem): return {'flops': 1}", "must return a kernelsweep.plugin.Cost"),
        ("def cost(problem): return 1 / 0", "ZeroDivisionError"),
        ("def cost(p): return Cost(flops=-1, bytes=1, footprint=1, memory_bound=True)", "flops=-1"),
        ("import sys; sys.exit(0)", "calls sys.exit(0)"),
    ],
)
def test_a_bad_spec_is_refused(project, text, message):
    append(project, "spec.py", text)
    with pytest.raises(UserError, match=f"kernels/fill/spec.py.*{re.escape(message)}"):
        plan_for(GRID, home=project.folder)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("search={'block': 8}", "a dict of lists"),
        ("search={'block': []}", "not empty"),
        ("search=[8, 16]", "a list of dicts"),
        ("search={'blok': [8]}", "'blok', which is no parameter of mine"),
        ("search={'block': [{8}]}", "takes numbers"),
        ("widths=[32]", "no value for mine's parameter 'block'"),
        ("search={'block': [8]}, widths=32", "`widths` must be a list of int"),
    ],
)
def test_a_bad_variant_is_refused(project, options, message):
    append(project, "library.py", f"@variant('numpy', {options})\ndef mine(run, block): ...")
    with pytest.raises(UserError, match=rf"library.py, line \d+: .*{re.escape(message)}"):
        plan_for(GRID, home=project.folder)


def test_a_bad_search_in_c_is_refused(project):
    append(project, "cpu.c", "// search TILE: 64, 32")
    with pytest.raises(UserError, match=r"cpu.c, line \d+: a search lists whole numbers"):
        plan_for(GRID, home=project.folder)


def test_a_helper_with_a_similar_name_is_no_mistake(project):
    append(project, "spec.py", "def invariant(): ...\nCASE = invariant()\nprint(CASE)")
    assert plan_for(GRID, home=project.folder).jobs


def test_a_spec_without_sizes_runs_and_says_at_which(project, capsys):
    append(project, "spec.py", "del SIZES")
    assert {job.cell.size for job in plan_for(GRID, home=project.folder).jobs} == {65536}
    assert capsys.readouterr().err.count("spec.py has no SIZES, so it runs at 65,536") == 1


def test_an_exit_within_a_cell_is_named(project):
    append(project, "spec.py", "def inputs(problem):\n    raise SystemExit")
    (shard,) = project.measure(f"{GRID} backends=[numpy]")
    assert shard["status"] == "failed" and re.match(
        r"it calls sys.exit\(\) \(kernels/fill/spec.py, line \d+\)", shard["reason"]
    )
