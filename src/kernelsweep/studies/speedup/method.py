"""The speedup study's part of the methods paragraph."""

from collections.abc import Iterator

import pandas as pd

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.tables import distinct, each_row
from kernelsweep.analysis.wording import Names
from kernelsweep.core.sides import Sides
from kernelsweep.core.spec import type_order
from kernelsweep.core.text import listed
from kernelsweep.studies.speedup.like_for_like import like_for_like, recorded


def _toolchains(cells: pd.DataFrame, names: Names) -> Iterator[str]:
    for cell in each_row(cells.drop_duplicates("toolchain").sort_values("toolchain")):
        if found := cell.toolchain and cell.shards[0]["provenance"]["job"]["options"].get("toolchain"):
            added = " ".join([*found["cc"][1:], *found["flags"], *found["libs"]])
            compiler = f"{found['version']}, with {added}" if added else found["version"]
            yield f"The toolchain {names(cell.toolchain)} was {compiler}."


def _ratios(cells: pd.DataFrame, sides: Sides, names: Names) -> Iterator[str]:
    found = {sides.of(cell.backend, cell.variant, cell.toolchain) for cell in each_row(cells)}
    subjects, baselines = (
        sorted({names.backend(side.name) for side in found if side and side.role == role})
        for role in ("subject", "baseline")
    )
    if not (subjects and baselines):
        return
    yield (
        f"Speedup is the time of the fastest correct implementation on {listed(baselines, 'or')}"
        f"{', each taken apart' * sides.apart}, with the same device, work, precision, timer and "
        f"thread count, over the time on {listed(subjects, 'or')}."
    )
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
            yield f"The storage of plain {names.backend(backend)} was {listed(kinds, 'or')}."
    for backend, own in results.ok("speedup").groupby("backend"):
        if changed := {
            f"{name}={value}" for shard in own["shard"] for name, value in (switches[shard] or {}).items()
        }:
            yield f"Variants on {names.backend(backend)} set the compiler switches {listed(sorted(changed))}."


def sentences(results: Results) -> Iterator[str]:
    cells, names = results.ok("speedup"), Names(results)
    cores, backends = distinct(cells["cores"]), distinct(cells["backend"])
    threads = f", with {listed(cores, 'or')} CPU thread{'s' * (cores != [1])}" if cores else ""
    types = listed(sorted(distinct(cells["dtype"]), key=type_order), "or")
    algorithms = listed(sorted(map(names.algorithm, distinct(cells["algorithm"]))))
    yield f"We ran {algorithms} on {listed(map(names.backend, backends))}, in {types}{threads}."
    yield from _toolchains(cells, names)
    reference = "float64 reference" if cells["dtype"].str.startswith("float").all() else "reference"
    is_rechecked = all("checked" in details for details in cells["details"])
    when = "before and after" if is_rechecked else "before"
    yield (
        "These kernels got the same seeded inputs on every back end, and each result was checked "
        f"against a {reference} {when} it was timed. The first call, which compiles, was left "
        "out, and memory-bound kernels ran with a cold cache."
    )
    yield from _ratios(cells, results.sides, names)
    yield from _like_for_like(results, names)
