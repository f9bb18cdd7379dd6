"""Which roof holds for a cell, and the kernels that measure the tensor cores' roofs."""

import itertools

import numpy as np
import pytest
from matplotlib.text import Text
from support import ROOT, plan_for
from support.rma_plans import MadeUpMachine
from support.runs import RunMaker

from kernelsweep.analysis.figures import style
from kernelsweep.core.cell import Outcome
from kernelsweep.core.dtypes import width_of
from kernelsweep.core.figure_settings import FigureSettings
from kernelsweep.planning.folder import KernelFolder
from kernelsweep.studies.roofline import figures, tables
from kernelsweep.toolchain import nvrtc
from kernelsweep.toolchain.tools import ToolError

ROOF = KernelFolder(ROOT / "kernels/_roof")
NARROW = ["float16", "bfloat16", "tfloat32"]


def add(run, algorithm, case, dtype, gbps, gflops, size=1, **details):
    work = {"bytes": gbps * 1e9, "flops": gflops * 1e9, "in_cache": details.get("cached_share") == 1}
    outcome = Outcome(timer="cupti", samples_s=[1.0] * 9, details={"dtype": dtype, **details}, **work)
    study = "roofline" if algorithm == "roof" else "speedup"
    run.add("cuda", size, outcome, study=study, algorithm=algorithm, case=case, width=width_of(dtype))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    run = RunMaker(tmp_path_factory.mktemp("roofs"), "GPU")
    add(run, "roof", "copy", "float64", 90, 0)
    add(run, "roof", "update", "float64", 100, 0)
    add(run, "roof", "cache", "float64", 400, 0, cached_share=1)
    add(run, "roof", "fma", "float64", 1, 1000)
    add(run, "roof", "tensor", "float64", 1, 2000, matrix_product=True)
    add(run, "roof", "tensor", "bfloat16", 1, 8000, matrix_product=True)
    add(run, "product", "", "float64", 1, 1800, matrix_product=True)
    add(run, "product", "", "bfloat16", 1, 4000, matrix_product=True)
    add(run, "bodies", "", "float64", 1, 1800)
    add(run, "softmax", "", "bfloat16", 80, 100, cached_share=0.5)
    add(run, "axpy", "", "float64", 200, 10, size=1, cached_share=1)
    add(run, "axpy", "", "float64", 120, 6, size=2, cached_share=1 / 3)
    add(run, "axpy", "", "float64", 120, 6, size=3, cached_share=0)
    return run.results(["speedup", "roofline"])


def test_a_roof_that_was_slowed_for_most_of_its_samples_is_still_a_limit(tmp_path):
    run = RunMaker(tmp_path, "GPU")
    add(run, "roof", "copy", "float32", 100, 0)
    disturbed = Outcome(timer="cupti", samples_s=[2.0] * 8 + [1.0], flops=1000e9, bytes=1)
    run.add("cuda", 1, disturbed, study="roofline", algorithm="roof", case="fma", width=32)
    add(run, "bodies", "", "float32", 1, 800)
    (cell,) = run.results(["speedup", "roofline"]).ok("speedup").itertuples()
    assert (round(cell.roof_pct), cell.flags) == (80, "")


def test_a_cell_is_held_to_the_roof_that_it_can_reach(results):
    points = tables.roofline_points(results).query("algorithm != 'roof'")
    found = {
        (p.algorithm, p.dtype, p.size): (round(p.roof_pct), p.bound, p.flags) for p in points.itertuples()
    }
    assert found == {
        ("product", "float64", 1): (90, "compute", ""),
        ("product", "bfloat16", 1): (50, "compute", ""),
        ("bodies", "float64", 1): (180, "compute", "above_roof"),
        ("softmax", "bfloat16", 1): (80, "", ""),
        ("axpy", "float64", 1): (50, "cache", ""),
        ("axpy", "float64", 2): (100, "memory", ""),
        ("axpy", "float64", 3): (120, "memory", "above_roof"),
    }
    assert "8.0 in bfloat16 and 2.0 in float64" in tables.findings(results)[-1]


