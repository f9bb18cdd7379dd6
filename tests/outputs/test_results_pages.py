"""Each figure that the docs take from a published run is the one in that run's tables."""

import math
import re
from functools import cache
from statistics import geometric_mean

import pandas as pd
import pytest
from support import ROOT

from kernelsweep.core.text import duration
from kernelsweep.outputs.archive.opening import open_run
from kernelsweep.studies.speedup.headline import mean_of
from kernelsweep.studies.speedup.like_for_like import headline_parts

FIGURE = re.compile(r"\d(?:%|x\b| (?:[num]?s|GB/s|[GT]FLOP/s)\b)|\| [\d.,]+ \|")


def table(run, name):
    path = ROOT / f"results/published/{run}/tables/{name}.csv"
    return pd.read_csv(path, dtype={"case": str}).fillna({"case": "", "cores": 0})


def matching(rows, **where):
    return rows[(rows[list(where)] == pd.Series(where)).all(axis=1)]


def one(rows, **where):
    (found,) = matching(rows, **where).itertuples()
    return found


def row(*cells):
    return re.sub(" +", " ", f"| {' | '.join(map(str, cells))} |")


def percent(value):
    return f"{value:.1f}" if value < 10 else f"{value:.0f}"


def ranged(value, low, high, shown=percent, unit=""):
    return f"{shown(value)}{unit} ({shown(low)} to {shown(high)})"


def factor(value, low, high):
    return ranged(value, low, high, "{:.1f}".format, "x")


def speed(ratio):
    return ranged(ratio.speedup_pct, ratio.ci_low_pct, ratio.ci_high_pct)


def ratios(run, backend, name="speedup", timing="kernel", width=32):
    rows = matching(table(run, name), backend=backend, timing=timing, width=width)
    return rows[(rows["cores"] == rows["cores"].max()) & ~rows["variant"].str.endswith("no_switches")]


def best(rows):
    return rows.sort_values("subject_s").drop_duplicates(["algorithm", "case", "size"])


def largest(rows):
    return rows[rows["size"] == rows.groupby("algorithm")["size"].transform("max")]


def mean(rows):
    return percent(geometric_mean(rows.groupby("algorithm")["speedup_pct"].agg(geometric_mean)))


def work(ratio):
    return f"`{ratio.algorithm}` {ratio.case}", f"{ratio.size:,}"


@cache
def headlines(run):
    """The stored tables have older intervals for their means, so these come from the shards."""
    with open_run(ROOT / "results/published" / run) as results:
        return {parts.ceiling["subject"].iloc[0]: parts for parts in headline_parts(results)}


def mean_share(rows):
    found = mean_of(rows)
    return ranged(100 * found.value, 100 * found.low, 100 * found.high, unit="%")


def mean_gain(rows):
    found = mean_of(rows)
    return factor(found.value, found.low, found.high)


def answers():
    gpu, cpu = one(table("h100", "speedup_headline"), backend="taichi_cuda"), headlines("epyc")["taichi_cpu"]
    yield row(
        "**The ceiling:** best against best, at the largest sizes",
        f"**{percent(gpu.headline_pct)}%**",
        f"**{mean_share(cpu.ceiling)}**",
    )
    for name, on_gpu, on_cpu in (
        ("The compiler: plain against plain, at the largest sizes", gpu.like_for_like_pct, cpu.compiler),
        ("Best against best, over all sizes", gpu.all_sizes_pct, cpu.all_ceiling),
        ("Plain against plain, over all sizes", gpu.like_for_like_all_sizes_pct, cpu.all_compiler),
    ):
        yield row(name, f"{percent(on_gpu)}%", mean_share(on_cpu))


def launches(run, backend, size):
    pair = one(table(run, "aot"), backend=backend, algorithm="saxpy", size=size)
    yield f"{duration(pair.native_s)} from a native program and {duration(pair.python_s)} from Python"
    if backend.startswith("taichi"):
        yield f"{pair.module_bytes / 1e3:.0f} kB, and the runtime starts in {pair.runtime_start_s:.2f} s"


def fastest_times(*backends):
    cells = table("h100", "cells").query("study == 'speedup' and timing == 'kernel'")
    own = cells[cells["backend"].isin(backends)]
    return own.groupby(["algorithm", "case", "size", "width"])["median_s"].min()


