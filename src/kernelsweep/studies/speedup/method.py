"""The speedup study's part of the methods paragraph."""

from collections.abc import Iterator

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.tables import distinct
from kernelsweep.analysis.wording import Names
from kernelsweep.core.text import listed


def sentences(results: Results) -> Iterator[str]:
    cells, names = results.ok("speedup"), Names(results)
    cores, backends = distinct(cells["cores"]), distinct(cells["backend"])
    threads = f", with {listed(cores, 'or')} CPU thread{'s' * (cores != [1])}" if cores else ""
    widths = listed((f"{width}-bit" for width in distinct(cells["width"])), "or")
    algorithms = listed(sorted(map(names.algorithm, distinct(cells["algorithm"]))))
    yield f"We ran {algorithms} on {listed(map(names.backend, backends))}, in {widths} precision{threads}."
    is_rechecked = all("checked" in details for details in cells["details"])
    when = "before and after" if is_rechecked else "before"
    yield (
        "These kernels got the same seeded inputs on every back end, and each result was checked "
        f"against a float64 reference {when} it was timed. The first call, which compiles, was left "
        "out, and memory-bound kernels ran with a cold cache."
    )
    subjects, baselines = (
        [names.backend(name) for name in backends if results.roles.get(name) == role]
        for role in ("subject", "baseline")
    )
    if subjects and baselines:
        yield (
            f"Speedup is the time of the fastest correct implementation on {listed(baselines, 'or')}, "
            "with the same device, work, precision, timer and thread count, "
            f"over the time on {listed(subjects, 'or')}."
        )
