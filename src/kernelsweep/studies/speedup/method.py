"""The speedup study's part of the methods paragraph."""

from collections.abc import Iterator

import pandas as pd

from kernelsweep.analysis.cells import records
from kernelsweep.analysis.measured import MeasuredCell
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.tables import distinct, each_row
from kernelsweep.analysis.wording import Names, cache_note, conditions, is_function
from kernelsweep.core.dtypes import type_order
from kernelsweep.core.sides import Sides
from kernelsweep.core.text import listed, plural
from kernelsweep.studies.speedup.headline import headline_slices
from kernelsweep.studies.speedup.like_for_like import like_for_like, recorded

# The families that compile a variant as its spec says. A library runs as its makers built it.
_WITH_FAST_MATH = ("c", "cuda", "numba", "taichi", "taichi_aot")


def _toolchains(cells: pd.DataFrame, names: Names) -> Iterator[str]:
    for cell in each_row(cells.drop_duplicates("toolchain").sort_values("toolchain")):
        if found := cell.toolchain and cell.shards[0]["provenance"]["job"]["options"].get("toolchain"):
            added = " ".join([*found["cc"][1:], *found["flags"], *found["libs"]])
            compiler = f"{found['version']}, with {added}" if added else found["version"]
            yield f"The toolchain {names(cell.toolchain)} was {compiler}."


def _sides_in_words(cells: list[MeasuredCell], sides: Sides, names: Names) -> str:
    """Either all of these cells' algorithms have their first implementation as the baseline, or none has."""
    by_role: dict[str, set[str]] = {"subject": set(), "baseline": set()}
    for cell in cells:
        if side := sides.of(cell):
            by_role[side.role].add(
                f"{cell.backend}/{cell.variant}" if is_function(cell.backend) else side.name
            )
    if not all(by_role.values()):
        return ""
    subjects, baselines = (sorted(map(names.backend, own)) for own in by_role.values())
    if len(baselines) == 1 and "/" in min(by_role["baseline"]):
        baseline = baselines[0]
    elif cells[0].algorithm in sides.firsts:
        return "each algorithm's first implementation was the baseline of its others"
    elif sides.apart:
        baseline = f"the fastest correct implementation of each of {listed(baselines)}, taken apart"
    else:
        baseline = f"the fastest correct implementation on {listed(baselines, 'or')}"
    return f"the subject was {listed(subjects, 'or')}, and the baseline was {baseline}"


def _ratios(cells: pd.DataFrame, sides: Sides, names: Names) -> Iterator[str]:
    has_first = cells["algorithm"].isin(sides.firsts.keys())
    selected, by_first = (
        _sides_in_words(records(cells[part]), sides, names) for part in (~has_first, has_first)
    )
    if not (leading := selected or by_first):
        return
    yield (
        "Speedup is the baseline's time over the subject's, with the same device, work, precision, timer "
        f"and thread count. {leading[0].upper()}{leading[1:]}."
    )
    if selected and by_first:
        yield f"For {listed(map(names.algorithm, distinct(cells[has_first]['algorithm'])))}, {by_first}."
    launchers = sorted({sides.traits(name)["launcher"] for name in distinct(cells["backend"])})
    if len(launchers) > 1:
        yield f"By the host's clock, both sides had the same launcher: {listed(launchers, 'or')}."


def _like_for_like(results: Results, names: Names) -> Iterator[str]:
    if len(rows := like_for_like(results)):
        yield (
            "We report three ratios apart: plain against plain, which compares the compilers; best against "
            "best; and each language's best against its own plain, which is what tuning gains."
        )
    storage, switches = recorded(results, "storage"), recorded(results, "switches")
    for backend, own in rows.groupby("backend"):
        if kinds := sorted({storage[shard] for shard in own["shard"]} - {None, ""}):
            yield f"Plain {names.backend(backend)} kept its arrays in {listed(kinds, 'or')} storage."
    for backend, own in results.ok("speedup").groupby("backend"):
        if changed := {
            f"{name}={value}" for shard in own["shard"] for name, value in (switches[shard] or {}).items()
        }:
            yield f"Variants on {names.backend(backend)} set the compiler switches {listed(sorted(changed))}."


def _fast_math(cells: list[MeasuredCell], sides: Sides, names: Names) -> Iterator[str]:
    compiled = [
        cell
        for cell in cells
        if sides.traits(cell.backend)["family"] in _WITH_FAST_MATH
        and "fast_math" in cell.shards[0]["provenance"]
    ]
    if not compiled:
        return
    backends = listed(sorted({names.backend(cell.backend) for cell in compiled}))
    strict = {
        names.algorithm(cell.algorithm) for cell in compiled if not cell.shards[0]["provenance"]["fast_math"]
    }
    if strict == {names.algorithm(cell.algorithm) for cell in compiled}:
        yield f"Code for {backends} was compiled without fast math."
    else:
        exceptions = f", except for {listed(sorted(strict))}" if strict else ""
        yield (
            f"Code for {backends} was compiled with fast math, which may reorder and approximate "
            f"floating-point operations{exceptions}."
        )


def _cache(cells: list[MeasuredCell], names: Names) -> Iterator[str]:
    if note := cache_note(cells, names.algorithm):
        yield note
        if any(cell.cache == "cold" for cell in cells):
            yield "A cold cache was overwritten before each sample, unless the data evicted itself."
    else:  # shards from before version 0.2 do not say
        yield "The caches were emptied between samples only where an algorithm's spec calls it memory-bound."
    if cached := [cell for cell in cells if cell.in_cache]:
        algorithms = listed(sorted({names.algorithm(cell.algorithm) for cell in cached}))
        yield f"In {plural(len(cached), 'configuration')}, of {algorithms}, the data stayed in the cache."


def _headline(results: Results) -> Iterator[str]:
    if not (slices := headline_slices(results)):
        return
    yield (
        f"The headline ({conditions(slices[0])}) takes the subject's fastest variant at the largest size at "
        "which both sides have a time. It is the geometric mean of those speedups, first over an "
        "algorithm's cases and axis values and then over the algorithms, so that each algorithm counts once."
    )
    if slices[0]["repeats"].min() > 1:
        yield (
            "A speedup is the median of the ratios within pairs of repeats, and the interval of a mean comes "
            "from how that mean differs between the repeats."
        )


def sentences(results: Results) -> Iterator[str]:
    cells, names = results.ok("speedup"), Names(results)
    cores, backends = distinct(cells["cores"]), distinct(cells["backend"])
    threads = f", with {listed(cores, 'or')} CPU {'thread' if cores == [1] else 'threads'}" if cores else ""
    types = listed(sorted(distinct(cells["dtype"]), key=type_order), "or")
    algorithms = listed(sorted(map(names.algorithm, distinct(cells["algorithm"]))))
    where = (
        "as Python functions"
        if all(map(is_function, backends))
        else f"on {listed(map(names.backend, backends))}"
    )
    yield f"We ran {algorithms} {where}, in {types}{threads}."
    yield from _toolchains(cells, names)
    yield from _fast_math(records(cells), results.sides, names)
    is_rechecked = all("checked" in details for details in cells["details"])
    yield (
        "Every implementation got the same inputs, and its result was checked against a reference "
        f"{'before and after' if is_rechecked else 'before'} it was timed. The first call, which may "
        "compile, was left out."
    )
    yield from _cache(records(cells), names)
    yield from _ratios(cells, results.sides, names)
    yield from _headline(results)
    yield from _like_for_like(results, names)