def against_cuda():
    taichi, triton = (best(ratios("h100", backend)) for backend in ("taichi_cuda", "triton"))
    alike = ratios("h100", "taichi_cuda", "like_for_like")
    cuda, library = fastest_times("cuda"), fastest_times("cupy", "torch")
    for top in largest(taichi).itertuples():
        where = {"algorithm": top.algorithm, "case": top.case, "size": top.size}
        times = [each.get((*where.values(), 32)) for each in (cuda, library)]
        shown = [duration(time) if time else "" for time in (*times, top.subject_s)]
        own = "".join(map(percent, matching(triton, **where)["speedup_pct"]))
        yield row(*work(top), *shown, percent(one(alike, **where).speedup_pct), percent(top.speedup_pct), own)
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
    without_fill = alike.query("algorithm != 'fill'")
    yield f"{mean(without_fill)}% without `fill`"
    yield f"Triton has {mean(triton)}%"
    yield f"`fill` has {percent(one(triton, algorithm='fill', size=3000017).speedup_pct)}%"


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
    pairs = matching(table("h100", "aot"), backend="taichi_aot_cuda")
    most = next(pairs.nlargest(1, "gain").itertuples())
    yield f"{most.gain:.1f}x, on `{most.algorithm}` at {most.size}"
    kernels = matching(pairs, timing="kernel")["gain"]
    yield f"within {math.ceil(100 * (kernels - 1).abs().max())}%"


def roofline():
    points = table("h100", "roofline").query("timing == 'kernel' and width == 32")
    roof = points.iloc[0]
    yield f"{roof.roof_gbps:,.0f} GB/s and {roof.roof_gflops / 1e3:.1f} TFLOP/s"
    for variant in ("tuned", "plain"):
        nests = (
            one(points, backend="taichi_cuda", variant=variant, case=f"nest{depth}")
            for depth in (64, 128, 256)
        )
        yield "{:.0f}%, {:.0f}% and {:.0f}%".format(*(nest.roof_pct for nest in nests))


def against_c():
    taichi, numba = best(ratios("epyc", "taichi_cpu")), best(ratios("epyc", "numba"))
    alike = ratios("epyc", "taichi_cpu", "like_for_like")
    for top in largest(taichi).itertuples():
        where = {"algorithm": top.algorithm, "case": top.case, "size": top.size}
        own = speed(one(numba, **where)) if top.algorithm in set(numba["algorithm"]) else ""
        yield row(*work(top), duration(top.baseline_s), speed(one(alike, **where)), speed(top), own)
    yield f"Numba reaches {mean_share(headlines('epyc')['numba'].ceiling)}"
    cpu = headlines("epyc")["taichi_cpu"]
    yield f"Taichi {mean_gain(cpu.subject_gain)} and C {mean_gain(cpu.baseline_gain)}"
    yield mean_share(cpu.no_switches)
    cells = table("epyc", "cells").query("status == 'ok'")
    yield f"{cells['flags'].str.contains('noisy').sum()} of its {len(cells)} cells"
    yield from launches("epyc", "taichi_aot_cpu", 65536)


def rma():
    rounds = table("h100", "rma").query("width == 32 and mode == 'simt'")
    for name, operation, cores, size in (
        ("Nothing", "none", 32, 1024),
        ("1 KiB", "put", 32, 1024),
        ("16 KiB", "put", 32, 16384),
        ("1 MiB", "put", 132, 1 << 20),
        ("2 MiB", "put", 132, 2 << 20),
    ):
        sides = (
            one(rounds, transport=each, operation=operation, cores=cores, size=size)
            for each in ("cuda_ipc", "nvshmem")
        )
        yield row(name, cores, *(f"{side.median_us:.{1 if size > 16384 else 2}f} us" for side in sides))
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


