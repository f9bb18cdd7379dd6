"""Each figure that the docs take from a published run is the one in that run's tables."""

import math
import re
import runpy
from statistics import geometric_mean

import pytest
from support import ROOT

from kernelsweep.core.text import duration
from kernelsweep.studies.speedup.headline import mean_of

FIGURE = re.compile(r"\d(?:%|x\b| (?:[num]?s|GB/s|[GT]FLOP/s)\b)|\| [\d.,]+ \|")
PUBLISH = runpy.run_path(ROOT / "benchmarks/publish.py")
table, matching, one, headlines, mean_share, fastest_times = (
    PUBLISH[name] for name in ("table", "matching", "one", "headlines", "mean_share", "fastest_times")
)


def percent(value):
    return f"{value:.1f}" if value < 10 else f"{value:.0f}"


def ranged(value, low, high, shown=percent, unit=""):
    return f"{shown(value)}{unit} ({shown(low)} to {shown(high)})"


def factor(value, low, high):
    return ranged(value, low, high, "{:.1f}".format, "x")


def ratios(run, backend, name="speedup", timing="kernel", width=32):
    rows = matching(table(run, name), backend=backend, timing=timing, dtype=f"float{width}")
    rows = rows[rows["axes"].isna()]  # without the algorithms from machine learning
    return rows[(rows["cores"] == rows["cores"].max()) & ~rows["variant"].str.endswith("no_switches")]


def best(rows):
    return rows.sort_values("subject_s").drop_duplicates(["algorithm", "case", "size"])


def largest(rows):
    return rows[rows["size"] == rows.groupby("algorithm")["size"].transform("max")]


def mean(rows):
    return percent(geometric_mean(rows.groupby("algorithm")["speedup_pct"].agg(geometric_mean)))


def mean_gain(rows):
    found = mean_of(rows)
    return factor(found.value, found.low, found.high)


def launches(run, backend, size):
    pair = one(table(run, "aot"), backend=backend, algorithm="saxpy", size=size)
    yield f"{duration(pair.native_s)} from a native program and {duration(pair.python_s)} from Python"
    if backend.startswith("taichi"):
        yield f"module has {pair.module_bytes / 1e3:.0f} kB"


def against_cuda():
    taichi, triton = (best(ratios("h100", backend)) for backend in ("taichi_cuda", "triton"))
    cuda, library = fastest_times("cuda"), fastest_times("cupy", "torch")
    gpu = one(table("h100", "speedup_headline"), backend="taichi_cuda")
    yield f"Taichi {gpu.subject_gain:.1f}x and CUDA {gpu.baseline_gain:.1f}x"
    long = (library / cuda[cuda > 1e-5]).dropna()
    yield f"at least {int(100 * long.min())}% of the best library's speed"
    yield f"{len(long)} points where it takes over 10 us"
    short, long = taichi[taichi["subject_s"] <= 1e-5], taichi[taichi["subject_s"] > 1e-5]
    for rows, name in ((short, "within 10 us"), (long, "longer")):
        low = next(rows.nsmallest(1, "speedup_pct").itertuples())
        worst = f"{percent(low.speedup_pct)}% (`{low.algorithm}` at {low.size:,})"
        yield f"{name}, it has {mean(rows)}%, and at worst {worst}"
    outside = largest(best(ratios("h100", "taichi_cuda", timing="external")))
    saxpy = one(outside, algorithm="saxpy")
    yield f"{mean(outside)}% at the largest sizes, where SAXPY has {percent(saxpy.speedup_pct)}%"
    yield f"Taichi has {mean(best(ratios('h100', 'taichi_cuda', timing='external')))}% over all sizes"
    for width in (32, 64):
        ahead = best(ratios("h100", "taichi_cuda", width=width)).query("subject_s > 1e-5")
        (row,) = ahead.query("speedup_pct > 100 / 0.97").itertuples()
        assert (row.algorithm, row.size) == ("p2g", 100003)
        yield f"{percent(1e4 / row.speedup_pct)}% in float{width}"
    yield f"Triton has {mean(triton)}%"
    yield f"`fill` has {percent(one(triton, algorithm='fill', size=3000017).speedup_pct)}%"


