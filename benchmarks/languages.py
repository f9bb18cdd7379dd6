"""The speed targets of Numba and Triton, in float32 at the largest size, searched, under the kernel timer.

Usage, in a working copy: python benchmarks/languages.py [numba] [triton] [KEY=VALUE...]
It measures afresh and leaves no shard. A language that cannot run here is left out.
"""

import argparse
import shutil
import statistics
import uuid
from collections.abc import Iterator
from dataclasses import replace

from kernelsweep.core.errors import plain_errors, say
from kernelsweep.core.files import CACHE, RESULTS
from kernelsweep.core.text import duration
from kernelsweep.planning.algorithms import find_algorithms
from kernelsweep.planning.config import load_config
from kernelsweep.planning.plan import Plan, plan
from kernelsweep.workers.job_file import Header
from kernelsweep.workers.pool import Pool

# The baseline's back end and variant, the algorithms, and the preset whose largest size counts.
_GRIDS = {
    "numba": ("c", "plain", ["saxpy", "reduce", "stencil", "nbody", "conv2d"], "default"),
    "triton": ("cuda", "tuned", ["fill", "saxpy", "reduce"], "paper"),
}
_MOST_BEHIND_PLAIN_C, _LEAST_OF_CUDA = 1.25, 0.95
_FIXED = "studies=[speedup] timing=[kernel] widths=[32] cores=[all] search=all energy=false"


def _plan(language: str, overrides: list[str]) -> Plan:
    baseline, _, names, preset = _GRIDS[language]
    sized = {name: each.spec for name, each in find_algorithms().items() if each.spec.has_size}
    sizes = [f"sizes.{name}={spec.sizes[preset][-1]}" for name, spec in sized.items()]
    grid = [f"backends=[{language},{baseline}] algorithms=[{','.join(names)}]", "spot_checks.backends=[]"]
    return plan(load_config({"hydra": " ".join([_FIXED, *grid, *sizes, *overrides])}))


def _times(language: str, planned: Plan) -> Iterator[tuple[str, str, float]]:
    """Each cell's work, back end and median."""
    baseline, folder = _GRIDS[language][:2], (CACHE / f"languages-{uuid.uuid4().hex}").relative_to(RESULTS)
    try:
        with Pool() as pool:
            for job in planned.in_order:
                cell = job.cell
                if cell.backend == language or (cell.backend, cell.variant) == baseline:
                    moved = replace(
                        job, shard=f"{folder}/{job.shard}", search=job.search and f"{folder}/{job.search}"
                    )
                    shard = pool.run(moved, Header.of(planned))
                    say(f"{cell.label()}: {shard['status']} {shard['reason']}")
                    if shard["status"] != "ok":
                        raise SystemExit(f"{cell.label()} is {shard['status']}, so there is no verdict")
                    if shard["samples_s"]:
                        work = f"{cell.algorithm} {cell.case}".strip()
                        yield work, cell.backend, statistics.median(shard["samples_s"])
    finally:
        shutil.rmtree(RESULTS / folder, ignore_errors=True)


def _is_met(language: str, planned: Plan) -> bool:
    times: dict[str, dict[bool, list[float]]] = {}
    for work, backend, seconds in _times(language, planned):
        times.setdefault(work, {}).setdefault(backend == language, []).append(seconds)
    print(f"\n| Work | `{language}` | `{'/'.join(_GRIDS[language][:2])}` | Speed |\n|---|--:|--:|--:|")
    speeds: dict[str, list[float]] = {}
    for work, sides in times.items():
        own, baseline = statistics.median(sides[True]), statistics.median(sides[False])
        speeds.setdefault(work.split()[0], []).append(baseline / own)
        print(f"| {work} | {duration(own)} | {duration(baseline)} | {baseline / own:.3f} |")
    by_algorithm = [statistics.geometric_mean(cases) for cases in speeds.values()]
    if language == "numba":
        what, speed, least = (
            "geometric mean",
            statistics.geometric_mean(by_algorithm),
            1 / _MOST_BEHIND_PLAIN_C,
        )
    else:
        what, speed, least = "slowest", min(by_algorithm), _LEAST_OF_CUDA
    print(f"\n{language}: {what} {speed:.3f}, target {least:.2f}: {'met' if speed >= least else 'MISSED'}")
    return speed >= least


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="languages, and config keys such as repeats=3")
    words = parser.parse_args().words
    verdicts = []
    with plain_errors():
        for language in [word for word in words if word in _GRIDS] or _GRIDS:
            planned = _plan(language, [word for word in words if word not in _GRIDS])
            if reason := next((job.skip for job in planned.in_order if job.skip), ""):
                say(f"{language} is left out: {reason}")
            else:
                verdicts.append(_is_met(language, planned))
    return int(not (verdicts and all(verdicts)))


if __name__ == "__main__":
    raise SystemExit(main())