def devices():
    gpu, cpu = (table(run, "device_summary").iloc[0] for run in ("h100", "epyc"))
    for name, text in (
        ("Global bandwidth", "{0.bandwidth_gbps:,.0f} GB/s"),
        ("Single precision", "{0.float_gflops:,.0f} GFLOP/s"),
        ("Double over single", "{0.double_over_float:.2f}"),
        ("16-bit and 8-bit integers over 32-bit", "{0.short_over_int:.2f}, {0.char_over_int:.2f}"),
        ("Launch: start, round trip", "{0.dispatch_us:.0f} us, {0.roundtrip_us:.0f} us"),
    ):
        yield row(name, text.format(gpu), text.format(cpu))
    scores = [
        one(table(run, "render_summary"), suite="kernelsweep").kernelsweep_score for run in ("h100", "epyc")
    ]
    yield row("kernelsweep's 18 scenes at 1920 by 1080", *(f"{score:,.0f} frames/s" for score in scores))
    yield row(
        "glmark2's score, from short scenes",
        "not installed",
        f"{one(table('epyc', 'render_summary'), suite='glmark2').glmark2_score:.0f}",
    )


def divergence():
    forms = table("h100", "divergence")
    for name, case, backend, build in (
        ("`parity`", "parity_alternating", "cuda", "optimised"),
        ("`parity` with `-G`", "parity_alternating", "cuda", "debug"),
        ("`heavy`", "heavy_alternating", "cuda", "optimised"),
        ("`branch_free`", "branch_free_alternating", "cuda", "optimised"),
        *((f"{paths} paths", f"paths{paths}", "cuda", "optimised") for paths in (4, 16, 32)),
        ("Taichi: `heavy`", "heavy_alternating", "taichi_cuda", "optimised"),
        ("Taichi: 32 paths", "paths32", "taichi_cuda", "optimised"),
    ):
        form = one(forms, case=case, backend=backend, build=build)
        yield row(
            name, f"{form.slowdown:.2f}x", f"{form.branch_efficiency_pct:.1f}%", f"{form.active_threads:.1f}"
        )
    forms = table("epyc", "divergence").query("backend == 'c'")
    for case, build in (("heavy_random", "optimised"), ("parity_random", "debug")):
        form = one(forms, case=case, build=build)
        yield factor(form.slowdown, form.slowdown_low, form.slowdown_high)


def unrolling():
    loops = table("h100", "unroll").query("backend == 'cuda' and fma")
    plain = loops.query("lanes == 1 and tile == 1")
    factors = [
        one(plain, kernel="convolution", factor=each) for each in ["off", "2", "4", "8", "20", "32", "full"]
    ]
    yield row("TFLOP/s", *(f"{each.gflops / 1e3:.1f}" for each in factors))
    yield row("Integer instructions an element", *(f"{each.integer_per_element:.2g}" for each in factors))
    yield row("Code, bytes", *(f"{each.code_bytes:,.0f}" for each in factors))
    for where in ({"lanes": 4}, {"tile": 4}):
        yield f"{one(loops, kernel='convolution', **where).gflops / 1e3:.1f} TFLOP/s"
    for kernel in ("chain", "gemm", "dot"):
        slowest = one(plain, kernel=kernel, factor="off").gflops
        yield f"{plain.loc[plain['kernel'] == kernel, 'gflops'].max() / slowest:.2f}x"
    chain = table("epyc", "unroll").query("backend == 'c' and kernel == 'chain' and factor == '8'")
    for lanes, tile, fma in ((1, 1, True), (8, 1, True), (1, 16, True), (1, 1, False)):
        yield f"{one(chain, lanes=lanes, tile=tile, fma=fma).gflops:.1f} GFLOP/s"


@pytest.mark.parametrize(
    ("page", "start", "end", "sources"),
    [
        ("README.md", "| Taichi's speed", "## Limits", [answers]),
        (
            "docs/results.md",
            "# Results",
            "## The pipeline's own cost",
            [
                *(answers, against_cuda, in_float64, ahead_of_time, roofline, against_c),
                *(rma, divergence, unrolling, devices),
            ],
        ),
    ],
)
@pytest.mark.slow
def test_a_page_has_the_published_figures_and_no_others(page, start, end, sources):
    text = " ".join((ROOT / page).read_text().partition(start)[2].partition(end)[0].split())
    claims = sorted((claim for source in sources for claim in source()), key=len, reverse=True)
    assert [claim for claim in claims if claim not in text] == []
    for claim in (*claims, "95% interval"):
        text = text.replace(claim, "")
    assert [text[max(found.start() - 30, 0) : found.end()] for found in re.finditer(FIGURE, text)] == []