def on_vulkan():
    rows = best(ratios("h100", "taichi_vulkan", timing="external"))
    yield f"{mean(largest(rows))}% at the largest sizes and {mean(rows)}% over all three"
    for algorithm in ("nbody", "gemm"):
        yield f"`{algorithm}` has {mean(matching(largest(rows), algorithm=algorithm))}%"
    cells = matching(table("h100", "cells"), backend="taichi_vulkan")
    yield f"less than {duration(cells['median_s'].min())}"
    yield f"{cells['flags'].str.contains('near_empty_call').sum()} of the {len(cells)} cells"


def tensor_cores():
    roofs = table("h100", "roofline").groupby("dtype")["roof_gflops"].max() / 1e3
    for dtype in ("bfloat16", "tfloat32", "float8_e4m3fn"):
        yield f"{roofs[dtype]:,.0f} TFLOP/s in `{dtype}`"
    products = matching(table("h100", "speedup"), backend="triton", algorithm="matmul")
    for dtype in ("tfloat32", "float8_e4m3fn"):
        speeds = matching(products, dtype=dtype)["speedup_pct"]
        yield f"{speeds.min():.0f}% to {speeds.max():.0f}%"


def in_float64():
    rows, alike = (
        best(ratios("h100", "taichi_cuda", name, width=64)) for name in ("speedup", "like_for_like")
    )
    yield f"best against best is {mean(rows)}% and plain against plain is {mean(alike)}%"
    yield f"GEMM has {mean(matching(rows, algorithm='gemm'))}%"
    yield f"`reduce` has {mean(matching(alike, algorithm='reduce'))}%"


def ahead_of_time():
    yield f"{mean_of(headlines('h100')['taichi_cuda'].without_python).value:.2f}x as fast"
    yield mean_gain(headlines("epyc")["taichi_cpu"].without_python)
    yield from launches("h100", "taichi_aot_cuda", 2048)
    yield from launches("h100", "cuda_native", 2048)
    for run, backend in (("h100", "taichi_aot_cuda"), ("h100", "cuda_native"), ("epyc", "taichi_aot_cpu")):
        yield duration(matching(table(run, "aot"), backend=backend)["runtime_start_s"].median())
    pairs = matching(table("h100", "aot"), backend="taichi_aot_cuda")
    most = next(pairs.nlargest(1, "gain").itertuples())
    yield f"{factor(most.gain, most.ci_low, most.ci_high)}, on `{most.algorithm}` at {most.size}"
    kernels = matching(pairs, timing="kernel")["gain"]
    yield f"within {math.ceil(100 * (kernels - 1).abs().max())}%"


def roofline():
    points = table("h100", "roofline").query("timing == 'kernel' and dtype == 'float32'")
    roof = points.iloc[0]
    yield f"{roof.roof_gbps:,.0f} GB/s and {roof.roof_gflops / 1e3:.1f} TFLOP/s"
    for variant in ("tuned", "plain"):
        nests = (
            one(points, backend="taichi_cuda", variant=variant, case=f"nest{depth}")
            for depth in (64, 128, 256)
        )
        yield "{:.0f}%, {:.0f}% and {:.0f}%".format(*(nest.roof_pct for nest in nests))


def against_c():
    yield f"Numba reaches {mean_share(headlines('epyc')['numba'].ceiling)}"
    cpu = headlines("epyc")["taichi_cpu"]
    yield f"Taichi {mean_gain(cpu.subject_gain)} and C {mean_gain(cpu.baseline_gain)}"
    yield mean_share(cpu.no_switches)
    cells = table("epyc", "cells").query("status == 'ok'")
    yield f"{cells['flags'].str.contains('noisy').sum()} of its {len(cells)} cells"
    yield from launches("epyc", "taichi_aot_cpu", 65536)


