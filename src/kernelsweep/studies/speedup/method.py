"""The speedup study's part of the methods paragraph."""

from collections.abc import Iterator

import pandas as pd

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.tables import distinct, each_row
from kernelsweep.analysis.wording import Names
from kernelsweep.core.files import without_local_paths
from kernelsweep.core.spec import type_order
from kernelsweep.core.text import listed


def sentences(results: Results) -> Iterator[str]:
    cells, names = results.ok("speedup"), Names(results)
    cores, backends = distinct(cells["cores"]), distinct(cells["backend"])
    threads = f", with {listed(cores, 'or')} CPU thread{'s' * (cores != [1])}" if cores else ""
    types = listed(sorted(distinct(cells["dtype"]), key=type_order), "or")
    algorithms = listed(sorted(map(names.algorithm, distinct(cells["algorithm"]))))
    yield f"We ran {algorithms} on {listed(map(names.backend, backends))}, in {types}{threads}."
    compilers = {
        cell.toolchain: (each["job"]["options"]["toolchain"])
        for cell in each_row(cells[cells["toolchain"] != ""])
        if "toolchain" in (each := cell.shards[0]["provenance"])["job"]["options"]
    }
    for name, found in sorted(compilers.items()):
        added = without_local_paths(" ".join([*found["cc"][1:], *found["flags"], *found["libs"]]))
        yield f"The toolchain {names(name)} was {found['version']}{f', with {added}' * bool(added)}."
    reference = "float64 reference" if cells["dtype"].str.startswith("float").all() else "reference"
    yield (
        "These kernels got the same seeded inputs on every back end, and each result was checked "
        f"against a {reference} before it was timed. The first call, which compiles, was left "
        "out, and memory-bound kernels ran with a cold cache."
    )
    yield from _ratios(results, cells, names)


def _ratios(results: Results, cells: pd.DataFrame, names: Names) -> Iterator[str]:
    sides = results.sides
    found = {
        side for cell in each_row(cells) if (side := sides.of(cell.backend, cell.variant, cell.toolchain))
    }
    subjects, baselines = (
        listed(map(names.backend, chosen), "or")
        if (chosen := sorted({side.name for side in found if side.role == role}))
        else ""
        for role in ("subject", "baseline")
    )
    if subjects and baselines:
        yield (
            f"Speedup is the time of the fastest correct implementation on {baselines}"
            f"{', each taken apart' * sides.apart}, with the same device, work, precision, timer and "
            f"thread count, over the time on {subjects}."
        )
        if (
            len(launchers := sorted({sides.traits(name)["launcher"] for name in distinct(cells["backend"])}))
            > 1
        ):
            yield f"By the host's clock, both sides of a ratio had the same launcher: {listed(launchers, 'or')}."