def test_the_figure_has_every_roof_and_every_size(results):
    shards = [shard["shard"] for shard in results.shards if shard["width"] == 64]
    (axes,) = figures.draw(results.part(results.manifest | {"shards": shards})).figure.axes
    peaks = {line.get_label(): max(line.get_ydata(), default=0) for line in axes.lines}
    assert (peaks["measured roofs"], peaks["tensor cores' roof"], peaks["cache's roof"]) == (1, 2, 2)
    assert sorted(axes.collections[0].get_offsets()[:, 1]) == [0.006, 0.01]


def test_each_candidate_of_a_benchmark_has_its_own_point(tmp_path):
    run = RunMaker(tmp_path, "Chip")
    for case in ("copy", "fma"):
        run.timed("c", 8, [1e-9] * 9, study="roofline", algorithm="roof", case=case)
    for seconds, name in enumerate(("a @ b", "einsum"), 1):
        run.timed("function", 8, [seconds] * 9, variant=name)
    figure = figures.draw(run.results(["speedup", "roofline"])).figure
    style.plt.close(figure)
    assert [text.get_text() for text in figure.legends[0].texts] == ["measured roofs", "a @ b", "einsum"]


@pytest.mark.parametrize(("shapes", "named"), [(4, 4), (30, 30), (60, 1)])
def test_points_have_their_whole_names_and_none_covers_another(tmp_path, shapes, named):
    run = RunMaker(tmp_path, "GPU")
    for case, gbps, gflops in (("copy", 100, 0), ("fma", 1, 1000)):
        add(run, "roof", case, "float32", gbps, gflops)
    for side in range(shapes):
        add(run, "a_long_product", f"shape=2049x2051x{2000 + side}", "float32", 1, 500 + side)
    with style.styled(FigureSettings()):
        (axes,) = figures.draw(run.results(["speedup", "roofline"])).figure.axes
        axes.figure.draw_without_rendering()
        boxes = [Text.get_window_extent(text) for text in axes.texts]
    style.plt.close(axes.figure)
    assert [" ".join(text.get_text().split()) for text in axes.texts] == [
        f"a_long_product shape=2049x2051x{2000 + side}" for side in range(shapes - named, shapes)
    ]
    assert all(left.x1 <= right.x0 for left, right in itertools.pairwise(boxes))


@pytest.mark.parametrize(
    ("capability", "types"),
    [((7, 5), ["float16"]), ((8, 0), [*NARROW, "float64"]), ((9, 0), [*NARROW, "float64", "float8_e4m3fn"])],
)
def test_each_type_that_a_card_has_gets_a_kernel_of_matrix_instructions(capability, types):
    machine = MadeUpMachine(gpus=1, major=capability[0])
    machine["cuda"].details.update(minor=capability[1], multiprocessors=2)
    planned = plan_for(
        "studies=roofline algorithms=[] backends=cuda timing=kernel preset=default", on=machine
    )
    cells = [job.cell for job in planned.jobs if job.cell.case == "tensor"]
    assert [cell.dtype for cell in cells] == types
    for problem in map(ROOF.spec.problem, cells):
        inputs = ROOF.spec.inputs(problem)
        sums = ROOF.spec.reference(problem, inputs)["out"].values
        assert all(each.all() for each in inputs.values()) and (np.abs(sums) == problem.params["steps"]).all()
        instruction = "wgmma" if capability == (9, 0) and problem.width < 64 else "mma"
        target = "-arch=sm_{}{}".format(*capability) + ("a" if instruction == "wgmma" else "")
        macros = ROOF.spec.defines(problem) | {"WIDTH": problem.width, f"DTYPE_{problem.type_name}": 1}
        flags = [target, *(f"-D{name}={value}" for name, value in macros.items())]
        try:
            nvrtc.version()
        except ToolError:
            continue
        assert f"\t{instruction}." in nvrtc.compile_file(ROOF.folder / "tensor.cu", flags)[0]