def rma():
    rounds = table("h100", "rma").query("size == 2 ** 21")
    for where in ({"transport": "cuda_ipc", "mode": "simd"}, {"transport": "device_copy"}):
        yield f"{one(rounds, **where).bandwidth_gbps:,.0f} GB/s"
    rounds = table("epyc", "rma").query("size == 2 ** 18 and cores == 1")
    for where in (
        {"mode": "simd"},
        {"transport": "memcpy"},
        {"transport": "mpi"},
        {"transport": "shm", "mode": "simt"},
    ):
        yield f"{one(rounds, **where).bandwidth_gbps:.0f} GB/s"


def divergence():
    forms = table("epyc", "divergence").query("backend == 'c'")
    for case, build in (("heavy_random", "optimised"), ("parity_random", "debug")):
        form = one(forms, case=case, build=build)
        yield factor(form.slowdown, form.slowdown_low, form.slowdown_high)


def unrolling():
    loops = table("h100", "unroll").query("backend == 'cuda' and fma")
    plain = loops.query("lanes == 1 and tile == 1")
    for where in ({"lanes": 4}, {"tile": 4}):
        yield f"{one(loops, kernel='convolution', **where).gflops / 1e3:.1f} TFLOP/s"
    for kernel in ("chain", "gemm", "dot"):
        slowest = one(plain, kernel=kernel, factor="off").gflops
        yield f"{plain.loc[plain['kernel'] == kernel, 'gflops'].max() / slowest:.2f}x"
    chain = table("epyc", "unroll").query("backend == 'c' and kernel == 'chain' and factor == '8'")
    for lanes, tile, fma in ((1, 1, True), (8, 1, True), (1, 16, True), (1, 1, False)):
        yield f"{one(chain, lanes=lanes, tile=tile, fma=fma).gflops:.1f} GFLOP/s"


@pytest.mark.slow
@pytest.mark.parametrize("page", ["README.md", "docs/results.md"])
def test_the_tables_are_those_that_the_published_runs_give(page):
    text = (ROOT / page).read_text()
    assert PUBLISH["with_rows"](text) == text, "run benchmarks/publish.py"
    assert PUBLISH["with_rows"](text.replace("| Best against best", "| Edited")) == text


@pytest.mark.slow
def test_the_headline_is_the_mean_that_the_stored_ratios_give():
    rows = {
        "**The ceiling:** best against best, at the largest sizes | **": ("speedup", largest),
        "plain against plain, at the largest sizes | ": ("like_for_like", largest),
        "Best against best, over all sizes | ": ("speedup", best),
        "Plain against plain, over all sizes | ": ("like_for_like", best),
    }
    for start, (name, chosen) in rows.items():
        runs = (ratios("h100", "taichi_cuda", name), ratios("epyc", "taichi_cpu", name))
        gpu, cpu = (mean(chosen(best(each))) for each in runs)
        assert re.search(rf"{re.escape(start)}{gpu}%[^|]*\| \**{cpu}%", (ROOT / "README.md").read_text())


@pytest.mark.parametrize(
    ("page", "start", "end", "sources"),
    [
        ("README.md", "## Results", "## Limits", []),
        (
            "docs/results.md",
            "# Results",
            "## The pipeline's own cost",
            [
                *(against_cuda, in_float64, on_vulkan, tensor_cores, roofline),
                *(against_c, ahead_of_time, rma, divergence, unrolling),
            ],
        ),
    ],
)
@pytest.mark.slow
def test_the_prose_has_the_published_figures_and_no_others(page, start, end, sources):
    prose = PUBLISH["prose_of"]((ROOT / page).read_text())
    text = " ".join(prose.partition(start)[2].partition(end)[0].split())
    claims = sorted((claim for source in sources for claim in source()), key=len, reverse=True)
    assert text and [claim for claim in claims if claim not in text] == []
    for claim in (*claims, "95% interval"):
        text = text.replace(claim, "")
    assert [text[max(found.start() - 30, 0) : found.end()] for found in re.finditer(FIGURE, text)] == []
