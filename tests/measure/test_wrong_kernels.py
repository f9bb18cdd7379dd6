"""Every kind of wrong kernel ends `wrong`, with a reason that points to its cause."""

import re

import pytest
from support import needs
from support.wrong_kernels import CAUSES, SUITE, Planted

QUICK = "studies=[speedup] timing=[external]"


def having(backend):
    return [name for name in SUITE if any(each.backend == backend for each in SUITE[name].variants)]


def misjudged(project, name, backend, kinds=None):
    planted = Planted(name)
    kinds = [kind for kind in planted.kinds if not kinds or kind in kinds]
    project.write(planted.c(kinds) if backend == "c" else planted.python(backend, kinds))
    grid = f"{QUICK} algorithms={name} backends={backend} dtypes={planted.problem.type_name}"
    if planted.algorithm.spec.has_size:
        grid += f" sizes.{name}={planted.problem.size}"
    shards = project.measure(f"{grid} cases.{name}=['{planted.problem.case}']", "wrong_*")
    found = {shard["variant"].removeprefix("wrong_"): shard for shard in shards}
    assert sorted(found) == sorted(kinds)
    return {
        kind: (shard["status"], shard["reason"])
        for kind, shard in found.items()
        if shard["status"] != "wrong" or shard["samples_s"] or not re.search(CAUSES[kind], shard["reason"])
    }


@pytest.mark.parametrize("name", having("c"))
@pytest.mark.slow
def test_in_c(project, name):
    needs("cc")
    assert misjudged(project, name, "c") == {}


@pytest.mark.parametrize(
    ("name", "backend"),
    [("saxpy", "numpy"), ("svd3", "numpy"), ("saxpy", "taichi_cpu"), ("stencil", "taichi_cpu")],
)
@pytest.mark.slow
def test_in_python(project, name, backend):
    assert misjudged(project, name, backend) == {}


@pytest.mark.parametrize("name", ["matmul", "attention", "conv_layer"])
@pytest.mark.slow
def test_in_numpy_where_there_is_no_c(project, name):
    assert misjudged(project, name, "numpy", {"copying", "drifting"}) == {}


@pytest.mark.gpu
@pytest.mark.parametrize("name", having("cuda"))
def test_in_cuda(project, name):
    """The thread leaves its work on a second stream."""
    assert misjudged(project, name, "cuda") == {}


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["saxpy", "stencil"])
def test_in_taichi_on_cuda(project, name):
    assert misjudged(project, name, "taichi_cuda", set(CAUSES) - {"threaded"}) == {}
